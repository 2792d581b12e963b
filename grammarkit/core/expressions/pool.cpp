#include "expressions/pool.hpp"

#include <stdexcept>

#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/parse.hpp"
#include "expressions/validate.hpp"

namespace grammarkit {

Pool::Pool(const Limits& bounds) : meter(bounds) {
  nodes_.push_back({Kind::Nothing, {}});
  nodes_.push_back({Kind::Empty, {.print = seal({}, Kind::Empty), .shortest = 0, .nullable = true}});
}

Expr Pool::look_up(const Fingerprint& print) const {
  Expr known = table_.find(print, nodes_);
  return known == kNothing && common_ ? common_->table.find(print, nodes_) : known;
}

// `resolve` settles only what its root reaches. Say the root is `("a" r) "b"`, and `r "b"` was also built,
// but not used. That node stays pending, and looks dead. Yet it is the root's derivative by "a", and
// interning hands it back. Resolving it here keeps the rule that what is built from settled nodes is settled.
Expr Pool::find(const Fingerprint& print) {
  Expr known = look_up(print);
  auto is_pending = [&](Expr expr) { return nodes_[expr].pending; };
  if (is_pending(known) && std::ranges::none_of(children(known), is_pending)) [[unlikely]] {
    resolve(known);
  }
  return known;
}

Expr Pool::add(const Node& node) {
  if (node.is_dead() && !node.pending) {
    return kNothing;
  }
  check_size();
  // Building is bounded by the nodes, and so is not all on the meter.
  constexpr size_t kNodesPerReport = 2048;
  if (nodes_.size() % kNodesPerReport == 0) {
    Caller::report();
  }
  INVARIANT(look_up(node.print) == kNothing);
  auto expr = static_cast<Expr>(nodes_.size());
  nodes_.push_back(node);
  if (node.shape == 0) {
    nodes_[expr].shape = static_cast<uint32_t>(node.print.second);
  }
  table_.insert(node.print, expr);
  if (kValidates && !node.pending) {
    validate_node(*this, expr);
  }
  return expr;
}

void Pool::make_room_for_output() {
  size_t before = memory_bytes();
  memo_.reserve(kUsualOutput);
  table_.reserve(kUsualOutput);
  frozen_bytes_ += memory_bytes() - before;
}

Expr Pool::intern(Node node) {
  node.print = seal(node.print, node.kind());
  if (Expr known = find(node.print)) {
    return known;
  }
  work_out_facts(node);
  return add(node);
}

void Pool::check_size() const {
  if (frozen_size_ == kUndefined) {
    limits().enforce(Limit::Nodes, counted_nodes());
  } else {
    limits().enforce(Limit::ArenaBytes, derived_bytes());
  }
}

size_t Pool::memory_bytes() const {
  return (nodes_.size() - common_size_) * sizeof(Node) + table_.memory_bytes() +
         options_.size() * sizeof(Expr) + memo_.memory_bytes() + side_bytes_;
}

void Pool::freeze() {
  frozen_size_ = nodes_.size();
  frozen_bytes_ = memory_bytes();
}

Expr Pool::byte_set(const ByteSet& members) {
  if (members.empty()) {
    return kNothing;
  }
  return intern(
      {Kind::Bytes, {.print = Fingerprint().with(members), .first = members, .shortest = 1, .longest = 1}});
}

Expr Pool::byte_chain(std::string_view text) {
  Expr chain = kEmpty;
  for (auto byte = text.rbegin(); byte != text.rend(); ++byte) {
    chain = concat(byte_set(ByteSet::of(static_cast<uint8_t>(*byte))), chain);
  }
  return chain;
}

Expr Pool::concat(Expr left, Expr right) {
  if (left == kNothing || right == kNothing) {
    return kNothing;
  }
  if (left == kEmpty || right == kEmpty) {
    return left == kEmpty ? right : left;
  }
  Fingerprint print = Fingerprint().with(nodes_[left].print).with(nodes_[right].print);
  return intern({Node::Concat{left, right}, {.print = print}});
}

Expr Pool::alt(Expr left, Expr right) {
  if (left == kNothing || right == kNothing || left == right) {
    return std::max(left, right);
  }
  return alt(std::array{left, right});
}

// Options are flattened, sorted and made distinct. Brzozowski showed that this alone leaves a regular
// expression finitely many derivatives.
Expr Pool::alt(std::span<const Expr> options) {
  std::vector<Expr>& flat = scratch_;
  flat.clear();
  ByteSet bytes;
  auto collect = [&](Expr expr) {
    if (nodes_[expr].kind() == Kind::Bytes) {
      bytes |= nodes_[expr].first;
    } else if (expr != kNothing) {
      flat.push_back(expr);
    }
  };
  for (Expr expr : options) {
    const Node& node = nodes_[expr];
    if (node.kind() != Kind::Alt) {
      collect(expr);
      continue;
    }
    meter.spend(node.alt().count);
    for (uint32_t index = 0; index < node.alt().count; ++index) {
      collect(option(node.alt(), index));
    }
  }
  if (!bytes.empty()) {
    flat.push_back(byte_set(bytes));
  }
  if (std::ranges::any_of(flat, [&](Expr expr) { return expr != kEmpty && nodes_[expr].nullable; })) {
    std::erase(flat, kEmpty);
  }
  sort_distinct(flat);
  drop_covered(flat);
  if (flat.size() <= 1) {
    return flat.empty() ? kNothing : flat[0];
  }

  Fingerprint members;
  for (Expr expr : flat) {
    members += nodes_[expr].print;
  }
  if (Expr known = find(seal(members, Kind::Alt))) {
    return known;
  }
  auto offset = static_cast<uint32_t>(options_.size());
  options_.insert(options_.end(), flat.begin(), flat.end());
  return intern({Node::Alt{offset, static_cast<uint32_t>(flat.size())}, {.print = members}});
}

// Whether two expressions differ only in counters, each of `narrower` lying inside that of `wider`.
bool Pool::covers(Expr wider, Expr narrower) {
  if (wider == narrower) {
    return true;
  }
  const Node& outer = nodes_[wider];
  const Node& inner = nodes_[narrower];
  if (outer.kind() != inner.kind() || outer.shape != inner.shape) {
    return false;
  }
  Descent descent(meter);
  switch (outer.kind()) {
    case Kind::Concat:
      return covers(outer.concat().left, inner.concat().left) &&
             covers(outer.concat().right, inner.concat().right);
    case Kind::Repeat:
      return outer.repeat().low <= inner.repeat().low && inner.repeat().high <= outer.repeat().high &&
             covers(outer.repeat().item, inner.repeat().item);
    case Kind::Lexeme:
      return covers(outer.wrapper().inside, inner.wrapper().inside);
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Alt:
    case Kind::Call:
    case Kind::Token:
    case Kind::Character:
    case Kind::Words:
    case Kind::Dfa:
    case Kind::Except:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::Members:
    case Kind::OpenKey:
    case Kind::Items:
    case Kind::OpenItem:
    case Kind::Parse:
    case Kind::Unknown:
      return false;
  }
  UNREACHABLE();
}

// Without this, `([a-z]{1,30} ?){1,30}` keeps a term for every way to cut the letters into words.
void Pool::drop_covered(std::vector<Expr>& options) {
  constexpr size_t kMostCompared = 256;  // the comparison is quadratic
  auto has_counter = [&](Expr expr) { return nodes_[expr].counted; };
  if (options.size() > kMostCompared || std::ranges::none_of(options, has_counter)) {
    return;
  }
  for (Expr& candidate : options) {
    auto is_wider = [&](Expr other) { return other != candidate && covers(other, candidate); };
    if (std::ranges::any_of(options, is_wider)) {
      candidate = kNothing;
    }
  }
  std::erase(options, kNothing);
}

Expr Pool::repeat(Expr item, uint64_t low, uint64_t high) {
  const Node& node = nodes_[item];
  if (low > high || (item == kNothing && low > 0)) {
    return kNothing;
  }
  if (high == 0 || item == kNothing || item == kEmpty) {
    return kEmpty;
  }
  if (node.is_star() || (high == 1 && (low == 1 || node.nullable))) {
    return item;
  }
  low = node.nullable ? 0 : low;
  Fingerprint print = node.print.with(low).with(high);
  return intern({Node::Repeat{item, low, high}, {.print = print}});
}

Expr Pool::wrap(Kind wrapper, Expr regular) {
  const Node& node = nodes_[regular];
  if (regular == kNothing || regular == kEmpty || node.kind() == wrapper) {
    return regular;
  }
  return intern({wrapper, Node::Wrapper{regular}, {.print = node.print}});
}

Expr Pool::token(std::shared_ptr<const TokenClass> token_class) {
  Fingerprint print = seal(Fingerprint().with(token_class->label), Kind::Token);
  if (Expr known = find(print)) {
    return known;
  }
  charge(token_class->ids.memory_bytes());
  return add({Node::Token{token_classes.add(std::move(token_class))},
              {.print = print, .shortest = 1, .regular = false, .first_token = true}});
}

Expr Pool::rule() {
  auto number = static_cast<uint32_t>(rules_.size());
  rules_.push_back(kUndefined);
  Fingerprint print = seal(Fingerprint().with(number), Kind::Call);
  return add({Node::Call{number}, {.print = print, .regular = false, .pending = true}});
}

void Pool::define(Expr call, Expr body) {
  if (nodes_[call].kind() != Kind::Call || rules_[nodes_[call].call().rule] != kUndefined) {
    throw std::invalid_argument("only a rule that has no body yet can be defined");
  }
  rules_[nodes_[call].call().rule] = body;
}

std::vector<Expr> Pool::children(Expr expr) const {
  const Node& node = nodes_[expr];
  switch (node.kind()) {
    case Kind::Concat:
      return {node.concat().left, node.concat().right};
    case Kind::Alt: {
      auto first = options_.begin() + node.alt().offset;
      return {first, first + node.alt().count};
    }
    case Kind::Repeat:
      return {node.repeat().item};
    case Kind::Call:
      if (body(node.call()) == kUndefined) {
        throw std::invalid_argument("a rule is used before it is defined");
      }
      return {body(node.call())};
    case Kind::Lexeme:
    case Kind::Character:
      return {node.wrapper().inside};
    case Kind::Except:
      return {node.except().whole, node.except().removed};
    case Kind::Members:
      return member_states[node.members().state].spec->parts();
    case Kind::OpenKey:
      return {node.open_key().rest, node.open_key().text};
    case Kind::Items:
      return item_states[node.items().state].spec->parts();
    case Kind::OpenItem:
      return {node.open_item().rest, node.open_item().text};
    case Kind::Parse:
      return parsers[node.parse().parser].lexemes;
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Token:
    case Kind::Words:
    case Kind::Dfa:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::Unknown:
      return {};
  }
  UNREACHABLE();
}

}  // namespace grammarkit
