// The items of a set: JSON texts that differ as values.
//
// An `OpenItem` node holds what is left of its item's expression, which need not be regular, and reads the
// value as it goes (value_reader.hpp). When the item ends, its value joins those that are used.
//
// To refuse a used value only then would make dead ends: after `[{"on":true},{"on":t`, nothing but a repeat
// can follow. So each node holds a *finisher*, which is a text that finishes its item with a value that the
// set can take. Mostly that is the item's shortest text. If not, one is searched for (value_search.hpp), and
// a byte after which none is found is refused. A byte that goes on with the finisher hands the rest of it on.
// So every node can be finished, however the search fares, and its `shortest` is the length of an actual
// text: the finisher, and then the items that are still owed (item_plans.hpp).
//
// A mask cannot read every token's value. masks/rivals.hpp finds the few for which it has to.
#pragma once

#include "expressions/item_plans.hpp"

namespace grammarkit {

// One or more items, which must not reach the set itself if it `can_owe`. Raises `std::invalid_argument`.
Expr items(Pool& pool, ItemSpec spec);
// The same from a later state, or `kNothing` if that has no plan.
Expr items_in(Pool& pool, ItemState state);
// The facts of a set's start, whose parts may be pending.
void work_out_items(Pool& pool, Node& node);
// Whether working out the node's facts derives its parts, so that those must be resolved first.
bool reads_its_parts(const Pool& pool, const Node& node);

// An Items node as a choice of open items.
Expr next_item(Pool& pool, Expr items);
// `text` is the item so far, as in an `OpenKey`. The finisher is set.
Expr open_item(Pool& pool, Expr rest, Expr text, const OpenItem& item);
Expr derive_open_item(Pool& pool, Expr expr, uint8_t byte);
// What may follow if the item ends here, where its expression allows that; `kNothing` if its value does not.
Expr after_item(Pool& pool, Expr open_item);
// What may follow the item unless its value is a rival, with a stand-in for the further items.
Expr likely_after(Pool& pool, const Opening& opening);

// Whether a byte that leads from `before` to `rest` is a blank that changes nothing, not even the finisher.
inline bool is_idle(const ValueReader& reader, uint8_t byte, Expr before, Expr rest) {
  return rest == before && kBlanks.has(byte) && !reader.is_in_string() && !reader.is_in_bare_word();
}

// Sets the finisher of an item of which `rest` is left. Returns false if none is found.
bool find_finisher(Pool& pool, Expr rest, OpenItem& item);
// An expression whose shortest text is what the set needs after the item's finisher.
Expr after_finisher(Pool& pool, const OpenItem& item);
// An expression whose shortest text is the one that the facts of an Items or OpenItem node count on.
Expr finishing_text(Pool& pool, const Node& node);

}  // namespace grammarkit
