// Which tokens a parser's stack allows.
//
// Walking the steps of a `Parse` node would do, but a text meets new stacks all the time, and each has some
// thousand series of terminals that one token can spell. Most of those never look below the top state. So
// the stack is read from the top, and each state is asked only about the tokens that get down to it:
//
//     the state after `f(x`    takes  `y`  `(`  `.len`    and hands down  `+1`  `);`  `))`
//     the state after `f(`     takes  `+1`                and hands down  `);`  `))`
//
// What is handed down is a *bundle*, which is interned, so the answer of a state to a bundle is worked out
// once, whatever lies below and above. A stack that is new costs a look-up for each cell.
//
// Whether a token leads to a dead end, and how far the end then is, does depend on the whole stack. So an
// answer has its tokens in groups, by the `Ways` that they leave, and each group is priced on the real stack.
#pragma once

#include <functional>

#include "masks/walk.hpp"

namespace grammarkit {

using AdvanceLexeme = std::function<Advance(Expr, Frontier, Exit)>;

// Appends the result of a plain walk to `memo.open_pieces` and `memo.open_leaving`. The node's menu does not
// count columns.
void add_parse(const MaskInputs& inputs, WalkMemo& memo, const AdvanceLexeme& advance,
               const Node::Parse& node, Frontier frontier, Exit exit);

// The rests of the tokens that have read a terminal, which some state below has to take.
struct HandedDown {
  uint32_t terminal;
  ParseTable::Mode mode;
  Frontier rests;
};

// Keeps in the memo what a state on top makes of a frontier, for a parser after which nothing follows.
std::vector<HandedDown> read_ahead(const MaskInputs& inputs, WalkMemo& memo, const AdvanceLexeme& advance,
                                   uint32_t parser, ParseTable::State state, ParseTable::Mode mode,
                                   Frontier frontier);

}  // namespace grammarkit
