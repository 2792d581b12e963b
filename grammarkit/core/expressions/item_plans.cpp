#include "expressions/item_plans.hpp"

#include <map>
#include <unordered_map>

namespace grammarkit {
namespace {

using Move = ItemSpec::Move;

uint64_t size_of(const ItemListRef& list) { return list ? list->size : 0; }
size_t bucket_of(const Fingerprint& value) {
  return value.first % std::tuple_size_v<decltype(ItemList::buckets)>;
}

ItemListRef shorter(ItemListRef one, ItemListRef other) {
  return !one || (other && other->bytes < one->bytes) ? other : one;
}

// Gives each move of a path an unused value of its own: a bipartite matching, by augmenting paths. A move
// needs no more examples than there are values that are used or that other moves could take from it.
class Matching {
 public:
  Matching(Pool& pool, const ItemListRef& used, std::vector<Move> moves)
      : pool_(pool), used_(used), moves_(std::move(moves)), chosen_(moves_.size()) {}

  ItemListRef plan() {
    for (size_t slot = 0; slot < moves_.size(); ++slot) {
      if (!assign(slot, slot + 1)) {
        return nullptr;
      }
    }
    ItemListRef list;
    for (size_t slot = moves_.size(); slot-- > 0;) {
      list = with_item(pool_, *chosen_[slot], moves_[slot], std::move(list));
    }
    return list;
  }

 private:
  // Moves with the same item are alike, so each round asks only one of them to give way.
  struct Supply {
    size_t first_free = 0;  // a value that has an owner always keeps one
    size_t round = 0;
  };

  bool assign(size_t slot, size_t round) {
    Descent descent(pool_.meter);
    Supply& supply = supplies_[moves_[slot].item];
    if (std::exchange(supply.round, round) == round) {
      return false;
    }
    const std::vector<Example>& values = examples(pool_, moves_[slot].item, size_of(used_) + moves_.size());
    auto choose = [&](const Example& example) {
      chosen_[slot] = &example;
      owners_[example.value] = slot;
      return true;
    };
    for (; supply.first_free < values.size(); ++supply.first_free) {
      const Example& example = values[supply.first_free];
      pool_.meter.spend(1);
      if (!owners_.contains(example.value) && !find_item(used_, example.value)) {
        return choose(example);
      }
    }
    for (const Example& example : values) {
      auto owner = owners_.find(example.value);
      if (owner != owners_.end() && assign(owner->second, round)) {
        return choose(example);
      }
    }
    return false;
  }

