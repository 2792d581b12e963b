// An undeclared key that is being read, in a list whose keys must differ.
//
// An `OpenKey` node collects the key's text byte by byte, and adds it to the member state when the key ends.
// A mask cannot do that for every token at once, and seldom needs to. The entry's tail does not depend on the
// text, and nor does whether the list may then end. Only a later key does. So the mask goes on with
//
//     certain = tail ("" | separator Unknown)
//
// A token that ends before `Unknown` is allowed whatever the text was. One that gets into it is *doubtful*,
// and is settled by really reading it. In a set of strings, after `["a`, the token `",` is certain. The
// tokens `","a"` and `","b"` are doubtful, and reading them refuses the first.
#pragma once

#include "expressions/pool.hpp"

namespace grammarkit {

// At least one more byte of a key. `after` bytes can follow the key, whatever its text.
Expr open_key(Pool& pool, Node::OpenKey key, Length after);
Expr derive_open_key(Pool& pool, const Node& node, uint8_t byte);
// An expression whose shortest text follows that of the key's rest. Deriving would make a node for each byte.
Expr after_shortest_key(Pool& pool, const Node& node);
// The bytes of an open key so far.
std::string key_text(const Pool& pool, Expr text);

// What follows an open key whose text is not known. This is exact for any text, up to its `Unknown`.
Expr certain_after(Pool& pool, const Node::OpenKey& key);
// The same with whole texts, for the budget: as if this key could be used again.
Expr likely_after(Pool& pool, const Node::OpenKey& key);
// The rests of the keys that the shortest text of `likely_after` makes up and that the open key may become.
// That text is right after any other.
Expr rival_keys(Pool& pool, Expr open_key);
// For the budget: a state whose shortest text finishes the list after `text`, as that of the derivative does.
// Where that is right, it takes no note of the key, so that all the tokens that end a key share one state.
Expr derive_likely(Pool& pool, Expr open_key, std::string_view text);

// An open key after a text, ended as soon as can be.
struct EndedKey {
  std::string key;
  Expr joint;  // what is left before the next entry; `kNothing` if the text does not end there
};
EndedKey end_key(Pool& pool, const Node::OpenKey& key, std::string_view text);
// The further entries after an open key's own, if it ends as this key.
Expr further_after(Pool& pool, const Node::OpenKey& key, std::string_view whole);

}  // namespace grammarkit
