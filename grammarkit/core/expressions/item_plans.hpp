// What a set of JSON values may hold, how far one has got, and which further items would complete it.
// `items.hpp` turns these into nodes.
//
// A set that owes several items can paint itself into a corner: if the first may be 1 or 2 and the second
// must be 1, then the first cannot be 1. So a state has a *plan*, which is actual items that complete it,
// and an item is allowed if there is a plan after it. That is the old one, unless the item took one of its
// values. Making a plan is finding a path through the stages, and a matching of its moves with unused values.
#pragma once

#include "expressions/value_search.hpp"

namespace grammarkit {

// An automaton over whole items, which starts in stage 0. Its only cycles are loops on one stage.
struct ItemSpec {
  struct Move {
    Expr item = kNothing;
    uint32_t to = 0;  // never 0
    bool operator==(const Move&) const = default;
  };
  struct Stage {
    std::vector<Move> moves;
    bool may_end;
  };

  bool may_end(uint32_t stage, uint64_t count) const { return stages[stage].may_end && count >= low; }
  // Whether some item may have to be followed by another.
  bool can_owe() const;
  std::vector<Expr> parts() const;

  std::vector<Stage> stages;
  Expr separator = kEmpty;
  uint64_t low = 0;
  uint64_t high = kUnbounded;
  Fingerprint print{};  // set by `items`
};

struct ItemList;
using ItemListRef = std::shared_ptr<const ItemList>;

// Items with different values. Lists never change, and share their tails. Null is the empty one.
struct ItemList {
  ItemList(Example first, ItemSpec::Move first_move, ItemListRef others);
  ~ItemList() { release_link(std::move(next)); }

  Example item;
  ItemSpec::Move move;  // in a plan: the one that writes it
  ItemListRef next;
  uint64_t size;
  Length bytes;  // of all texts
  Fingerprint print;
  // A hash table of the whole list: the first item in each bucket, and the next in this item's.
  std::array<const ItemList*, 32> buckets{};
  const ItemList* next_in_bucket;
};

const ItemList* find_item(const ItemListRef& list, const Fingerprint& value);
ItemListRef with_item(Pool& pool, Example item, ItemSpec::Move move, ItemListRef list);

// What has been written. Without `used`, but with a `count`, it stands in for any state that has this plan.
struct ItemState {
  bool may_end() const { return spec->may_end(stage, count); }
  bool is_stand_in() const { return count > 0 && !used; }
  Fingerprint print() const;

  std::shared_ptr<const ItemSpec> spec;
  uint32_t stage = 0;
  uint64_t count = 0;
  ItemListRef used{};  // the latest first
  ItemListRef plan{};  // one or more further items that complete the set, if there are any
};

// A plan for a state, whose own is not read; null if there is none.
ItemListRef make_plan(Pool& pool, const ItemState& state);
// With the separators between its items.
Length length_of_plan(const Pool& pool, const ItemSpec& spec, const ItemListRef& plan);

// An item that has been begun, and what its value, once it is known, makes of the set.
class Opening {
 public:
  Opening(Pool& pool, const ItemState& before, ItemSpec::Move move);

  // The state after any item that is no rival, but that the item's value is not in `used`.
  const ItemState& likely() const { return likely_; }
  bool is_rival(const Fingerprint& value) const;
  // Whether any value will do.
  bool is_free() const { return !likely_.used && likely_.may_end(); }
  bool is_hopeless() const { return !likely_.plan && !likely_.may_end(); }

  // The bytes that the set still needs after the item; `kEndless` if the item cannot have this value.
  Length cost_after(Pool& pool, const Fingerprint& value) const;
  // For a value that it can have.
  ItemListRef plan_after(Pool& pool, const Fingerprint& value) const;
  // What stands in that plan in place of an item of the old one whose value is taken; null if it is made
  // anew.
  const Example* spare_for(const ItemList& planned) const;

 private:
  ItemListRef plan_anew(Pool& pool, const Fingerprint& value) const;

  ItemState likely_;
  // For each kind of item that is owed, one more value than the plan has, if there is one.
  std::vector<std::pair<Expr, Example>> spares_;
};

}  // namespace grammarkit
