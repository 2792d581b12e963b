#include "expressions/open_key.hpp"

#include "expressions/derive.hpp"
#include "expressions/except.hpp"
#include "expressions/members.hpp"
#include "expressions/value_search.hpp"

namespace grammarkit {
namespace {

// Stands in for texts that depend on a key that is still being read.
Expr unknown(Pool& pool, const ByteSet& first, Length shortest) {
  Fingerprint print = seal(Fingerprint().with(first).with(shortest), Kind::Unknown);
  if (Expr known = pool.find(print)) {
    return known;
  }
  return pool.add({Kind::Unknown, {.print = print, .first = first, .shortest = shortest, .regular = false}});
}

// The further entries after an open key's own, as in `likely_after`.
Expr likely_further(Pool& pool, Expr open_key) {
  if (std::optional<Expr> known = pool.recall(open_key, kLikelyFurtherTopic)) {
    return *known;
  }
  const Node::OpenKey& key = pool[open_key].open_key();
  const MemberState& state = pool.member_states[key.state];
  Expr further = members_in(pool, state, with_other(*state.spec, state.progress, key.other));
  return pool.remember(open_key, kLikelyFurtherTopic, further);
}

// Whether the list may end with the open key's entry.
bool may_end_list(const Pool& pool, const Node& node) {
  const Node::OpenKey& key = node.open_key();
  Expr tail = pool.member_states[key.state].spec->others[key.other].tail;
  return node.shortest < kEndless - 1 && node.shortest == plus(pool[key.rest].shortest, pool[tail].shortest);
}

// Whether the shortest text of the further entries may count on the key that `ending` makes of an open one.
bool is_rival(Pool& pool, Expr open_key, std::string_view ending) {
  constexpr Length kLongestCompared = 4096;
  if (!may_end_list(pool, pool[open_key])) {
    return matches(pool, rival_keys(pool, open_key), ending);
  }
  Expr further = likely_further(pool, open_key);
  return pool[further].shortest > kLongestCompared ||
         shortest_text(pool, further)->starts_with(key_text(pool, pool[open_key].open_key().text) += ending);
}

Expr after_whole_key(Pool& pool, const Node::OpenKey& key, std::string_view text) {
  const MemberState& state = pool.member_states[key.state];
  const MemberSpec& spec = *state.spec;
  Progress progress = with_key(pool, spec, with_other(spec, state.progress, key.other), text);
  Expr after = after_entry(pool, state, spec.others[key.other].tail, std::move(progress));
  INVARIANT(!pool[after].is_dead());  // the key was offered without regard to its text
  return after;
}

}  // namespace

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
  Expr text = pool.concat(key.text, pool.byte_set(ByteSet::of(byte)));
  Expr longer = open_key(pool, {rest, text, key.state, key.other}, node.shortest - pool[key.rest].shortest);
  return pool[rest].nullable ? pool.alt(longer, after_whole_key(pool, key, key_text(pool, text))) : longer;
}

Expr after_shortest_key(Pool& pool, const Node& node) {
  const Node::OpenKey& key = node.open_key();
  const MemberSpec& spec = *pool.member_states[key.state].spec;
  if (may_end_list(pool, node)) {
    return spec.others[key.other].tail;
  }
  std::string text = key_text(pool, key.text) + *shortest_text(pool, key.rest);
  // A list with spares makes up no other keys, so it need not note any other.
  bool matters = spec.spares.empty() || !spec.spares_with(text).empty();
  return matters ? after_whole_key(pool, key, text) : likely_after(pool, key);
}

