// An undeclared key that is being read, in a list whose keys must differ.
#pragma once

#include "expressions/pool.hpp"

namespace grammarkit {

// At least one more byte of a key. `after` is the length of a shortest text that follows the key.
Expr open_key(Pool& pool, Node::OpenKey key, Length after);
Expr derive_open_key(Pool& pool, const Node& node, uint8_t byte);
// The bytes of an open key so far.
std::string key_text(const Pool& pool, Expr text);

// What follows an open key whose text is not known.
struct AfterOpenKey {
  Expr certain;      // exact for any text, but may hold `Unknown`
  Expr optimistic;   // as if the text could be used again
  bool needs_texts;  // finishing takes further undeclared keys, so `optimistic` may repeat the text
};
AfterOpenKey after_open_key(Pool& pool, const Node::OpenKey& key);

}  // namespace grammarkit
