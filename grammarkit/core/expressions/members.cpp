#include "expressions/members.hpp"

#include "expressions/except.hpp"
#include "expressions/member_costs.hpp"
#include "expressions/open_key.hpp"

namespace grammarkit {
namespace {

// Where the entries that a state lists itself end. In order, a long list is cut into blocks that double in
// size, and what lies beyond the first is left to the state that has passed it. States then share nearly all
// their work: after entry 40 of 1,000 come the blocks up to 64, 128, 256, 512 and 1,000. The start is never
// cut, since its facts may still be pending.
uint32_t end_of_block(const MemberSpec& spec, uint32_t next) {
  constexpr uint32_t kLeastBlock = 32;
  auto size = static_cast<uint32_t>(spec.entries.size());
  if (next == 0) {
    return size;
  }
  uint32_t length = next % kLeastBlock == 0 ? 1u << std::countr_zero(next) : kLeastBlock - next % kLeastBlock;
  return std::min(next + length, size);
}

// Lists the declared entries before `end` that may come next. Returns whether they may all be passed over.
bool list_declared(Pool& pool, const MemberSpec& spec, const Progress& progress, uint32_t end,
                   WordList& keys) {
  // Without a condition or counts, only required entries and marks cost anything, and one sum serves all.
  bool is_plain = spec.condition.empty() && !spec.counts_entries();
  Length outstanding = is_plain ? cost_to_finish(pool, spec, progress) : kEndless;
  bool sum_is_exact = outstanding < kEndless - 1;
  for (uint32_t place = progress.next; place < end; ++place) {
    uint32_t number = spec.ordered ? place : spec.by_key[place];
    const MemberSpec::Entry& entry = spec.entries[number];
    if (!is_available(spec, progress, number)) {
      continue;
    }
    Length finish = sum_is_exact ? outstanding - (entry.required ? entry_cost(pool, spec, number) : 0)
                                 : cost_to_finish(pool, spec, with_entry(spec, progress, number));
    Length after = plus(pool[entry.tail].shortest, finish);
    if (after != kEndless) {
      keys.items.push_back({entry.key, after, number});
    }
    if (spec.ordered && entry.required) {
      return false;
    }
  }
  return true;
}

Length cost_after_other(Pool& pool, const MemberSpec& spec, const Progress& progress, uint32_t kind) {
  Progress after = with_other(spec, progress, kind);
  return plus(pool[spec.others[kind].tail].shortest, cost_to_finish(pool, spec, after));
}

}  // namespace

Expr members(Pool& pool, MemberSpec spec) {
  check_spec(pool, spec);
  if (spec.low > spec.high) {
    return kNothing;
  }
  prepare_spec(pool, spec);
  Progress start = no_progress(spec);
  pool.charge(sizeof(MemberSpec) + spec.entries.size() * sizeof(MemberSpec::Entry));
  bool pending = std::ranges::any_of(spec.parts(), [&](Expr part) { return pool[part].pending; });
  return members_in(pool, std::make_shared<MemberSpec>(std::move(spec)), std::move(start), pending);
}

void work_out_members(Pool& pool, Node& node) {
  uint32_t number = node.members().state;
  auto state = std::make_shared<MemberState>(pool.member_states[number]);
  const MemberSpec& spec = *state->spec;
  auto offer = [&](const ByteSet& first, Length shortest) {
    node.first |= first;
    node.shortest = std::min(node.shortest, shortest);
  };

  auto keys = std::make_shared<WordList>(WordList{{}, state->spec, node.print, number});
  uint32_t end = end_of_block(spec, state->progress.next);
  bool may_pass = list_declared(pool, spec, state->progress, end, *keys);
  if (spec.ordered) {
    std::ranges::sort(keys->items, {}, &WordList::Item::text);
  }
  for (const WordList::Item& item : keys->items) {
    offer(ByteSet::of(static_cast<uint8_t>(item.text[0])), plus(saturate(item.text.size()), item.after));
  }
  pool.charge(keys->items.size() * sizeof(WordList::Item));
  state->keys = std::move(keys);

  if (may_pass && end < spec.entries.size()) {
    Progress passed = state->progress;
    passed.next = end;
    state->beyond = members_in(pool, state->spec, std::move(passed), false);
    offer(pool[state->beyond].first, pool[state->beyond].shortest);
  }

  bool admits_others = may_pass && end == spec.entries.size();
  state->other_keys.clear();
  for (uint32_t kind = 0; admits_others && kind < spec.others.size(); ++kind) {
    Expr key = except(pool, spec.others[kind].key, state->progress.used);
    Length after = key == kNothing ? kEndless : cost_after_other(pool, spec, state->progress, kind);
    if (after != kEndless) {
      state->other_keys.emplace_back(kind, key);
      offer(pool[key].first, plus(pool[key].shortest, after));
    }
  }
  pool.member_states.replace(number, std::move(state));
}

Expr members_in(Pool& pool, const std::shared_ptr<const MemberSpec>& spec, Progress progress, bool pending) {
  Fingerprint print =
      spec->print.with(progress.count).with(uint64_t{progress.next} << 32 | progress.missing_marks);
  print = print.with(progress.taken).with(pool[progress.used].print);
  for (uint64_t count : progress.others) {
    print = print.with(count);
  }
  print = seal(print, Kind::Members);
  if (Expr known = pool.find(print)) {
    return known;
  }
  pool.charge(sizeof(MemberState) + progress.taken.size());
  uint32_t state =
      pool.member_states.add(std::make_shared<MemberState>(MemberState{spec, std::move(progress)}));
  Node node(Node::Members{state}, {.print = print, .regular = false, .pending = pending});
  work_out_members(pool, node);
  return pool.add(node);
}

Expr ending(Pool& pool, const MemberSpec& spec, const Progress& progress) {
  return cost_to_finish(pool, spec, progress) == 0 ? kEmpty : kNothing;
}

Expr after_entry(Pool& pool, const std::shared_ptr<const MemberSpec>& spec, Expr tail, Progress progress) {
  Expr end = ending(pool, *spec, progress);
  Expr more = pool.concat(spec->separator, members_in(pool, spec, std::move(progress), false));
  return pool.concat(tail, pool.alt(end, more));
}

Expr next_entry(Pool& pool, Expr members) {
  if (std::optional<Expr> known = pool.recall(members, kNextEntryTopic)) {
    return *known;
  }
  uint32_t number = pool[members].members().state;
  const MemberState& state = pool.member_states[number];
  const MemberSpec& spec = *state.spec;
  Expr options = pool.alt(all_words(pool, state.keys), state.beyond);
  for (auto [kind, key] : state.other_keys) {
    Expr entry = kNothing;
    if (spec.distinct) {
      entry = open_key(pool, {key, kEmpty, number, kind}, cost_after_other(pool, spec, state.progress, kind));
    } else {
      Expr rest =
          after_entry(pool, state.spec, spec.others[kind].tail, with_other(spec, state.progress, kind));
      entry = pool.concat(pool.wrap(Kind::Lexeme, key), rest);
    }
    options = pool.alt(options, entry);
  }
  INVARIANT(pool[options].shortest == pool[members].shortest && pool[options].first == pool[members].first);
  return pool.remember(members, kNextEntryTopic, options);
}

Expr after_key(Pool& pool, uint32_t state, uint32_t entry) {
  const MemberState& before = pool.member_states[state];
  const MemberSpec& spec = *before.spec;
  return after_entry(pool, before.spec, spec.entries[entry].tail, with_entry(spec, before.progress, entry));
}

bool append_required(Pool& pool, const Node::Members& members, size_t most, Text& text) {
  const MemberState& state = pool.member_states[members.state];
  const MemberSpec& spec = *state.spec;
  std::vector<uint32_t> missing;
  Length cost = 0;
  for (uint32_t number : spec.required) {
    if (is_available(spec, state.progress, number)) {
      missing.push_back(number);
      cost = plus(cost, entry_cost(pool, spec, number));
    }
  }
  if (missing.empty() || cost >= kEndless - 1 || cost != cost_to_finish(pool, spec, state.progress)) {
    return false;
  }
  Descent descent(pool.meter);
  for (uint32_t number : missing) {
    if (number != missing.front()) {
      append_shortest(pool, spec.separator, most, text);
    }
    for (char byte : spec.entries[number].key) {
      text.push_back(static_cast<uint8_t>(byte));
    }
    if (!append_shortest(pool, spec.entries[number].tail, most, text)) {
      break;
    }
  }
  return true;
}

}  // namespace grammarkit
