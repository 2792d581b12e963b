#include "expressions/open_key.hpp"

#include "expressions/derive.hpp"
#include "expressions/except.hpp"
#include "expressions/members.hpp"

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
  const MemberState& state = pool.member_states[key.state];
  const MemberSpec& spec = *state.spec;
  Expr text = pool.concat(key.text, pool.byte_set(ByteSet::of(byte)));
  Expr longer = open_key(pool, {rest, text, key.state, key.other}, node.shortest - pool[key.rest].shortest);
  if (!pool[rest].nullable) {
    return longer;
  }
  Progress progress = with_key(pool, spec, with_other(spec, state.progress, key.other), key_text(pool, text));
  Expr after = after_entry(pool, state, spec.others[key.other].tail, std::move(progress));
  INVARIANT(!pool[after].is_dead());  // the key was offered without regard to its text
  return pool.alt(longer, after);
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
  std::erase_if(owed.entries, [&](uint32_t number) { return !after.spec->is_spare(number); });
  std::string start = key_text(pool, key.text);
  std::vector<std::string> rests;
  for (const MadeUpEntry& entry : write_out(pool, after, std::move(owed))) {
    if (entry.key.starts_with(start)) {
      rests.push_back(entry.key.substr(start.size()));
    }
  }
  return pool.remember(open_key, kRivalKeysTopic, rests.empty() ? kNothing : words(pool, std::move(rests)));
}

}  // namespace grammarkit
