// An undeclared key is read side by side in each kind that it may still be of. Splitting the whole vocabulary
// for every one would make a step as many times slower. But if the keys of one kind are all keys of a wider
// one, the tokens that stay inside it stay inside that too, and are in the mask already. Only those that
// leave it matter, since its tail is its own, and they are among the few that leave the wider kind.
//
// Kinds that exclude each other have no wider one. But one of them, such as the keys that hold all of some
// words, mostly takes any run of plain characters, and the others then need to look only at the other tokens.
#pragma once

#include "masks/split.hpp"
#include "pushdown/stack.hpp"

namespace grammarkit {

// What is left of the wider kind after the same text, if there is one and it is being read too; or
// `kNothing`.
Expr wider_rest(Pool& pool, const Node::OpenKey& key);

// Of the places at which whole tokens leave a wider lexeme, those at which they leave this one for `after`.
Frontier leaving_narrower(const MaskInputs& inputs, Expr lexeme, Frontier wider, Expr after);

// If the stack has many readings, one inside whose head all tokens of the widest slice stay; or null.
const Stack* reading_of_all_runs(const MaskInputs& inputs, const Stack& stack);

}  // namespace grammarkit
