// What many grammars start from, such as JSON's strings, numbers and "any value", is worked out only once.
#include <atomic>
#include <stdexcept>

#include "expressions/derive.hpp"

namespace grammarkit {
namespace {

// Derives the states that the usual texts of these lexemes pass through.
void derive_ahead(Pool& pool, std::vector<Expr> states) {
  constexpr size_t kBytesAhead = 10;
  for (size_t depth = 0; depth < kBytesAhead; ++depth) {
    std::vector<Expr> reached;
    for (Expr state : states) {
      for_each_branch(pool, state, [&](const ByteSet& bytes, Expr next) {
        bytes.for_each([&](uint8_t byte) { pool.remember(state, derivative_topic(byte), next); });
        reached.push_back(next);
      });
    }
    sort_distinct(reached);
    states = std::move(reached);
  }
}

}  // namespace

void Pool::make_common() {
  static std::atomic<uint64_t> made = 0;
  if (common_) {
    throw std::invalid_argument("the pool has a common part already");
  }
  std::vector<Expr> lexemes;
  for (Expr expr = 0; expr < size(); ++expr) {
    resolve(expr);  // A settled node never changes, so threads can share it.
    if (nodes_[expr].kind() == Kind::Lexeme) {
      lexemes.push_back(expr);
    }
  }
  size_t before = counted_nodes();
  derive_ahead(*this, std::move(lexemes));
  uncounted_nodes_ = counted_nodes() - before;
  common_ = std::make_shared<Common>(
      Common{std::exchange(table_, {}), std::exchange(memo_, {}), Fingerprint().with(++made)});
  common_size_ = size();
  nodes_.share();
}

}  // namespace grammarkit
