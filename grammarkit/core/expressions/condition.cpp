#include "expressions/condition.hpp"

namespace grammarkit {

bool ConditionCosts::fits(const MemberSpec& spec) {
  return !spec.condition.empty() && !spec.counts_entries() &&
         (!spec.ordered || std::ranges::is_sorted(spec.condition, {}, &MemberSpec::Layer::entry));
}

size_t ConditionCosts::cell_after(size_t depth, int32_t state) const {
  return first_cells_[depth + 1] + (depth + 1 == spec_.condition.size() ? 0 : static_cast<size_t>(state));
}

ConditionCosts::ConditionCosts(Pool& pool, const MemberState& state) : spec_(*state.spec), first_cells_{0} {
  auto depths = static_cast<uint32_t>(spec_.condition.size());
  layers_.assign(spec_.entries.size() + 1, depths);
  for (uint32_t depth = 0; depth < depths; ++depth) {
    first_cells_.push_back(first_cells_.back() + spec_.condition[depth].states.size());
    layers_[spec_.condition[depth].entry] = depth;
  }
  for (size_t entry = spec_.entries.size(); entry-- > 0;) {
    layers_[entry] = spec_.entries[entry].conditional ? layers_[entry] : layers_[entry + 1];
  }
  pool.meter.spend(2 * first_cells_.back());

  // Calls `visit(from, to, cost)` for each move of a layer.
  Ledger ledger(pool, state);
  auto for_each_move = [&](size_t depth, bool may_add, auto visit) {
    const MemberSpec::Layer& layer = spec_.condition[depth];
    bool is_present = state.progress.has(layer.entry) || spec_.entries[layer.entry].required;
    may_add &= !is_present && is_available(spec_, state.progress, layer.entry);
    size_t from = first_cells_[depth];
    for (auto [if_absent, if_present] : layer.states) {
      if (int32_t unchanged = is_present ? if_present : if_absent; unchanged >= 0) {
        visit(from, cell_after(depth, unchanged), Length{0});
      }
      if (may_add && if_present >= 0) {
        visit(from, cell_after(depth, if_present), ledger.cost_of(layer.entry));
      }
      ++from;
    }
  };
  reaching_.assign(first_cells_.back() + 1, kEndless);
  onward_ = reaching_;
  reaching_.front() = onward_.back() = 0;
  for (size_t depth = 0; depth < depths; ++depth) {
    for_each_move(depth, !spec_.ordered, [&](size_t from, size_t to, Length cost) {
      reaching_[to] = std::min(reaching_[to], plus(reaching_[from], cost));
    });
    for_each_move(depths - 1 - depth, true, [&](size_t from, size_t to, Length cost) {
      onward_[from] = std::min(onward_[from], plus(cost, onward_[to]));
    });
  }
}

Length ConditionCosts::after(uint32_t entry) const {
  bool is_read = spec_.entries[entry].conditional;
  size_t depth = layers_[entry];
  if (!is_read && !spec_.ordered) {
    return now();
  }
  if (depth == spec_.condition.size()) {
    return reaching_.back();
  }
  Length least = kEndless;
  size_t from = first_cells_[depth];
  for (auto [if_absent, if_present] : spec_.condition[depth].states) {
    if (!is_read || if_present >= 0) {
      least = std::min(least, plus(reaching_[from], onward_[is_read ? cell_after(depth, if_present) : from]));
    }
    ++from;
  }
  return least;
}

}  // namespace grammarkit
