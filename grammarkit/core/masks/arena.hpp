// The memory in which a compiled grammar's states are derived.
#pragma once

#include <map>
#include <stdexcept>

#include "masks/walk.hpp"

namespace grammarkit {

// Memory is started afresh well before the limit, so that the readers which hold it have room to finish.
inline bool is_due_for_renewal(size_t bytes, const Limits& limits) {
  return bytes > limits[Limit::ArenaBytes] / 8;
}

class Speller;

// A copy of the grammar's pool that grows as matchers use it. Stacks belong to one arena.
struct Arena {
  Arena(const Pool& frozen, Expr root)
      : pool(frozen), stepper(pool), start(std::make_shared<Stack>(pool, root, nullptr, nullptr)) {
    pool.make_room_for_output();
  }

  // Takes the mutex for one task, with a fresh allowance of work.
  std::unique_lock<TaskMutex> begin_task() {
    std::unique_lock lock(pool.mutex);
    if (pool.mutex.is_held_twice()) {
      throw std::runtime_error("a signal's handler cannot use the grammar whose step it has interrupted");
    }
    pool.meter.begin_task();
    return lock;
  }

  // The memo that goes with this cache.
  const std::shared_ptr<WalkMemo>& memo_for(const std::shared_ptr<MaskCache>& cache);

  // What remains of `stack` after a token, read as its bytes or as a whole; null if neither is allowed.
  StackRef read_token(const StackRef& stack, const TokenIndex& index, TokenId id);

  Pool pool;  // its mutex guards all that is not const
  Stepper stepper;
  std::shared_ptr<WalkMemo> memo;
  std::map<std::vector<TokenId>, std::shared_ptr<Speller>>
      spellers;  // the budget's, by the ids that they avoid
  const StackRef start;
  const uint64_t serial = ++made;  // outlives the arena, unlike its address
  static inline std::atomic<uint64_t> made = 0;
};

}  // namespace grammarkit
