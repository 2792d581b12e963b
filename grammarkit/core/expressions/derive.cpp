#include "expressions/derive.hpp"

#include "expressions/dfa.hpp"
#include "expressions/except.hpp"
#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/multiples.hpp"
#include "expressions/open_key.hpp"
#include "expressions/parse.hpp"
#include "expressions/stretches.hpp"
#include "expressions/validate.hpp"
#include "expressions/words.hpp"

namespace grammarkit {
namespace {

// `concat`, spread over the options of `head` where counters are involved, so that `alt` can compare them.
Expr follow_with(Pool& pool, Expr head, Expr tail) {
  const Node& left = pool[head];
  const Node& right = pool[tail];
  if (left.kind() != Kind::Alt || !left.regular || !right.regular || !(left.counted || right.counted)) {
    return pool.concat(head, tail);
  }
  pool.meter.spend(left.alt().count);
  std::vector<Expr> terms = pool.children(head);
  for (Expr& term : terms) {
    term = pool.concat(term, tail);
  }
  return pool.alt(terms);
}

// The first part of a sequence, however that is nested.
Expr head_of(const Pool& pool, Expr expr) {
  while (pool[expr].kind() == Kind::Concat) {
    expr = pool[expr].concat().left;
  }
  return expr;
}

Expr without_head(Pool& pool, Expr expr) {
  const Node& node = pool[expr];
  Descent descent(pool.meter);
  return node.kind() == Kind::Concat
             ? pool.concat(without_head(pool, node.concat().left), node.concat().right)
             : kEmpty;
}

// `alt`, but many options that start with one lexeme, as objects do with their white space, share it. Each
// state of the lexeme would otherwise have a choice of its own, as wide as this one.
Expr alt_sharing_lexeme(Pool& pool, std::vector<Expr>& options) {
  constexpr size_t kManyOptions = 16;
  Expr head = options.size() < kManyOptions ? kNothing : head_of(pool, options[0]);
  if (pool[head].kind() != Kind::Lexeme ||
      !std::ranges::all_of(options, [&](Expr option) { return head_of(pool, option) == head; })) {
    return pool.alt(options);
  }
  for (Expr& option : options) {
    option = without_head(pool, option);
  }
  return pool.concat(head, pool.alt(options));
}

Expr derive_alt(Pool& pool, Node::Alt alt, Symbol symbol) {
  pool.meter.spend(alt.count);
  Expr only = kNothing;
  std::vector<Expr> further;  // stays unallocated when one option fits
  for (uint32_t index = 0; index < alt.count; ++index) {
    Expr next = derive(pool, pool.option(alt, index), symbol);
    if (only == kNothing) {
      only = next;
    } else if (next != kNothing) {
      further.push_back(next);
    }
  }
  if (further.empty()) {
    return only;
  }
  further.push_back(only);
  return alt_sharing_lexeme(pool, further);
}

Expr derive_node(Pool& pool, Expr expr, Symbol symbol) {
  const Node& node = pool[expr];
  auto byte = static_cast<uint8_t>(symbol);  // the kinds that use it never start with a token
  switch (node.kind()) {
    case Kind::Bytes:
      return kEmpty;
    case Kind::Concat: {
      const auto& [left, right] = node.concat();
      Expr within = follow_with(pool, derive(pool, left, symbol), right);
      return pool[left].nullable ? pool.alt(within, derive(pool, right, symbol)) : within;
    }
    case Kind::Alt:
      return derive_alt(pool, node.alt(), symbol);
    case Kind::Repeat: {
      const auto& [item, low, high] = node.repeat();
      return follow_with(pool, derive(pool, item, symbol),
                         pool.repeat(item, count_down(low), count_down(high)));
    }
    case Kind::Call:
      return derive(pool, pool.body(node.call()), symbol);
    case Kind::Token:
      return pool.token_classes[node.token().token_class].ids.view().has(symbol - kFirstToken) ? kEmpty
                                                                                               : kNothing;
    case Kind::Lexeme:
      return pool.wrap(Kind::Lexeme, derive(pool, node.wrapper().inside, symbol));
    case Kind::Character:
      return derive(pool, node.wrapper().inside, symbol);
    case Kind::Words:
      return derive_words(pool, node.words(), byte);
    case Kind::Dfa:
      return derive_dfa(pool, node.dfa(), byte);
    case Kind::Except:
      return except(pool, derive(pool, node.except().whole, symbol),
                    derive(pool, node.except().removed, symbol));
    case Kind::Multiples:
      return derive_multiples(pool, node.multiples(), byte);
    case Kind::Stretches:
      return derive_stretches(pool, node.stretches(), byte);
    case Kind::Members:
      return derive(pool, next_entry(pool, expr), symbol);
    case Kind::OpenKey:
      return derive_open_key(pool, node, byte);
    case Kind::Items:
      return derive(pool, next_item(pool, expr), symbol);
    case Kind::OpenItem:
      return derive_open_item(pool, expr, byte);
    case Kind::Parse:
      return derive_parse(pool, node.parse(), byte);
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Unknown:
      return kNothing;
  }
  UNREACHABLE();
}

// Remembered, since each count of a repeated character asks for the classes of that same character.
ByteSet byte_class_of_alt(Pool& pool, Expr expr, uint8_t byte) {
  if (std::optional<Expr> known = pool.recall(expr, byte_class_topic(byte))) {
    return pool[*known].first;
  }
  const Node& node = pool[expr];
  pool.meter.spend(node.alt().count);
  ByteSet bytes = node.first;
  for (uint32_t index = 0; index < node.alt().count; ++index) {
    bytes &= byte_class(pool, pool.option(node.alt(), index), byte);
  }
  pool.remember(expr, byte_class_topic(byte), pool.byte_set(bytes));
  return bytes;
}

}  // namespace

Expr derive_slowly(Pool& pool, Expr expr, Symbol symbol) {
  Descent descent(pool.meter);
  Expr next = derive_node(pool, expr, symbol);
  if (kValidates && next != kNothing) {
    validate_derivative(pool, expr, next);
  }
  return pool.remember(expr, derivative_topic(symbol), next);
}

Expr derive(Pool& pool, Expr expr, std::string_view text) {
  for (char byte : text) {
    expr = derive(pool, expr, static_cast<uint8_t>(byte));
  }
  return expr;
}

ByteSet byte_class(Pool& pool, Expr expr, uint8_t byte) {
  const Node& node = pool[expr];
  if (!node.first.has(byte)) {
    return ~node.first;
  }
  Descent descent(pool.meter);
  switch (node.kind()) {
    case Kind::Bytes:
      return node.first;
    case Kind::Concat: {
      const auto& [left, right] = node.concat();
      ByteSet bytes = byte_class(pool, left, byte);
      return pool[left].nullable ? bytes & byte_class(pool, right, byte) : bytes;
    }
    case Kind::Alt:
      return byte_class_of_alt(pool, expr, byte);
    case Kind::Repeat:
      return byte_class(pool, node.repeat().item, byte);
    case Kind::Call:
      return byte_class(pool, pool.body(node.call()), byte);
    case Kind::Lexeme:
    case Kind::Character:
      return byte_class(pool, node.wrapper().inside, byte);
    case Kind::Dfa:
      return pool.dfas[node.dfa().number].edge(node.dfa().state, byte).bytes;
    case Kind::Except: {
      ByteSet bytes = byte_class(pool, node.except().whole, byte);
      return bytes & byte_class(pool, node.except().removed, byte);
    }
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Token:
    case Kind::Words:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::Members:
    case Kind::OpenKey:
    case Kind::Items:
    case Kind::OpenItem:
    case Kind::Parse:
    case Kind::Unknown:
      return ByteSet::of(byte);
  }
  UNREACHABLE();
}

}  // namespace grammarkit
