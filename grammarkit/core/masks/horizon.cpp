#include "masks/horizon.hpp"

#include "expressions/words.hpp"

namespace grammarkit {
namespace {

Expr clamp_state(Pool& pool, Expr expr, uint64_t horizon, Clamp clamp) {
  const Node& node = pool[expr];
  const Dfa& dfa = pool.dfas[node.left];
  // Short of this distance, the bound could rule out a state that is alive without it.
  if (node.high - node.low <= horizon + dfa.overshoot) {
    return expr;
  }
  uint64_t low = clamp == Clamp::Both && dfa.is_endless ? std::min(node.low, horizon + 1) : node.low;
  return dfa_state(pool, node.left, node.right, low, kUnbounded);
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
  if (node.kind == Kind::Words) {
    for (uint64_t index = node.low; index < node.high; ++index) {
      std::string_view rest = pool.word_lists[node.left].items[index].text.substr(node.right);
      if (is_spelled(inputs, rest, frontier)) {
        spelled = pool.alt(spelled, pool.byte_chain(prefix + std::string(rest)));
      }
    }
  } else if (node.kind == Kind::Alt) {
    for (uint32_t index = 0; index < node.right; ++index) {
      spelled = pool.alt(spelled, spelled_texts(inputs, pool.option(node, index), frontier, prefix));
    }
  } else {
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
  const Node& node = pool[lexeme];
  if (!node.counted) {
    return lexeme;
  }
  uint32_t topic = clamp == Clamp::Both ? kClampBothTopic : kClampUpperTopic;
  if (const Expr* known = pool.recall(lexeme, topic)) {
    return *known;
  }
  Descent descent(pool.meter);
  auto clamped = [&](Expr child) { return clamp_counters(pool, child, horizon, clamp); };
  Expr result = kNothing;
  if (node.kind == Kind::Concat) {
    result = pool.concat(clamped(node.left), clamped(node.right));
  } else if (node.kind == Kind::Alt) {
    std::vector<Expr> options = pool.children(lexeme);
    std::ranges::transform(options, options.begin(), clamped);
    result = pool.alt(options);
  } else if (node.kind == Kind::Repeat) {
    uint64_t low = clamp == Clamp::Both ? std::min(node.low, horizon + 1) : node.low;
    result = pool.repeat(clamped(node.left), low, node.high > horizon ? kUnbounded : node.high);
  } else if (node.kind == Kind::Dfa) {
    result = clamp_state(pool, lexeme, horizon, clamp);
  } else {
    result = pool.wrap(node.kind, clamped(node.left));
  }
  return pool.remember(lexeme, topic, result);
}

Length hidden_by_clamping(Pool& pool, Expr lexeme, uint64_t horizon) {
  const Node& node = pool[lexeme];
  if (clamp_counters(pool, lexeme, horizon, Clamp::Both) ==
      clamp_counters(pool, lexeme, horizon, Clamp::Upper)) {
    return 0;
  }
  Descent descent(pool.meter);
  if (node.kind == Kind::Dfa) {
    const Dfa& dfa = pool.dfas[node.left];
    return times(dfa.unit->states[0].longest, node.low + dfa.overshoot);
  }
  Length hidden = 0;
  for (Expr child : pool.children(lexeme)) {
    hidden = plus(hidden, hidden_by_clamping(pool, child, horizon));
  }
  if (node.kind == Kind::Repeat) {
    return plus(times(hidden, node.low + 1), node.low > horizon ? node.shortest : 0);
  }
  return hidden;
}

bool has_sparse_exclusions(const Pool& pool, Expr lexeme) {
  return pool[lexeme].kind == Kind::Except && pool[pool[lexeme].left].growth != Growth::Unsure;
}

Expr drop_distant_exclusions(const MaskInputs& inputs, Expr lexeme, Frontier frontier) {
  const Node& node = inputs.pool[lexeme];
  return except(inputs.pool, node.left, spelled_texts(inputs, node.right, frontier, ""));
}

void collect_prefixes(const MaskInputs& inputs, Expr finite, Frontier frontier, std::vector<TokenId>& ids) {
  Descent descent(inputs.pool.meter);
  inputs.pool[finite].first.for_each([&](uint8_t byte) {
    if (std::optional<Followed> followed = inputs.cache.follow(frontier, byte)) {
      ids.insert(ids.end(), followed->ended.begin(), followed->ended.end());
      collect_prefixes(inputs, derive(inputs.pool, finite, byte), followed->rest, ids);
    }
  });
}

}  // namespace grammarkit