  Pool& pool_;
  const ItemListRef& used_;
  std::vector<Move> moves_;
  std::vector<const Example*> chosen_;
  std::map<Expr, Supply> supplies_;
  std::unordered_map<Fingerprint, size_t, Fingerprint::Hash> owners_;
};

// Breadth first, so with as few items as can be. Paths to one stage that differ only in the order of their
// items are one. Past `low`, a path that goes round a loop would do as well without, which ends the search.
ItemListRef plan_path(Pool& pool, const ItemState& state) {
  struct Path {
    Move last;
    size_t before;
    Fingerprint items;
  };
  const ItemSpec& spec = *state.spec;
  std::vector<Path> paths{{{kNothing, state.stage}, 0, {}}};
  auto moves_of = [&](size_t path) {
    std::vector<Move> moves;
    for (; path != 0; path = paths[path].before) {
      moves.push_back(paths[path].last);
    }
    std::ranges::reverse(moves);
    return moves;
  };
  uint64_t most = std::min(spec.high, std::max(spec.low, state.count + spec.stages.size()));
  ItemListRef best;
  size_t next = 0;
  for (uint64_t count = state.count + 1; count <= most && !best && next < paths.size(); ++count) {
    FlatMap<KeyPair, bool> seen;
    for (size_t end = paths.size(); next < end; ++next) {
      for (Move move : spec.stages[paths[next].last.to].moves) {
        pool.meter.spend(16);
        Fingerprint items = paths[next].items;
        items += pool[move.item].print;
        if (pool[move.item].is_dead() || !seen.insert({move.to, items.first}, true)) {
          continue;
        }
        paths.push_back({move, next, items});
        if (spec.may_end(move.to, count)) {
          best = shorter(best, Matching(pool, state.used, moves_of(paths.size() - 1)).plan());
        }
      }
    }
  }
  return best;
}

}  // namespace

bool ItemSpec::can_owe() const {
  return low > 1 || !std::ranges::all_of(std::span(stages).subspan(1), &Stage::may_end);
}

std::vector<Expr> ItemSpec::parts() const {
  std::vector<Expr> all{separator};
  for (const Stage& stage : stages) {
    std::ranges::transform(stage.moves, std::back_inserter(all), &Move::item);
  }
  return all;
}

ItemList::ItemList(Example first, Move first_move, ItemListRef others)
    : item(std::move(first)),
      move(first_move),
      next(std::move(others)),
      size(size_of(next) + 1),
      bytes(plus(next ? next->bytes : 0, saturate(item.text.size()))),
      print((next ? next->print : Fingerprint()).with(item.text).with(move.item).with(move.to)) {
  if (next) {
    buckets = next->buckets;
  }
  next_in_bucket = std::exchange(buckets[bucket_of(item.value)], this);
}

const ItemList* find_item(const ItemListRef& list, const Fingerprint& value) {
  const ItemList* found = list ? list->buckets[bucket_of(value)] : nullptr;
  while (found && found->item.value != value) {
    found = found->next_in_bucket;
  }
  return found;
}

ItemListRef with_item(Pool& pool, Example item, Move move, ItemListRef list) {
  pool.meter.spend(8 + item.text.size() / 8);
  pool.charge(sizeof(ItemList) + item.text.size());
  return std::make_shared<ItemList>(std::move(item), move, std::move(list));
}

Fingerprint ItemState::print() const {
  auto of = [](const ItemListRef& list) { return list ? list->print : Fingerprint(); };
  return spec->print.with(stage).with(count).with(of(used)).with(of(plan));
}

// One item is searched for directly. That visits only used values, in which any nested set is shallower than
// this one, so it ends even where the items hold the set itself. `examples` has no such bound.
ItemListRef make_plan(Pool& pool, const ItemState& state) {
  const ItemSpec& spec = *state.spec;
  if (state.count >= spec.high || pool[spec.separator].is_dead()) {
    return nullptr;
  }
  auto is_unused = [&](const Example& example) { return !find_item(state.used, example.value); };
  ItemListRef best;
  for (Move move : spec.stages[state.stage].moves) {
    if (spec.may_end(move.to, state.count + 1) && !pool[move.item].is_dead()) {
      if (std::optional<Example> found = find_value(pool, move.item, {}, is_unused)) {
        best = shorter(best, with_item(pool, std::move(*found), move, nullptr));
      }
    }
  }
  return best || !spec.can_owe() ? best : plan_path(pool, state);
}

Length length_of_plan(const Pool& pool, const ItemSpec& spec, const ItemListRef& plan) {
  return plan ? plus(plan->bytes, times(pool[spec.separator].shortest, plan->size - 1)) : kEndless;
}

Opening::Opening(Pool& pool, const ItemState& before, Move move)
    : likely_{before.spec, move.to, before.count + 1, before.used} {
  const ItemListRef& old = before.plan;
  if (old && old->move == move && old->next) {
    likely_.plan = old->next;
  } else if (old && before.may_end() && move.to == before.stage &&
             likely_.count + old->size <= before.spec->high) {
    likely_.plan = old;
  } else {
    likely_.plan = make_plan(pool, likely_);
  }
  std::vector<Expr> owed;
  for (const ItemList* each = likely_.may_end() ? nullptr : likely_.plan.get(); each;
       each = each->next.get()) {
    owed.push_back(each->move.item);
  }
  sort_distinct(owed);
  for (Expr item : owed) {
    const std::vector<Example>& values = examples(pool, item, size_of(likely_.used) + likely_.plan->size + 1);
    auto spare = std::ranges::find_if(values, [&](const Example& each) { return !is_rival(each.value); });
    pool.meter.spend(static_cast<uint64_t>(spare - values.begin()));
    if (spare != values.end()) {
      spares_.emplace_back(item, *spare);
    }
  }
}

bool Opening::is_rival(const Fingerprint& value) const {
  return find_item(likely_.used, value) || find_item(likely_.plan, value);
}

const Example* Opening::spare_for(const ItemList& planned) const {
  auto found = std::ranges::find(spares_, planned.move.item, &std::pair<Expr, Example>::first);
  return found == spares_.end() ? nullptr : &found->second;
}

ItemListRef Opening::plan_anew(Pool& pool, const Fingerprint& value) const {
  ItemState after = likely_;
  after.used = with_item(pool, {"", value}, {}, likely_.used);
  return make_plan(pool, after);
}

// A mask may ask this of every value in a long plan, so the plan with the spare is not made here.
Length Opening::cost_after(Pool& pool, const Fingerprint& value) const {
  if (find_item(likely_.used, value)) {
    return kEndless;
  }
  if (likely_.may_end()) {
    return 0;
  }
  const ItemSpec& spec = *likely_.spec;
  Length length = length_of_plan(pool, spec, likely_.plan);
  if (const ItemList* taken = find_item(likely_.plan, value)) {
    const Example* spare = spare_for(*taken);
    length = spare ? plus(length - saturate(taken->item.text.size()), saturate(spare->text.size()))
                   : length_of_plan(pool, spec, plan_anew(pool, value));
  }
  return plus(pool[spec.separator].shortest, length);
}

ItemListRef Opening::plan_after(Pool& pool, const Fingerprint& value) const {
  const ItemList* taken = find_item(likely_.plan, value);
  const Example* spare = taken ? spare_for(*taken) : nullptr;
  if (!spare) {
    return taken ? plan_anew(pool, value) : likely_.plan;
  }
  std::vector<const ItemList*> ahead;
  for (const ItemList* each = likely_.plan.get(); each != taken; each = each->next.get()) {
    ahead.push_back(each);
  }
  ItemListRef plan = with_item(pool, *spare, taken->move, taken->next);
  for (; !ahead.empty(); ahead.pop_back()) {
    plan = with_item(pool, ahead.back()->item, ahead.back()->move, std::move(plan));
  }
  return plan;
}

}  // namespace grammarkit
