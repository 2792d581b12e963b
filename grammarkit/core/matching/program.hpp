// A compiled grammar, which hands its readers an arena.
#pragma once

#include "masks/arena.hpp"

namespace grammarkit {

class Program {
 public:
  // `index` may be null, for a program that only reads bytes.
  Program(const Pool& pool, Expr root, const Limits& limits, std::shared_ptr<TokenIndex> index,
          std::vector<TokenId> barred_first);

  // The arena for a new reader. Once it has grown large it is left to those that use it, and goes with them.
  std::shared_ptr<Arena> arena();
  TokenIndex* index() const { return index_.get(); }
  // Tokens that may not start the output. Each has a twin with the same bytes that may.
  const std::vector<TokenId>& barred_first() const { return barred_first_; }
  size_t memory_bytes();

 private:
  Pool frozen_;
  Expr root_;
  std::shared_ptr<TokenIndex> index_;
  std::vector<TokenId> barred_first_;
  TaskMutex mutex_;  // guards `arena_`, the pointer
  std::shared_ptr<Arena> arena_;
};

}  // namespace grammarkit