Expr certain_after(Pool& pool, const Node::OpenKey& key) {
  const MemberState& state = pool.member_states[key.state];
  const MemberSpec& spec = *state.spec;
  Ledger ledger(pool, state);
  Progress progress = ledger.with_open_key(state.progress, key.other);
  Expr more = kNothing;
  if (Length cost = ledger.cost_to_go_on(progress); cost != kEndless) {
    more = pool.concat(spec.separator, unknown(pool, spec.first, cost));
  } else if (const Node& separator = pool[spec.separator];
             progress.count < spec.high && !separator.is_dead()) {
    // The text may be the last key that there is. Then not even the separator may follow, and `Unknown` has
    // to start before it. The list is complete, so no way to finish it takes this length into account.
    more = unknown(pool, separator.nullable ? separator.first | spec.first : separator.first, kEndless - 1);
  }
  Expr end = ledger.cost_to_finish(progress) == 0 ? kEmpty : kNothing;
  return pool.concat(spec.others[key.other].tail, pool.alt(end, more));
}

Expr likely_after(Pool& pool, const Node::OpenKey& key) {
  const MemberState& state = pool.member_states[key.state];
  const MemberSpec& spec = *state.spec;
  return after_entry(pool, state, spec.others[key.other].tail, with_other(spec, state.progress, key.other));
}

Expr rival_keys(Pool& pool, Expr open_key) {
  if (std::optional<Expr> known = pool.recall(open_key, kRivalKeysTopic)) {
    return *known;
  }
  const Node::OpenKey& key = pool[open_key].open_key();
  MemberState after = pool.member_states[key.state];
  after.progress = with_other(*after.spec, after.progress, key.other);
  Owed owed = owed_by(pool, after);
  std::string start = key_text(pool, key.text);
  std::erase_if(owed.entries, [&](uint32_t number) {
    return !after.spec->is_spare(number) || !after.spec->key(number).starts_with(start);
  });
  std::vector<std::string> rests;
  for (const MadeUpEntry& entry : write_out(pool, after, std::move(owed))) {
    if (entry.key.starts_with(start)) {
      rests.push_back(entry.key.substr(start.size()));
    }
  }
  return pool.remember(open_key, kRivalKeysTopic, rests.empty() ? kNothing : words(pool, std::move(rests)));
}

Expr derive_likely(Pool& pool, Expr open_key, std::string_view text) {
  const Node::OpenKey& key = pool[open_key].open_key();
  const MemberSpec& spec = *pool.member_states[key.state].spec;
  Expr tail = spec.others[key.other].tail;
  Expr rest = key.rest;
  for (size_t read = 1; rest != kNothing && read <= text.size(); ++read) {
    rest = derive(pool, rest, static_cast<uint8_t>(text[read - 1]));
    if (!pool[rest].nullable) {
      continue;
    }
    Expr last = may_end_list(pool, pool[open_key]) ? derive(pool, tail, text.substr(read)) : kNothing;
    if (last != kNothing) {
      return last;
    }
    Expr joint = derive(pool, pool.concat(tail, spec.separator), text.substr(read));
    if (joint != kNothing && !is_rival(pool, open_key, text.substr(0, read))) {
      return pool.concat(joint, likely_further(pool, open_key));
    }
  }
  return derive(pool, open_key, text);
}

EndedKey end_key(Pool& pool, const Node::OpenKey& key, std::string_view text) {
  const MemberSpec& spec = *pool.member_states[key.state].spec;
  Expr joint = pool.concat(spec.others[key.other].tail, spec.separator);
  Expr rest = key.rest;
  pool.meter.spend(text.size());
  for (size_t read = 1; rest != kNothing && read <= text.size(); ++read) {
    rest = derive(pool, rest, static_cast<uint8_t>(text[read - 1]));
    if (Expr left = pool[rest].nullable ? derive(pool, joint, text.substr(read)) : kNothing) {
      return {key_text(pool, key.text) += text.substr(0, read), left};
    }
  }
  if (rest == kNothing) {
    return {"", kNothing};
  }
  return {(key_text(pool, key.text) += text) += *shortest_text(pool, rest), pool.concat(rest, joint)};
}

Expr further_after(Pool& pool, const Node::OpenKey& key, std::string_view whole) {
  const MemberState& state = pool.member_states[key.state];
  const MemberSpec& spec = *state.spec;
  return members_in(pool, state, with_key(pool, spec, with_other(spec, state.progress, key.other), whole));
}

}  // namespace grammarkit
