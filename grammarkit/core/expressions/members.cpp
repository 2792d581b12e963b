#include "expressions/members.hpp"

#include <map>
#include <set>

#include "expressions/condition.hpp"
#include "expressions/except.hpp"
#include "expressions/open_key.hpp"
#include "expressions/utf8.hpp"

namespace grammarkit {
namespace {

// Where the entries that a state lists itself end. In order, a long list is cut into blocks that double in
// size, and what lies beyond the first is left to the state that has passed it. States then share nearly all
// their work: after entry 40 of 1,000 come the blocks up to 64, 128, 256, 512 and 1,000.
uint32_t end_of_block(const MemberSpec& spec, uint32_t next) {
  constexpr uint32_t kLeastBlock = 32;
  auto size = static_cast<uint32_t>(spec.entries.size());
  if (next == 0) {
    return size;
  }
  uint32_t length = next % kLeastBlock == 0 ? 1u << std::countr_zero(next) : kLeastBlock - next % kLeastBlock;
  return std::min(next + length, size);
}

// What finishing costs after each declared entry that may come next, without a sum for every one.
class CostsAfter {
 public:
  CostsAfter(Pool& pool, const MemberState& state) : state_(state), ledger_(pool, state) {
    // Entries are alike unless one can change which of the others are best: by passing them over, or where
    // the condition and `low` compete for them.
    const MemberSpec& spec = *state.spec;
    bool is_free = spec.condition.empty();
    if (ConditionCosts::fits(spec)) {
      outstanding_ = ledger_.cost_to_finish(state.progress);
      condition_.emplace(pool, state);
    } else if (spec.ordered ? is_free && spec.low <= 1 : is_free || spec.low <= 1) {
      outstanding_ = ledger_.cost_to_finish(state.progress, spec.ordered ? nullptr : &owed_);
      std::ranges::sort(owed_.entries);
    }
  }

  Length operator()(uint32_t number) {
    const MemberSpec::Entry& entry = state_.spec->entries[number];
    bool are_alike = outstanding_ < kEndless - 1;
    if (are_alike && condition_) {
      Length paid = condition_->now() + (entry.required ? ledger_.cost_of(number) : 0);
      return plus(outstanding_ - paid, condition_->after(number));
    }
    if (are_alike && (entry.required || std::ranges::binary_search(owed_.entries, number))) {
      return outstanding_ - ledger_.cost_of(number);
    }
    if (!are_alike || entry.conditional) {
      return sum(number);
    }
    if (!after_unowed_) {
      after_unowed_ = sum(number);
    }
    return *after_unowed_;
  }

 private:
  Length sum(uint32_t number) {
    return ledger_.cost_to_finish(with_entry(*state_.spec, state_.progress, number));
  }

