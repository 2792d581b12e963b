#include "expressions/member_costs.hpp"

namespace grammarkit {
namespace {

Length other_cost(const Pool& pool, const MemberSpec& spec, const MemberSpec::Other& other) {
  return plus(pool[spec.separator].shortest, plus(other.key_length, pool[other.tail].shortest));
}

// Entries and their bytes.
using Outlay = std::pair<uint64_t, Length>;

// The fewest undeclared entries that carry the missing marks.
Outlay cover_marks(Pool& pool, const MemberSpec& spec, uint32_t missing) {
  if (missing == 0) {
    return {0, 0};
  }
  pool.meter.spend(spec.others.size());
  uint32_t lowest = missing & (~missing + 1);
  Outlay best{spec.others.size() + 1, kEndless};
  for (const MemberSpec::Other& other : spec.others) {
    if ((other.marks & lowest) != 0) {
      auto [entries, cost] = cover_marks(pool, spec, missing & ~other.marks);
      cost = plus(cost, other_cost(pool, spec, other));
      best = cost == kEndless ? best : std::min(best, Outlay{entries + 1, cost});
    }
  }
  return best;
}

// For each number of optional entries that the condition reads, the least cost of meeting it by adding so
// many. Where the number does not matter, all ways are filed under 0.
std::vector<Length> meet_condition(Pool& pool, const MemberSpec& spec, const Progress& progress) {
  size_t width = spec.counts_entries() ? spec.condition.size() + 1 : 1;
  std::vector<Length> costs(width, kEndless);  // a row of `width` for each state of the layer
  std::vector<Length> next;
  costs[0] = 0;
  for (size_t depth = 0; depth < spec.condition.size(); ++depth) {
    const MemberSpec::Layer& layer = spec.condition[depth];
    bool is_last = depth + 1 == spec.condition.size();
    next.assign(width * (is_last ? 1 : spec.condition[depth + 1].states.size()), kEndless);
    pool.meter.spend(costs.size());
    auto relax = [&](int32_t state, size_t added, Length cost) {
      if (state >= 0) {
        Length& best = next[(is_last ? 0 : static_cast<size_t>(state)) * width + added];
        best = std::min(best, cost);
      }
    };
    bool is_present = progress.taken[layer.entry] || spec.entries[layer.entry].required;
    for (size_t cell = 0; cell < costs.size(); ++cell) {
      if (costs[cell] == kEndless) {
        continue;
      }
      auto [if_absent, if_present] = layer.states[cell / width];
      size_t added = cell % width;
      relax(is_present ? if_present : if_absent, added, costs[cell]);
      if (!is_present && is_available(spec, progress, layer.entry)) {
        relax(if_present, width > 1 ? added + 1 : 0, plus(costs[cell], entry_cost(pool, spec, layer.entry)));
      }
    }
    costs.swap(next);
  }
  return costs;
}

// The cost of `wanted` more entries on which nothing else depends.
Length fill_up(Pool& pool, const MemberSpec& spec, const Progress& progress, uint64_t wanted) {
  std::vector<std::pair<Length, uint64_t>> offers;  // the cost of one, and how many there are
  pool.meter.spend(spec.entries.size() / 8);
  for (uint32_t entry = 0; entry < spec.entries.size(); ++entry) {
    if (!spec.entries[entry].required && !spec.entries[entry].conditional &&
        is_available(spec, progress, entry)) {
      offers.emplace_back(entry_cost(pool, spec, entry), 1);
    }
  }
  for (size_t kind = 0; kind < spec.others.size(); ++kind) {
    const MemberSpec::Other& other = spec.others[kind];
    uint64_t used = progress.others.empty() ? 0 : progress.others[kind];
    offers.emplace_back(other_cost(pool, spec, other), other.capacity - used);
  }
  std::ranges::sort(offers);
  Length total = 0;
  for (auto [cost, supply] : offers) {
    uint64_t taken = std::min(supply, wanted);
    total = plus(total, times(cost, taken));
    wanted -= taken;
  }
  return wanted == 0 ? total : kEndless;
}

}  // namespace

Length entry_cost(const Pool& pool, const MemberSpec& spec, uint32_t entry) {
  const MemberSpec::Entry& declared = spec.entries[entry];
  return plus(plus(pool[spec.separator].shortest, saturate(declared.key.size())),
              pool[declared.tail].shortest);
}

Length cost_to_finish(Pool& pool, const MemberSpec& spec, const Progress& progress) {
  auto [count, cost] = cover_marks(pool, spec, progress.missing_marks);
  count += progress.count;
  std::span ahead(std::ranges::lower_bound(spec.required, progress.next), spec.required.end());
  pool.meter.spend(ahead.size() / 8);
  for (uint32_t entry : ahead) {
    if (is_available(spec, progress, entry)) {
      cost = plus(cost, entry_cost(pool, spec, entry));
      ++count;
    }
  }
  if (spec.condition.empty() && !spec.counts_entries()) {
    return cost;
  }
  Length least = kEndless;
  for (Length meeting : meet_condition(pool, spec, progress)) {
    if (meeting != kEndless && count <= spec.high) {
      bool is_short = spec.low > 1 && count < spec.low;
      least = std::min(least, plus(meeting, is_short ? fill_up(pool, spec, progress, spec.low - count) : 0));
    }
    ++count;
  }
  return plus(cost, least);
}

}  // namespace grammarkit
