#include "expressions/member_costs.hpp"

#include "expressions/except.hpp"
#include "expressions/shortest.hpp"

namespace grammarkit {

MemberPrices::MemberPrices(const Pool& pool, const MemberSpec& spec) {
  size_t count = spec.entries.size() + spec.spares.size();
  of_entry.reserve(count);
  cheapest.reserve(count);
  for (uint32_t number = 0; number < count; ++number) {
    of_entry.push_back(plus(saturate(spec.key(number).size()), pool[spec.tail(number)].shortest));
    if (of_entry.back() != kEndless) {
      cheapest.push_back(number);
    }
  }
  std::ranges::sort(cheapest, {}, [&](uint32_t number) { return std::pair(of_entry[number], number); });
  run_ends.resize(spec.spares.empty() ? 0 : cheapest.size());
  for (auto end = static_cast<uint32_t>(run_ends.size()); end > 0; --end) {
    uint32_t number = cheapest[end - 1];
    bool goes_on =
        end < cheapest.size() && cheapest[end] == number + 1 && of_entry[number + 1] == of_entry[number];
    run_ends[end - 1] = goes_on ? run_ends[end] : end;
  }
}

// A length that an unused key of the kind stays within, although `keys - 1` further ones are used first.
Length Ledger::key_length(const Progress& progress, uint32_t kind, uint64_t keys) {
  Expr unused = except(pool_, spec_.others[kind].key, progress.used);
  keys += progress.has_open_key;
  return spec_.distinct && keys > 1 ? length_of_shortest(pool_, unused, keys) : pool_[unused].shortest;
}

// The same for one key, and not so tight. Each list with an open key asks, so it is spared the search: going
// up through the keys a stride at a time, one is soon longer than any that is used, and so is the next.
Length Ledger::extra_key_length(const Progress& progress, uint32_t kind) {
  const Node& key = pool_[spec_.others[kind].key];
  if (!progress.has_open_key || key.growth == Growth::Unsure) {
    return key_length(progress, kind, 1);
  }
  return plus(std::max(pool_[progress.used].longest, key.shortest), times(key.stride, 2));
}

// Of one of the entries whose keys have yet to be chosen. Kinds can share keys, so each may lose its shortest
// to all the others.
Length Ledger::cost_of_kind(const Progress& progress, uint32_t kind) {
  uint64_t lacking = spec_.low > 1 ? spec_.low - std::min(progress.count, spec_.low) : 0;
  uint64_t keys = std::max(lacking, static_cast<uint64_t>(std::popcount(progress.missing_marks)));
  return plus(separator_, plus(key_length(progress, kind, keys), pool_[spec_.others[kind].tail].shortest));
}

// The fewest undeclared entries that carry the missing marks.
Ledger::Outlay Ledger::cover_marks(const Progress& progress, uint32_t missing, Owed* owed) {
  if (missing == 0) {
    return {0, 0};
  }
  pool_.meter.spend(spec_.others.size());
  uint32_t lowest = missing & (~missing + 1);
  Outlay best{spec_.others.size() + 1, kEndless};
  uint32_t chosen = 0;
  for (uint32_t kind = 0; kind < spec_.others.size(); ++kind) {
    if ((spec_.others[kind].marks & lowest) == 0) {
      continue;
    }
    auto [entries, cost] = cover_marks(progress, missing & ~spec_.others[kind].marks, nullptr);
    Outlay outlay{entries + 1, plus(cost, cost_of_kind(progress, kind))};
    if (outlay.second != kEndless && outlay < best) {
      best = outlay;
      chosen = kind;
    }
  }
  if (owed && best.second != kEndless) {
    owed->kinds.push_back(chosen);
    cover_marks(progress, missing & ~spec_.others[chosen].marks, owed);
  }
  return best;
}

// For each number of optional entries that the condition reads, the least cost of meeting it by adding so
// many. Where the number does not matter, all ways are filed under 0. `owed` gets the way filed at `chosen`.
std::vector<Length> Ledger::meet_condition(const Progress& progress, size_t chosen, Owed* owed) {
  struct Origin {
    size_t cell = 0;
    bool adds = false;
  };
  size_t width = spec_.counts_entries() ? spec_.condition.size() + 1 : 1;
  std::vector<Length> costs(width, kEndless);  // a row of `width` for each state of the layer
  std::vector<Length> next;
  std::vector<std::vector<Origin>> origins;  // for `owed`: after each layer, how each cell was best reached
  costs[0] = 0;
  for (size_t depth = 0; depth < spec_.condition.size(); ++depth) {
    const MemberSpec::Layer& layer = spec_.condition[depth];
    bool is_last = depth + 1 == spec_.condition.size();
    next.assign(width * (is_last ? 1 : spec_.condition[depth + 1].states.size()), kEndless);
    pool_.meter.spend(costs.size());
    if (owed) {
      origins.emplace_back(next.size());
    }
    auto relax = [&](int32_t state, Origin origin, Length cost) {
      size_t added = width > 1 ? origin.cell % width + origin.adds : 0;
      size_t cell = (is_last || state < 0 ? 0 : static_cast<size_t>(state)) * width + added;
      if (state >= 0 && cost < next[cell]) {
        next[cell] = cost;
        if (owed) {
          origins.back()[cell] = origin;
        }
      }
    };
    bool is_present = progress.has(layer.entry) || spec_.entries[layer.entry].required;
    for (size_t cell = 0; cell < costs.size(); ++cell) {
      if (costs[cell] == kEndless) {
        continue;
      }
      auto [if_absent, if_present] = layer.states[cell / width];
      relax(is_present ? if_present : if_absent, {cell, false}, costs[cell]);
      if (!is_present && is_available(spec_, progress, layer.entry)) {
        relax(if_present, {cell, true}, plus(costs[cell], cost_of(layer.entry)));
      }
    }
    costs.swap(next);
  }
  for (size_t depth = origins.size(); depth-- > 0; chosen = origins[depth][chosen].cell) {
    if (origins[depth][chosen].adds) {
      owed->entries.push_back(spec_.condition[depth].entry);
    }
  }
  return costs;
}

// Of the entries, on which nothing else depends, that a list of `count` lacks.
Length Ledger::fill_up(const Progress& progress, uint64_t count, Owed* owed) {
  if (spec_.low <= 1 || count >= spec_.low) {
    return 0;
  }
  // Without spares, the cheapest kind has a key for each entry that is wanted.
  std::pair<Length, uint32_t> plenty{kEndless, 0};
  for (uint32_t kind = 0; (!spec_.distinct || spec_.marks != 0) && kind < spec_.others.size(); ++kind) {
    plenty = std::min(plenty, {cost_of_kind(progress, kind), kind});
  }
  uint64_t wanted = spec_.low - count;
  Length total = 0;
  size_t steps = 0;
  for (uint32_t place = 0; wanted > 0 && place < prices_.cheapest.size(); ++place, ++steps) {
    uint32_t number = prices_.cheapest[place];
    if (cost_of(number) > plenty.first) {
      break;
    }
    if (!owed && spec_.is_spare(number)) {
      uint32_t run = prices_.run_ends[place] - place;
      uint64_t added = std::min<uint64_t>(wanted, run - progress.count_taken(number, number + run));
      total = plus(total, times(cost_of(number), added));
      wanted -= added;
      place += run - 1;
      steps += run / 64;
      continue;
    }
    bool is_free =
        spec_.is_spare(number) || !(spec_.entries[number].required || spec_.entries[number].conditional);
    if (is_free && is_available(spec_, progress, number)) {
      total = plus(total, cost_of(number));
      --wanted;
      if (owed) {
        owed->entries.push_back(number);
      }
    }
  }
  pool_.meter.spend(steps / 8);
  if (owed && wanted > 0) {
    pool_.meter.spend(wanted);
    owed->kinds.insert(owed->kinds.end(), wanted, plenty.second);
  }
  return plus(total, times(plenty.first, wanted));
}

Length Ledger::cost_to_finish(const Progress& progress, Owed* owed) {
  auto [count, cost] = cover_marks(progress, progress.missing_marks, owed);
  count += progress.count;
  std::span ahead(std::ranges::lower_bound(spec_.required, progress.next), spec_.required.end());
  pool_.meter.spend(ahead.size() / 8);
  for (uint32_t entry : ahead) {
    if (is_available(spec_, progress, entry)) {
      cost = plus(cost, cost_of(entry));
      ++count;
      if (owed) {
        owed->entries.push_back(entry);
      }
    }
  }
  if (spec_.condition.empty()) {
    return count <= spec_.high ? plus(cost, fill_up(progress, count, owed)) : kEndless;
  }
  std::vector<Length> meetings = meet_condition(progress, 0, nullptr);
  std::pair<Length, size_t> best{kEndless, 0};
  for (size_t added = 0; added < meetings.size() && count + added <= spec_.high; ++added) {
    if (meetings[added] != kEndless) {
      best = std::min(best, {plus(meetings[added], fill_up(progress, count + added, nullptr)), added});
    }
  }
  if (owed && best.first != kEndless) {
    meet_condition(progress, best.second, owed);
    fill_up(progress, count + best.second, owed);
  }
  return plus(cost, best.first);
}

// Tries each entry as the next, cheapest first. For a complete list without a condition, the first will do.
Length Ledger::cost_of_extra_entry(const Progress& progress) {
  Length least = kEndless;
  auto next_required = std::ranges::lower_bound(spec_.required, progress.next);
  size_t end = spec_.ordered && next_required != spec_.required.end() ? *next_required + 1 : kUnbounded;
  for (uint32_t kind = 0; end == kUnbounded && kind < spec_.others.size(); ++kind) {
    Length entry = plus(extra_key_length(progress, kind), pool_[spec_.others[kind].tail].shortest);
    least =
        entry < least ? std::min(least, plus(entry, cost_to_finish(with_open_key(progress, kind)))) : least;
  }
  size_t place = 0;
  for (; place < prices_.cheapest.size() && prices_.of_entry[prices_.cheapest[place]] < least; ++place) {
    uint32_t number = prices_.cheapest[place];
    if (!spec_.is_spare(number) && number < end && is_available(spec_, progress, number)) {
      least = std::min(least,
                       plus(prices_.of_entry[number], cost_to_finish(with_entry(spec_, progress, number))));
    }
  }
  pool_.meter.spend(place / 8);
  return least;
}

Length Ledger::cost_to_go_on(const Progress& progress) {
  if (progress.count >= spec_.high) {
    return kEndless;
  }
  // Where there is no separator to be had, a single entry may still make a list.
  Length cost = separator_ == kEndless ? 0 : cost_to_finish(progress);
  if (cost == 0) {
    return cost_of_extra_entry(progress);
  }
  return cost >= kEndless - 1 ? cost : cost - separator_;
}

Progress Ledger::with_open_key(const Progress& progress, uint32_t kind) const {
  Progress after = with_other(spec_, progress, kind);
  after.has_open_key = true;
  for (uint32_t index = 0; after.count < spec_.low && index < spec_.spares.size(); ++index) {
    auto number = static_cast<uint32_t>(spec_.entries.size() + index);
    if (spec_.spares[index].kind == kind && !after.has(number)) {
      after.take(number);
      break;
    }
  }
  return after;
}

}  // namespace grammarkit
