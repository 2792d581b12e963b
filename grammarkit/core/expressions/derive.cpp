#include "expressions/derive.hpp"

#include <queue>

#include "expressions/dfa.hpp"
#include "expressions/members.hpp"
#include "expressions/multiples.hpp"
#include "expressions/words.hpp"

namespace grammarkit {
namespace {

// `concat`, spread over the options of `head` where counters are involved, so that `alt` can compare them.
Expr follow_with(Pool& pool, Expr head, Expr tail) {
  const Node& left = pool[head];
  const Node& right = pool[tail];
  if (left.kind != Kind::Alt || !left.regular || !right.regular || !(left.counted || right.counted)) {
    return pool.concat(head, tail);
  }
  pool.meter.spend(left.right);
  std::vector<Expr> terms = pool.children(head);
  for (Expr& term : terms) {
    term = pool.concat(term, tail);
  }
  return pool.alt(terms);
}

Expr derive_alt(Pool& pool, const Node& node, Symbol symbol) {
  pool.meter.spend(node.right);
  Expr only = kNothing;
  std::vector<Expr> further;  // stays unallocated when one option fits
  for (uint32_t index = 0; index < node.right; ++index) {
    Expr next = derive(pool, pool.option(node, index), symbol);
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
  return pool.alt(further);
}

Expr derive_node(Pool& pool, Expr expr, Symbol symbol) {
  const Node& node = pool[expr];
  auto byte = static_cast<uint8_t>(symbol);  // the kinds that use it never start with a token
  switch (node.kind) {
    case Kind::Concat: {
      Expr within = follow_with(pool, derive(pool, node.left, symbol), node.right);
      return pool[node.left].nullable ? pool.alt(within, derive(pool, node.right, symbol)) : within;
    }
    case Kind::Alt:
      return derive_alt(pool, node, symbol);
    case Kind::Repeat:
      return follow_with(pool, derive(pool, node.left, symbol),
                         pool.repeat(node.left, count_down(node.low), count_down(node.high)));
    case Kind::Call:
    case Kind::Character:
      return derive(pool, pool.inside(node), symbol);
    case Kind::Lexeme:
      return pool.wrap(Kind::Lexeme, derive(pool, node.left, symbol));
    case Kind::Token:
      return pool.token_classes[node.left].ids.view().has(symbol - kFirstToken) ? kEmpty : kNothing;
    case Kind::Words:
      return derive_words(pool, node, byte);
    case Kind::Dfa:
      return derive_dfa(pool, node, byte);
    case Kind::Except:
      return except(pool, derive(pool, node.left, symbol), derive(pool, node.right, symbol));
    case Kind::Multiples:
      return derive_multiples(pool, node, byte);
    case Kind::Members:
      return derive(pool, next_entry(pool, expr), symbol);
    case Kind::OpenKey:
      return derive_open_key(pool, node, byte);
    default:
      return kNothing;
  }
}

// Remembered, since each count of a repeated character asks for the classes of that same character.
ByteSet byte_class_of_alt(Pool& pool, Expr expr, uint8_t byte) {
  if (const Expr* known = pool.recall(expr, kByteClassTopics + byte)) {
    return pool[*known].first;
  }
  const Node& node = pool[expr];
  pool.meter.spend(node.right);
  ByteSet bytes = node.first;
  for (uint32_t index = 0; index < node.right; ++index) {
    bytes &= byte_class(pool, pool.option(node, index), byte);
  }
  pool.remember(expr, kByteClassTopics + byte, pool.byte_set(bytes));
  return bytes;
}

// Tries the bytes in order of preference, until one brings the end nearer. Failing that, takes the nearest.
uint8_t search_next_byte(Pool& pool, Expr expr) {
  uint8_t best = 0;
  Length least = kEndless;
  for (ByteSet candidates = pool[expr].first; !candidates.empty() && least >= pool[expr].shortest;) {
    uint8_t byte = preferred_byte(candidates);
    candidates &= ~byte_class(pool, expr, byte);
    if (Length distance = pool[derive(pool, expr, byte)].shortest; distance < least) {
      least = distance;
      best = byte;
    }
  }
  return best;
}

// Goes down to the part that has the shortest text. Searching the whole would derive every wrong byte of a
// key in every object that could hold it.
uint8_t find_next_byte(Pool& pool, Expr expr) {
  const Node& node = pool[expr];
  switch (node.regular ? Kind::Bytes : node.kind) {
    case Kind::Concat:
      return next_byte(pool, pool[node.left].nullable ? node.right : node.left);
    case Kind::Repeat:
    case Kind::Call:
    case Kind::OpenKey:
      return next_byte(pool, pool.inside(node));
    case Kind::Members:
      return next_byte(pool, next_entry(pool, expr));
    case Kind::Alt: {
      ByteSet bytes;
      for (Expr option : pool.children(expr)) {
        if (pool[option].shortest == node.shortest) {
          bytes.add(next_byte(pool, option));
        }
      }
      return preferred_byte(bytes);
    }
    default:
      return search_next_byte(pool, expr);
  }
}

// The option of a choice that has its shortest text. The order of options is an accident of what was derived
// first, so a tie is left to go by the bytes, and gives `kNothing`, unless whole tokens leave no other way.
Expr shortest_option(Pool& pool, const Node& node) {
  if (node.kind != Kind::Alt || node.regular) {
    return kNothing;
  }
  pool.meter.spend(node.right);
  Expr best = kNothing;
  for (uint32_t index = 0; index < node.right; ++index) {
    Expr option = pool.option(node, index);
    if (pool[option].shortest != node.shortest) {
      continue;
    }
    if (best != kNothing) {
      return node.first_token ? best : kNothing;
    }
    best = option;
  }
  return best;
}

Symbol first_token_of(const TokenClass& token_class) {
  TokenId least = ~TokenId{0} - kFirstToken;
  token_class.ids.view().for_each([&](TokenId id) { least = std::min(least, id); });
  return kFirstToken + least;
}

}  // namespace

Expr derive_slowly(Pool& pool, Expr expr, Symbol symbol) {
  Descent descent(pool.meter);
  return pool.remember(expr, symbol, derive_node(pool, expr, symbol));
}

bool matches(Pool& pool, Expr regular, std::string_view text) {
  for (char byte : text) {
    regular = derive(pool, regular, static_cast<uint8_t>(byte));
  }
  return pool[regular].nullable;
}

ByteSet byte_class(Pool& pool, Expr expr, uint8_t byte) {
  const Node& node = pool[expr];
  if (!node.first.has(byte)) {
    return ~node.first;
  }
  Descent descent(pool.meter);
  switch (node.kind) {
    case Kind::Bytes:
      return node.first;
    case Kind::Concat:
    case Kind::Except: {
      ByteSet bytes = byte_class(pool, node.left, byte);
      bool reads_right = node.kind == Kind::Except || pool[node.left].nullable;
      return reads_right ? bytes & byte_class(pool, node.right, byte) : bytes;
    }
    case Kind::Alt:
      return byte_class_of_alt(pool, expr, byte);
    case Kind::Repeat:
    case Kind::Call:
    case Kind::Lexeme:
    case Kind::Character:
      return byte_class(pool, pool.inside(node), byte);
    case Kind::Dfa:
      return pool.dfas[node.left].edge(node.right, byte).bytes;
    default:
      return ByteSet::of(byte);
  }
}

uint8_t preferred_byte(const ByteSet& bytes) {
  constexpr ByteSet kPrintable = ByteSet::range(' ', '~');
  return bytes.meets(kPrintable) ? (bytes & kPrintable).least() : bytes.least();
}

uint8_t next_byte(Pool& pool, Expr expr) {
  if (const Expr* known = pool.recall(expr, kNextByteTopic)) {
    return static_cast<uint8_t>(*known);
  }
  Descent descent(pool.meter);
  return static_cast<uint8_t>(pool.remember(expr, kNextByteTopic, find_next_byte(pool, expr)));
}

bool append_shortest(Pool& pool, Expr expr, size_t most, Text& text) {
  std::vector<Expr> todo{expr};
  while (!todo.empty() && text.size() <= most) {
    pool.meter.spend(1);
    Expr current = todo.back();
    todo.pop_back();
    const Node& node = pool[current];
    if (node.nullable) {
      continue;
    }
    if (node.kind == Kind::Concat) {
      todo.insert(todo.end(), {node.right, node.left});
    } else if (node.kind == Kind::Repeat) {
      todo.insert(todo.end(), {pool.repeat(node.left, node.low - 1, node.low - 1), node.left});
    } else if (node.kind == Kind::Call || node.kind == Kind::Lexeme) {
      todo.push_back(pool.inside(node));
    } else if (node.kind == Kind::Token) {
      text.push_back(first_token_of(pool.token_classes[node.left]));
    } else if (Expr option = shortest_option(pool, node)) {
      todo.push_back(option);
    } else if (node.kind != Kind::Members || !append_required(pool, node, most, text)) {
      uint8_t byte = next_byte(pool, current);
      text.push_back(byte);
      todo.push_back(derive(pool, current, byte));
    }
  }
  return text.size() <= most;
}

std::vector<std::string> shortest_texts(Pool& pool, Expr regular, uint64_t count) {
  struct Prefix {
    Length total;  // of the shortest text that starts so
    std::string text;
    Expr rest;
    bool operator<(const Prefix& other) const {
      return std::tie(other.total, other.text) < std::tie(total, text);
    }
  };
  std::vector<std::string> texts;
  std::priority_queue<Prefix> queue;
  queue.push({0, "", regular});
  while (!queue.empty() && texts.size() < count) {
    Prefix prefix = queue.top();
    queue.pop();
    if (pool[prefix.rest].nullable) {
      texts.push_back(prefix.text);
    }
    for_each_branch(pool, prefix.rest, [&](const ByteSet& bytes, Expr next) {
      Length total = plus(saturate(prefix.text.size() + 1), pool[next].shortest);
      uint64_t wanted = count - texts.size();  // each byte of the class leads to a text of its own
      bytes.for_each([&](uint8_t byte) {
        if (wanted > 0) {
          --wanted;
          pool.meter.spend(4 + prefix.text.size() / 16);
          queue.push({total, prefix.text + static_cast<char>(byte), next});
        }
      });
    });
  }
  return texts;
}

}  // namespace grammarkit
