#include "expressions/shortest.hpp"

#include <queue>

#include "expressions/derive.hpp"
#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/open_key.hpp"
#include "expressions/parse.hpp"

namespace grammarkit {
namespace {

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
  INVARIANT(least != kEndless);
  INVARIANT(!pool[expr].regular || least < pool[expr].shortest || pool[expr].shortest == kEndless - 1);
  return best;
}

// Goes down to the part that has the shortest text. Searching the whole would derive every wrong byte of a
// key in every object that could hold it.
uint8_t find_next_byte(Pool& pool, Expr expr) {
  const Node& node = pool[expr];
  if (node.regular) {
    return search_next_byte(pool, expr);
  }
  switch (node.kind()) {
    case Kind::Concat: {
      const auto& [left, right] = node.concat();
      return next_byte(pool, pool[left].nullable ? right : left);
    }
    case Kind::Repeat:
      return next_byte(pool, node.repeat().item);
    case Kind::Call:
      return next_byte(pool, pool.body(node.call()));
    case Kind::OpenKey:
      return next_byte(pool, node.open_key().rest);
    case Kind::Members:
      return next_byte(pool, next_entry(pool, expr));
    case Kind::Items:
    case Kind::OpenItem:
      return next_byte(pool, finishing_text(pool, node));
    case Kind::Parse:
      return next_byte(pool, shortest_step(pool, node));
    case Kind::Alt: {
      ByteSet bytes;
      for (Expr option : pool.children(expr)) {
        if (pool[option].shortest == node.shortest) {
          bytes.add(next_byte(pool, option));
        }
      }
      return preferred_byte(bytes);
    }
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Token:
    case Kind::Lexeme:
    case Kind::Character:
    case Kind::Words:
    case Kind::Dfa:
    case Kind::Except:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::Unknown:
      return search_next_byte(pool, expr);
  }
  UNREACHABLE();
}

// The option of a choice that has its shortest text. The order of options is an accident of what was derived
// first, so a tie is left to go by the bytes, and gives `kNothing`, unless whole tokens leave no other way.
Expr shortest_option(Pool& pool, const Node& node) {
  if (node.regular) {
    return kNothing;
  }
  pool.meter.spend(node.alt().count);
  Expr best = kNothing;
  for (uint32_t index = 0; index < node.alt().count; ++index) {
    Expr option = pool.option(node.alt(), index);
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

void append_bytes(std::string_view bytes, Text& text) {
  for (char byte : bytes) {
    text.push_back(static_cast<uint8_t>(byte));
  }
}

bool take_shortest_key(Pool& pool, const Node& node, Text& text, std::vector<Expr>& todo) {
  const auto& [number, depth, low, high] = node.words();
  const WordList& list = pool.word_lists[number];
  pool.meter.spend((high - low) / 8);
  auto best = std::ranges::find(std::span(list.items).subspan(low, high - low), node.shortest,
                                [depth = depth](const WordList::Item& item) {
                                  return plus(saturate(item.text.size() - depth), item.after);
                                });
  append_bytes(best->text.substr(depth), text);
  todo.push_back(after_word(pool, list, *best));
  return true;
}

// Returns false, having appended nothing, unless the node is a list that owes entries.
bool append_owed(Pool& pool, const Node& node, size_t most, Text& text) {
  if (node.kind() != Kind::Members) {
    return false;
  }
  Descent descent(pool.meter);
  const MemberState& state = pool.member_states[node.members().state];
  std::vector<MadeUpEntry> entries = write_out(pool, state, owed_by(pool, state));
  for (size_t index = 0; index < entries.size() && text.size() <= most; ++index) {
    append_shortest(pool, index == 0 ? kEmpty : state.spec->separator, most, text);
    append_bytes(entries[index].key, text);
    append_shortest(pool, entries[index].tail, most, text);
  }
  return !entries.empty();
}

// One step towards a shortest text: appends it, or pushes the parts that make it up, last first. Returns
// false, having done neither, if the text has to be derived byte by byte.
bool take_apart(Pool& pool, const Node& node, Text& text, std::vector<Expr>& todo) {
  switch (node.kind()) {
    case Kind::Concat:
      todo.insert(todo.end(), {node.concat().right, node.concat().left});
      return true;
    case Kind::Alt: {
      Expr option = shortest_option(pool, node);
      if (option != kNothing) {
        todo.push_back(option);
      }
      return option != kNothing;
    }
    case Kind::Repeat: {
      const Node::Repeat& repeat = node.repeat();
      todo.insert(todo.end(), {pool.repeat(repeat.item, repeat.low - 1, repeat.low - 1), repeat.item});
      return true;
    }
    case Kind::Call:
      todo.push_back(pool.body(node.call()));
      return true;
    case Kind::Token:
      text.push_back(first_token_of(pool.token_classes[node.token().token_class]));
      return true;
    case Kind::Lexeme:
      todo.push_back(node.wrapper().inside);
      return true;
    case Kind::Items:
    case Kind::OpenItem:
      todo.push_back(finishing_text(pool, node));
      return true;
    case Kind::OpenKey:
      todo.insert(todo.end(), {after_shortest_key(pool, node), node.open_key().rest});
      return true;
    case Kind::Parse:
      todo.push_back(shortest_step(pool, node));
      return true;
    case Kind::Words:
      return !node.regular && take_shortest_key(pool, node, text, todo);
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Character:
    case Kind::Dfa:
    case Kind::Except:
    case Kind::Multiples:
    case Kind::Members:
    case Kind::Stretches:
    case Kind::Unknown:
      return false;
  }
  UNREACHABLE();
}

}  // namespace

uint8_t preferred_byte(const ByteSet& bytes) {
  constexpr ByteSet kPrintable = ByteSet::range(' ', '~');
  return bytes.meets(kPrintable) ? (bytes & kPrintable).least() : bytes.least();
}

uint8_t next_byte(Pool& pool, Expr expr) {
  if (std::optional<uint8_t> known = pool.recall(expr, kNextByteTopic)) {
    return *known;
  }
  Descent descent(pool.meter);
  return pool.remember(expr, kNextByteTopic, find_next_byte(pool, expr));
}

void unfold(Pool& pool, Expr expr, Text& text, std::vector<Expr>& parts) {
  if (!take_apart(pool, pool[expr], text, parts)) {
    uint8_t byte = next_byte(pool, expr);
    text.push_back(byte);
    parts.push_back(derive(pool, expr, byte));
  }
}

bool append_shortest(Pool& pool, Expr expr, size_t most, Text& text) {
  std::vector<Expr> todo{expr};
  while (!todo.empty() && text.size() <= most) {
    pool.meter.spend(1);
    Expr current = todo.back();
    todo.pop_back();
    if (!pool[current].nullable && !append_owed(pool, pool[current], most, text)) {
      unfold(pool, current, text, todo);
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

Length length_of_shortest(Pool& pool, Expr regular, uint64_t count) {
  pool.meter.spend(count >= kMostRanked ? count : 0);
  Topic<Length> topic = ranked_length_topic(static_cast<uint32_t>(std::min<uint64_t>(count, kMostRanked)));
  if (std::optional<Length> known = pool.recall(regular, topic)) {
    return *known;
  }
  std::vector<std::string> texts = shortest_texts(pool, regular, count);
  if (texts.size() < count) {
    return pool.remember(regular, topic, kEndless);
  }
  return pool.remember(regular, topic, saturate(std::ranges::max(texts, {}, &std::string::size).size()));
}

}  // namespace grammarkit
