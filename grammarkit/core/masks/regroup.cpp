#include "masks/regroup.hpp"

namespace grammarkit {
namespace {

// Enough first bytes to start most words.
bool is_wide(const Node& node) {
  constexpr int kFewestBytes = 26;
  int count = 0;
  for (uint64_t word : node.first.words()) {
    count += std::popcount(word);
  }
  return count >= kFewestBytes;
}

// Sorts the options of a loop's item. Inside a loop, another loop is as good as its item.
void sort_options(Pool& pool, Expr expr, std::vector<Expr>& plain, std::vector<Expr>& others,
                  FlatMap<uint64_t, bool>& seen) {
  const Node& node = pool[expr];
  if (expr == kEmpty || node.is_dead() || !seen.insert(expr, true)) {
    return;
  }
  Descent descent(pool.meter);
  const Node& inside = node.kind() == Kind::Lexeme ? pool[node.wrapper().inside] : node;
  bool is_loop = inside.kind() == Kind::Repeat && inside.repeat().low <= 1;
  if (!is_wide(node)) {
    others.push_back(expr);
  } else if (node.kind() == Kind::Lexeme && (is_loop || !node.counted)) {
    Expr item = is_loop ? inside.repeat().item : node.wrapper().inside;
    pool[item].counted ? others.push_back(expr) : plain.push_back(item);
  } else if (node.kind() == Kind::Bytes || node.kind() == Kind::Character) {
    plain.push_back(expr);
  } else if (is_loop || node.kind() == Kind::Alt || node.kind() == Kind::Call) {
    for (Expr child : pool.children(expr)) {
      sort_options(pool, child, plain, others, seen);
    }
  } else {
    others.push_back(expr);
  }
}

// Of the counters in a row that many words can run through, up to 2.
uint8_t wide_counters(Pool& pool, Expr expr) {
  const Node& node = pool[expr];
  if (!node.counted) {
    return 0;
  }
  if (node.kind() == Kind::Repeat) {
    constexpr uint64_t kLongCount = 10;
    return is_wide(node) && node.repeat().high >= kLongCount && node.repeat().high != kUnbounded;
  }
  if (std::optional<uint8_t> known = pool.recall(expr, kWideCountersTopic)) {
    return *known;
  }
  Descent descent(pool.meter);
  int count = 0;
  for (Expr child : pool.children(expr)) {
    count += wide_counters(pool, child);
  }
  return pool.remember(expr, kWideCountersTopic, static_cast<uint8_t>(std::min(count, 2)));
}

}  // namespace

Runs runs_of(Pool& pool, Expr loop, uint64_t horizon) {
  while (pool[loop].kind() == Kind::Call) {
    loop = pool.body(pool[loop].call());
  }
  const Node& node = pool[loop];
  if (node.kind() != Kind::Repeat || node.repeat().low > 1 || node.repeat().high <= horizon ||
      !is_wide(node)) {
    return {};
  }
  Expr item = node.repeat().item;
  if (!pool.recall(item, kRunTopic)) {
    std::vector<Expr> plain;
    std::vector<Expr> others;
    FlatMap<uint64_t, bool> seen;
    sort_options(pool, item, plain, others, seen);
    pool.remember(item, kBesideRunTopic, plain.empty() ? kNothing : pool.alt(others));
    pool.remember(item, kRunTopic, pool.repeat(pool.alt(plain), 1, kUnbounded));
  }
  Runs runs{*pool.recall(item, kRunTopic), *pool.recall(item, kBesideRunTopic), false};
  const Node& others = pool[runs.others];
  runs.is_ambiguous = !others.regular && !others.first_token && others.first.meets(pool[runs.run].first);
  return runs;
}

Expr loose_texts(Pool& pool, Expr root) {
  if (std::optional<Expr> known = pool.recall(root, kLooseTextsTopic)) {
    return *known;
  }
  std::vector<Expr> stretches;
  FlatMap<uint64_t, bool> seen;
  for (std::vector todo{root}; !todo.empty();) {
    Expr expr = todo.back();
    todo.pop_back();
    if (pool[expr].is_dead() || !seen.insert(expr, true)) {
      continue;
    }
    Expr stretch = kEmpty;
    for (; pool[expr].kind() == Kind::Concat && pool[pool[expr].concat().left].regular;
         expr = pool[expr].concat().right) {
      pool.meter.spend(1);
      stretch = pool.concat(stretch, pool[expr].concat().left);
    }
    const Node& node = pool[expr];
    stretch = node.regular ? pool.concat(stretch, expr) : stretch;
    if (stretch != kEmpty) {
      stretches.push_back(pool[stretch].kind() == Kind::Lexeme ? pool[stretch].wrapper().inside : stretch);
    }
    if (node.regular || node.kind() == Kind::Token) {
      continue;
    }
    if (node.kind() != Kind::Concat && node.kind() != Kind::Alt && node.kind() != Kind::Repeat &&
        node.kind() != Kind::Call) {
      stretches.assign(1, pool.byte_set(~ByteSet()));  // its texts are not those of its children
      break;
    }
    std::ranges::copy(pool.children(expr), std::back_inserter(todo));
  }
  return pool.remember(root, kLooseTextsTopic, pool.repeat(pool.alt(stretches), 1, kUnbounded));
}

bool multiplies_counts(Pool& pool, Expr lexeme) {
  const Node& node = pool[lexeme];
  if (node.kind() == Kind::Alt) {
    return std::ranges::any_of(pool.children(lexeme),
                               [&](Expr option) { return multiplies_counts(pool, option); });
  }
  if (node.kind() != Kind::Concat || wide_counters(pool, lexeme) == 0) {
    return false;
  }
  const auto& [left, right] = node.concat();
  if (pool[left].is_star() && is_wide(pool[left]) && pool[left].first.meets(pool[right].first)) {
    return true;
  }
  // Where a letter may follow a count, most tokens would leave it, at each of their bytes.
  return wide_counters(pool, lexeme) > 1 &&
         (wide_counters(pool, left) == 0 || !pool[right].first.meets(kWordBytes));
}

}  // namespace grammarkit
