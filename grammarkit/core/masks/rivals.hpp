// The tokens for which the value of a set's open item matters.
//
// The *rivals* of an item are the values that the set has used, or plans to (item_plans.hpp). A token that
// leaves the spots of all rivals (value_reader.hpp) can be finished in any way that the item's expression
// allows. So the item is walked like any other expression, and the tokens that stay on those spots are then
// found by going down the trie along them. In a set of flags, after `[{"on":true},{"on":`, the token `false`
// leaves them. `true` stays, and no finisher is found after it, so it is a *suspect*: the walk has allowed
// it, but really reading it has the last word.
#pragma once

#include "masks/walk.hpp"

namespace grammarkit {

struct Suspects {
  std::vector<TokenId> ids;
  Length worst = 0;  // after any other token that stays on the spots, this many bytes can finish the set
};

// `onward` holds the bytes that may follow the item. For the budget, which makes up endings of its own, every
// token that stays on the spots is a suspect.
Suspects find_suspects(const MaskInputs& inputs, WalkMemo& memo, Expr open_item, Frontier frontier,
                       const ByteSet& onward, Detail detail);

}  // namespace grammarkit
