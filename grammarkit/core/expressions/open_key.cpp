#include "expressions/open_key.hpp"

#include "expressions/derive.hpp"
#include "expressions/except.hpp"
#include "expressions/members.hpp"

namespace grammarkit {
namespace {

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
  Progress progress = with_other(spec, state.progress, key.other);
  progress.used = with_text(pool, progress.used, key_text(pool, text));
  Expr after = after_entry(pool, state.spec, spec.others[key.other].tail, std::move(progress));
  INVARIANT(!pool[after].is_dead());  // the key was offered without regard to its text
  return pool.alt(longer, after);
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
    // The text may be the last key that there is. Then not even the separator may follow, and
    // `Unknown` has to start before it. A declared key, or a kind with endlessly many, cannot be used up so.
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
