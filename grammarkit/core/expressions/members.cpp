#include "expressions/members.hpp"

#include <stdexcept>

#include "expressions/member_costs.hpp"

namespace grammarkit {
namespace {

void check(const Pool& pool, const MemberSpec& spec) {
  auto require = [](bool holds, const char* message) {
    if (!holds) {
      throw std::invalid_argument(message);
    }
  };
  for (const MemberSpec::Entry& entry : spec.entries) {
    require(!entry.key.empty(), "a key cannot be empty");
  }
  for (const MemberSpec::Other& other : spec.others) {
    require(pool[other.key].regular && !pool[other.key].nullable,
            "undeclared keys are regular and not empty");
  }
  for (size_t depth = 0; depth < spec.condition.size(); ++depth) {
    const MemberSpec::Layer& layer = spec.condition[depth];
    require(layer.entry < spec.entries.size() && !layer.states.empty(), "a layer needs a key and a state");
    for (auto [if_absent, if_present] : layer.states) {
      require(depth + 1 == spec.condition.size() ||
                  std::max(if_absent, if_present) < std::ssize(spec.condition[depth + 1].states),
              "a layer leads to a state that the next one lacks");
    }
  }
}

Fingerprint fingerprint(const Pool& pool, const MemberSpec& spec) {
  Fingerprint print = pool[spec.separator].print.with(spec.low).with(spec.high);
  print = print.with(uint64_t{spec.marks} * 4 + spec.ordered * 2u + spec.distinct);
  print = print.with(spec.entries.size()).with(spec.others.size());
  for (const MemberSpec::Entry& entry : spec.entries) {
    print = print.with(entry.key).with(pool[entry.tail].print).with(entry.required);
  }
  for (const MemberSpec::Other& other : spec.others) {
    print = print.with(pool[other.key].print).with(pool[other.tail].print).with(other.marks);
  }
  for (const MemberSpec::Layer& layer : spec.condition) {
    print = print.with(layer.entry).with(layer.states.size());
    for (auto [if_absent, if_present] : layer.states) {
      print = print.with(static_cast<uint32_t>(if_absent)).with(static_cast<uint32_t>(if_present));
    }
  }
  return print;
}

void index_entries(MemberSpec& spec) {
  spec.required.clear();
  spec.by_key.clear();
  for (uint32_t number = 0; number < spec.entries.size(); ++number) {
    if (spec.entries[number].required) {
      spec.required.push_back(number);
    }
    if (!spec.ordered) {
      spec.by_key.push_back(number);
    }
  }
  std::ranges::sort(spec.by_key, {},
                    [&](uint32_t number) { return std::string_view(spec.entries[number].key); });
}

void measure_others(Pool& pool, MemberSpec& spec) {
  std::vector<std::string> keys;
  for (const MemberSpec::Entry& entry : spec.entries) {
    keys.push_back(entry.key);
  }
  spec.declared = words(pool, std::move(keys));
  for (MemberSpec::Other& other : spec.others) {
    Expr undeclared = except(pool, other.key, spec.declared);
    other.key_length = pool[undeclared].shortest;
    other.capacity = kUnbounded;
    if (spec.distinct && spec.low > 1 && undeclared != kNothing) {
      std::vector<std::string> texts = shortest_texts(pool, undeclared, spec.low);
      other.capacity = texts.size();
      other.key_length = saturate(std::ranges::max(texts, {}, &std::string::size).size());
    }
  }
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

Expr ending(Pool& pool, const MemberSpec& spec, const Progress& progress) {
  return cost_to_finish(pool, spec, progress) == 0 ? kEmpty : kNothing;
}

// The tail of an entry, and all that may follow once `progress` includes it.
Expr after_entry(Pool& pool, const std::shared_ptr<const MemberSpec>& spec, Expr tail, Progress progress) {
  Expr end = ending(pool, *spec, progress);
  Expr more = pool.concat(spec->separator, members_in(pool, spec, std::move(progress), false));
  return pool.concat(tail, pool.alt(end, more));
}

// At least one more byte of a key. `after` is the length of a shortest text that follows the key.
Expr open_key(Pool& pool, Node::OpenKey key, Length after) {
  key.rest = pool[key.rest].nullable ? except(pool, key.rest, kEmpty) : key.rest;
  const Node& rest = pool[key.rest];
  Fingerprint print =
      seal(rest.print.with(key.state).with(pool[key.text].print).with(key.other), Kind::OpenKey);
  if (Expr known = pool.find(print)) {
    return known;
  }
  return pool.add(
      {key, {.print = print, .first = rest.first, .shortest = plus(rest.shortest, after), .regular = false}});
}

// Stands in for `expr` where its texts depend on a key that is still being read.
Expr unknown(Pool& pool, Expr expr) {
  const Node& node = pool[expr];
  Fingerprint print = seal(node.print, Kind::Unknown);
  if (Expr known = pool.find(print)) {
    return known;
  }
  return pool.add(
      {Kind::Unknown, {.print = print, .first = node.first, .shortest = node.shortest, .regular = false}});
}

}  // namespace

std::vector<Expr> MemberSpec::parts() const {
  std::vector<Expr> all{separator};
  for (const Entry& entry : entries) {
    all.push_back(entry.tail);
  }
  for (const Other& other : others) {
    all.insert(all.end(), {other.key, other.tail});
  }
  return all;
}

Progress no_progress(const MemberSpec& spec) {
  Progress start{.missing_marks = spec.marks, .used = spec.declared};
  if (!spec.ordered || !spec.condition.empty()) {
    start.taken.resize(spec.entries.size());
  }
  if (spec.distinct && spec.low > 1) {
    start.others.resize(spec.others.size());
  }
  return start;
}

Expr members(Pool& pool, MemberSpec spec) {
  check(pool, spec);
  if (spec.low > spec.high) {
    return kNothing;
  }
  spec.print = fingerprint(pool, spec);
  for (const MemberSpec::Layer& layer : spec.condition) {
    spec.entries[layer.entry].conditional = true;
  }
  index_entries(spec);
  if (!spec.others.empty()) {
    measure_others(pool, spec);
  }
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
  return pool.remember(members, kNextEntryTopic, options);
}

Expr after_key(Pool& pool, uint32_t state, uint32_t entry) {
  const MemberState& before = pool.member_states[state];
  const MemberSpec& spec = *before.spec;
  return after_entry(pool, before.spec, spec.entries[entry].tail, with_entry(spec, before.progress, entry));
}

std::string key_text(const Pool& pool, Expr text) {
  std::string bytes;
  for (; pool[text].kind() == Kind::Concat; text = pool[text].concat().left) {
    bytes += static_cast<char>(pool[pool[text].concat().right].first.least());
  }
  if (text != kEmpty) {
    bytes += static_cast<char>(pool[text].first.least());
  }
  std::ranges::reverse(bytes);
  return bytes;
}

Expr derive_open_key(Pool& pool, const Node& node, uint8_t byte) {
  const Node::OpenKey& key = node.open_key();
  Expr rest = derive(pool, key.rest, byte);
  if (rest == kNothing) {
    return kNothing;
  }
  const MemberState& state = pool.member_states[key.state];
  const MemberSpec& spec = *state.spec;
  Expr text = pool.concat(key.text, pool.byte_set(ByteSet::of(byte)));
  Expr longer = open_key(pool, {rest, text, key.state, key.other}, node.shortest - pool[key.rest].shortest);
  if (!pool[rest].nullable) {
    return longer;
  }
  Progress progress = with_other(spec, state.progress, key.other);
  progress.used = with_text(pool, progress.used, key_text(pool, text));
  return pool.alt(longer, after_entry(pool, state.spec, spec.others[key.other].tail, std::move(progress)));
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

AfterOpenKey after_open_key(Pool& pool, const Node::OpenKey& key) {
  const MemberState& state = pool.member_states[key.state];
  const MemberSpec& spec = *state.spec;
  Progress progress = with_other(spec, state.progress, key.other);
  Expr end = ending(pool, spec, progress);
  Expr next = members_in(pool, state.spec, progress, false);
  Expr more = pool.concat(spec.separator, next);

  Expr certain = kNothing;
  if (next != kNothing) {
    // The text may be the last key that there is. Then not even the separator may follow.
    const MemberState& later = pool.member_states[pool[next].members().state];
    auto is_inexhaustible = [&](const auto& other) { return pool[other.second].longest == kEndless; };
    bool surely_more = !later.keys->items.empty() || std::ranges::any_of(later.other_keys, is_inexhaustible);
    certain = surely_more ? pool.concat(spec.separator, unknown(pool, next)) : unknown(pool, more);
  }
  Expr tail = spec.others[key.other].tail;
  return {pool.concat(tail, pool.alt(end, certain)), pool.concat(tail, pool.alt(end, more)),
          progress.missing_marks != 0 || (spec.low > 1 && progress.count < spec.low)};
}

}  // namespace grammarkit