  const MemberState& state_;
  Ledger ledger_;
  Owed owed_;
  std::optional<ConditionCosts> condition_;
  Length outstanding_ = kEndless;
  std::optional<Length> after_unowed_;
};

// Lists the declared entries before `end` that may come next. Returns whether they may all be passed over.
bool list_declared(Pool& pool, const MemberState& state, uint32_t end, WordList& keys) {
  const MemberSpec& spec = *state.spec;
  if (state.progress.next >= end) {
    return true;
  }
  CostsAfter cost_after(pool, state);
  for (uint32_t place = state.progress.next; place < end; ++place) {
    uint32_t number = spec.ordered ? place : spec.by_key[place];
    const MemberSpec::Entry& entry = spec.entries[number];
    if (!is_available(spec, state.progress, number)) {
      continue;
    }
    if (Length tail = pool[entry.tail].shortest; tail != kEndless) {
      if (Length after = plus(tail, cost_after(number)); after != kEndless) {
        if (keys.items.empty() || keys.items.back().text != entry.key) {
          keys.items.push_back({entry.key, after, number});
        }
        keys.items.back().after = std::min(keys.items.back().after, after);
      }
    }
    if (spec.ordered && entry.required) {
      return false;
    }
  }
  return true;
}

// An undeclared entry of one kind and all that may follow it, or `kNothing`.
Expr other_entry(Pool& pool, uint32_t number, uint32_t kind) {
  const MemberState& state = pool.member_states[number];
  const MemberSpec::Other& other = state.spec->others[kind];
  Ledger ledger(pool, state);
  Expr key = except(pool, other.key, state.progress.used);
  Length after =
      plus(pool[other.tail].shortest, ledger.cost_to_finish(ledger.with_open_key(state.progress, kind)));
  if (key == kNothing || after == kEndless) {
    return kNothing;
  }
  if (state.spec->distinct) {
    return open_key(pool, {key, kEmpty, number, kind}, after);
  }
  return pool.concat(pool.wrap(Kind::Lexeme, key),
                     after_entry(pool, state, other.tail, with_other(*state.spec, state.progress, kind)));
}

// Any number of the entries that are written already and may come again. They change no state.
Expr repeated_entries(Pool& pool, const MemberSpec& spec, const Progress& progress) {
  std::vector<Expr> entries;
  for (uint32_t number : spec.repeating) {
    if (progress.has(number)) {
      entries.push_back(pool.concat(literal(pool, spec.key(number)), spec.tail(number)));
    }
  }
  return pool.repeat(pool.concat(spec.separator, pool.alt(entries)), 0, kUnbounded);
}

Fingerprint fingerprint(const Pool& pool, const MemberSpec& spec, const Progress& progress) {
  Fingerprint print =
      spec.print.with(progress.count).with(uint64_t{progress.next} << 32 | progress.missing_marks);
  return seal(print.with(progress.taken).with(pool[progress.used].print), Kind::Members);
}

Node members_node(Pool& pool, MemberState state, const Fingerprint& print, bool pending) {
  pool.charge(sizeof(MemberState) + state.progress.taken.size());
  uint32_t number = pool.member_states.add(std::make_shared<MemberState>(std::move(state)));
  return {Node::Members{number}, {.print = print, .regular = false, .pending = pending}};
}

void set_facts(Pool& pool, Node& node) {
  const MemberState& state = pool.member_states[node.members().state];
  node.shortest = Ledger(pool, state).cost_to_go_on(state.progress);
  node.first = node.is_dead() ? ByteSet() : state.spec->first;
}

}  // namespace

Expr members(Pool& pool, MemberSpec spec) {
  check_spec(pool, spec);
  if (spec.low > spec.high) {
    return kNothing;
  }
  prepare_spec(pool, spec);
  Progress start = no_progress(spec);
  Fingerprint print = fingerprint(pool, spec, start);
  if (Expr known = pool.find(print)) {
    return known;
  }
  pool.charge(sizeof(MemberSpec) + (spec.entries.size() + spec.spares.size()) * sizeof(MemberSpec::Entry));
  bool pending = std::ranges::any_of(spec.parts(), [&](Expr part) { return pool[part].pending; });
  Node node = members_node(pool, {std::make_shared<MemberSpec>(std::move(spec)), nullptr, std::move(start)},
                           print, pending);
  work_out_members(pool, node);
  return pool.add(node);
}

void work_out_members(Pool& pool, Node& node) {
  auto state = std::make_shared<MemberState>(pool.member_states[node.members().state]);
  pool.meter.spend(state->spec->entries.size() / 8);
  state->prices = std::make_shared<MemberPrices>(pool, *state->spec);
  pool.member_states.replace(node.members().state, std::move(state));
  set_facts(pool, node);
}

Expr members_in(Pool& pool, const MemberState& sibling, Progress progress) {
  Fingerprint print = fingerprint(pool, *sibling.spec, progress);
  if (Expr known = pool.find(print)) {
    return known;
  }
  Node node = members_node(pool, {sibling.spec, sibling.prices, std::move(progress)}, print, false);
  set_facts(pool, node);
  return pool.add(node);
}

Expr after_entry(Pool& pool, const MemberState& before, Expr tail, Progress progress) {
  Expr end = Ledger(pool, before).cost_to_finish(progress) == 0 ? kEmpty : kNothing;
  Expr again = before.spec->repeating.empty() ? kEmpty : repeated_entries(pool, *before.spec, progress);
  Expr more = pool.concat(before.spec->separator, members_in(pool, before, std::move(progress)));
  return pool.concat(tail, pool.concat(again, pool.alt(end, more)));
}

Expr next_entry(Pool& pool, Expr members) {
  if (std::optional<Expr> known = pool.recall(members, kNextEntryTopic)) {
    return *known;
  }
  uint32_t number = pool[members].members().state;
  const MemberState& state = pool.member_states[number];
  const MemberSpec& spec = *state.spec;
  auto keys = std::make_shared<WordList>(WordList{{}, state.spec, pool[members].print, number});
  uint32_t end = end_of_block(spec, state.progress.next);
  bool may_pass = list_declared(pool, state, end, *keys);
  if (spec.ordered) {
    std::ranges::sort(keys->items, {}, &WordList::Item::text);
  }
  Expr options = all_words(pool, std::move(keys));
  if (may_pass && end < spec.entries.size()) {
    Progress passed = state.progress;
    passed.next = end;
    options = pool.alt(options, members_in(pool, state, std::move(passed)));
  }
  for (uint32_t kind = 0; may_pass && end == spec.entries.size() && kind < spec.others.size(); ++kind) {
    options = pool.alt(options, other_entry(pool, number, kind));
  }
  INVARIANT(pool[options].shortest <= pool[members].shortest &&
            !pool[options].first.meets(~pool[members].first));
  return pool.remember(members, kNextEntryTopic, options);
}

Expr after_key(Pool& pool, uint32_t state, uint32_t entry) {
  const MemberState& before = pool.member_states[state];
  const MemberSpec& spec = *before.spec;
  Expr after = kNothing;
  for (uint32_t same = entry; same < spec.entries.size() && spec.key(same) == spec.key(entry); ++same) {
    if (is_available(spec, before.progress, same)) {
      after = pool.alt(after,
                       after_entry(pool, before, spec.tail(same), with_entry(spec, before.progress, same)));
    }
  }
  return after;
}

Owed owed_by(Pool& pool, const MemberState& state) {
  Owed owed;
  return Ledger(pool, state).cost_to_finish(state.progress, &owed) == kEndless ? Owed() : owed;
}

std::vector<MadeUpEntry> write_out(Pool& pool, const MemberState& state, Owed owed) {
  const MemberSpec& spec = *state.spec;
  std::ranges::sort(owed.entries);
  std::vector<MadeUpEntry> entries;
  for (uint32_t number : owed.entries) {
    entries.push_back({std::string(spec.key(number)), spec.tail(number)});
  }
  // Each kind has as many unused keys as all the kinds need together, or the ledger would not have chosen it.
  std::map<uint32_t, std::vector<std::string>> unused;  // longest first
  std::set<std::string> chosen;
  for (uint32_t kind : owed.kinds) {
    std::vector<std::string>& keys = unused[kind];
    if (keys.empty()) {
      Expr all = except(pool, spec.others[kind].key, state.progress.used);
      keys = shortest_texts(pool, all, spec.distinct ? owed.kinds.size() : 1);
      std::ranges::reverse(keys);
    }
    while (spec.distinct && !chosen.insert(keys.back()).second) {
      keys.pop_back();
    }
    entries.push_back({keys.back(), spec.others[kind].tail});
  }
  return entries;
}

}  // namespace grammarkit
