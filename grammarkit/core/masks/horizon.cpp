#include "masks/horizon.hpp"

#include "expressions/derive.hpp"
#include "expressions/except.hpp"
#include "expressions/words.hpp"

namespace grammarkit {
namespace {

Expr clamp_state(Pool& pool, Expr expr, uint64_t horizon, Clamp clamp) {
  const auto& [number, state, low, high] = pool[expr].dfa();
  const Dfa& dfa = pool.dfas[number];
  // After any token, the nearest end is at most `low + overshoot` units away, and `high - horizon` are left.
  // Short of that, the upper bound could rule out a state that is alive without it.
  if (high - low <= horizon + dfa.overshoot) {
    return expr;
  }
  // A lower bound rules out the states whose texts are all too short. An endless DFA has none.
  bool clamps_low = clamp == Clamp::Both && dfa.is_endless;
  return dfa_state(pool, number, state, clamps_low ? std::min(low, horizon + 1) : low, kUnbounded);
}

Expr clamp_node(Pool& pool, Expr expr, uint64_t horizon, Clamp clamp) {
  auto clamped = [&](Expr child) { return clamp_counters(pool, child, horizon, clamp); };
  const Node& node = pool[expr];
  switch (node.kind()) {
    case Kind::Concat:
      return pool.concat(clamped(node.concat().left), clamped(node.concat().right));
    case Kind::Alt: {
      std::vector<Expr> options = pool.children(expr);
      std::ranges::transform(options, options.begin(), clamped);
      return pool.alt(options);
    }
    case Kind::Repeat: {
      const auto& [item, low, high] = node.repeat();
      return pool.repeat(clamped(item), clamp == Clamp::Both ? std::min(low, horizon + 1) : low,
                         high > horizon ? kUnbounded : high);
    }
    case Kind::Lexeme:
    case Kind::Character:
      return pool.wrap(node.kind(), clamped(node.wrapper().inside));
    case Kind::Dfa:
      return clamp_state(pool, expr, horizon, clamp);
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Call:
    case Kind::Token:
    case Kind::Words:
    case Kind::Except:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::Members:
    case Kind::OpenKey:
    case Kind::Items:
    case Kind::OpenItem:
    case Kind::Parse:
    case Kind::Unknown:
      return expr;  // never `counted`, or never in a lexeme
  }
  UNREACHABLE();
}

// As `within_reach`, but nothing if there is no such counter in the sequence.
std::optional<Expr> up_to_distant_counter(Pool& pool, Expr expr, uint64_t horizon) {
  const Node& node = pool[expr];
  if (!node.counted || node.shortest <= horizon + 1) {
    return std::nullopt;
  }
  Descent descent(pool.meter);
  if (node.kind() == Kind::Concat) {
    const auto& [left, right] = node.concat();
    if (std::optional<Expr> head = up_to_distant_counter(pool, left, horizon)) {
      return head;
    }
    std::optional<Expr> tail = up_to_distant_counter(pool, right, horizon);
    return tail ? std::optional(pool.concat(left, *tail)) : std::nullopt;
  }
  if (node.kind() == Kind::Repeat && node.repeat().low > horizon) {
    return pool.repeat(node.repeat().item, horizon + 1, kUnbounded);
  }
  if (node.kind() == Kind::Dfa && node.dfa().low > horizon) {
    return clamp_state(pool, expr, horizon, Clamp::Both);
  }
  return node.kind() == Kind::Lexeme ? up_to_distant_counter(pool, node.wrapper().inside, horizon)
                                     : std::nullopt;
}

bool is_spelled(const MaskInputs& inputs, std::string_view text, Frontier frontier) {
  // A word and its closing quote seldom meet in any token, which settles most keys at once.
  if (text.size() >= 2 && !inputs.index.has_pair(text[text.size() - 2], text.back())) {
    return false;
  }
  for (char byte : text) {
    std::optional<Followed> followed = inputs.cache.follow(frontier, static_cast<uint8_t>(byte));
    if (!followed) {
      return false;
    }
    frontier = followed->rest;
  }
  return true;
}

// The texts of `finite` that the frontier spells to their end, built the same way whatever else is in the
// set.
Expr spelled_texts(const MaskInputs& inputs, Expr finite, Frontier frontier, const std::string& prefix) {
  Pool& pool = inputs.pool;
  Descent descent(pool.meter);
  const Node& node = pool[finite];
  Expr spelled = node.nullable && !prefix.empty() ? pool.byte_chain(prefix) : kNothing;
  switch (node.kind()) {
    case Kind::Words: {
      const Node::Words& range = node.words();
      for (uint64_t index = range.low; index < range.high; ++index) {
        std::string_view rest = pool.word_lists[range.list].items[index].text.substr(range.depth);
        if (is_spelled(inputs, rest, frontier)) {
          spelled = pool.alt(spelled, pool.byte_chain(prefix + std::string(rest)));
        }
      }
      break;
    }
    case Kind::Alt:
      for (uint32_t index = 0; index < node.alt().count; ++index) {
        spelled = pool.alt(spelled, spelled_texts(inputs, pool.option(node.alt(), index), frontier, prefix));
      }
      break;
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Concat:
    case Kind::Repeat:
    case Kind::Call:
    case Kind::Token:
    case Kind::Lexeme:
    case Kind::Character:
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
      node.first.for_each([&](uint8_t byte) {
        if (std::optional<Followed> followed = inputs.cache.follow(frontier, byte)) {
          std::string longer = prefix + static_cast<char>(byte);
          spelled =
              pool.alt(spelled, spelled_texts(inputs, derive(pool, finite, byte), followed->rest, longer));
        }
      });
  }
  return spelled;
}

}  // namespace

Expr clamp_counters(Pool& pool, Expr lexeme, uint64_t horizon, Clamp clamp) {
  if (!pool[lexeme].counted) {
    return lexeme;
  }
  Topic<Expr> topic = clamp_topic(clamp == Clamp::Both, horizon == LongTokens::kMostBytesOfOthers);
  if (std::optional<Expr> known = pool.recall(lexeme, topic)) {
    return *known;
  }
  Descent descent(pool.meter);
  return pool.remember(lexeme, topic, clamp_node(pool, lexeme, horizon, clamp));
}

Length hidden_by_clamping(Pool& pool, Expr lexeme, uint64_t horizon) {
  const Node& node = pool[lexeme];
  if (clamp_counters(pool, lexeme, horizon, Clamp::Both) ==
      clamp_counters(pool, lexeme, horizon, Clamp::Upper)) {
    return 0;
  }
  Descent descent(pool.meter);
  switch (node.kind()) {
    case Kind::Dfa: {
      const Dfa& dfa = pool.dfas[node.dfa().number];
      return times(dfa.unit->states[0].longest, node.dfa().low + dfa.overshoot);
    }
    case Kind::Repeat: {
      const Node::Repeat& repeat = node.repeat();
      return plus(times(hidden_by_clamping(pool, repeat.item, horizon), repeat.low + 1),
                  repeat.low > horizon ? node.shortest : 0);
    }
    case Kind::Concat:
    case Kind::Alt:
    case Kind::Lexeme:
    case Kind::Character: {
      Length hidden = 0;
      for (Expr child : pool.children(lexeme)) {
        hidden = plus(hidden, hidden_by_clamping(pool, child, horizon));
      }
      return hidden;
    }
    case Kind::Nothing:
    case Kind::Empty:
    case Kind::Bytes:
    case Kind::Call:
    case Kind::Token:
    case Kind::Words:
    case Kind::Except:
    case Kind::Multiples:
    case Kind::Stretches:
    case Kind::Members:
    case Kind::OpenKey:
    case Kind::Items:
    case Kind::OpenItem:
    case Kind::Parse:
    case Kind::Unknown:
      return 0;  // clamping leaves these as they are
  }
  UNREACHABLE();
}

Expr within_reach(Pool& pool, Expr lexeme, uint64_t horizon) {
  return up_to_distant_counter(pool, lexeme, horizon).value_or(lexeme);
}

bool has_sparse_exclusions(const Pool& pool, Expr lexeme) {
  return pool[lexeme].kind() == Kind::Except && pool[pool[lexeme].except().whole].growth != Growth::Unsure;
}

Expr drop_distant_exclusions(const MaskInputs& inputs, Expr lexeme, Frontier frontier) {
  const auto& [whole, removed] = inputs.pool[lexeme].except();
  return except(inputs.pool, whole, spelled_texts(inputs, removed, frontier, ""));
}

}  // namespace grammarkit
