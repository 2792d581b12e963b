// A compiled grammar, and the memory in which its states are derived.
#pragma once

#include "masks/walk.hpp"

namespace grammarkit {

// A copy of the grammar's pool that grows as matchers use it. Stacks belong to one arena.
struct Arena {
  Arena(const Pool& frozen, Expr root)
      : pool(frozen), stepper(pool), start(std::make_shared<Stack>(pool, root, nullptr, nullptr)) {
    pool.make_room_for_output();
  }

  // Takes the mutex for one task, with a fresh allowance of work.
  std::unique_lock<std::mutex> begin_task() {
    std::unique_lock lock(mutex);
    pool.begin_task();
    return lock;
  }

  // The memo that goes with this cache.
  const std::shared_ptr<WalkMemo>& memo_for(const std::shared_ptr<MaskCache>& cache);

  // What remains of `stack` after a token, read as its bytes or as a whole; null if neither is allowed.
  StackRef read_token(const StackRef& stack, const TokenIndex& index, TokenId id);

  std::mutex mutex;  // guards all that follows but `start`
  Pool pool;
  Stepper stepper;
  std::shared_ptr<WalkMemo> memo;
  const StackRef start;
};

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
  std::mutex mutex_;  // guards `arena_`, the pointer
  std::shared_ptr<Arena> arena_;
};

}  // namespace grammarkit
