// The memory in which a compiled grammar's states are derived.
#pragma once

#include <map>

#include "masks/walk.hpp"

namespace grammarkit {

// Memory is started afresh well before the limit, so that the readers which hold it have room to finish.
inline bool is_due_for_renewal(size_t bytes, const Limits& limits) {
  return bytes > limits[Limit::ArenaBytes] / 4;
}

class Speller;

// A copy of the grammar's pool that grows as matchers use it. Stacks belong to one arena.
struct Arena {
  Arena(const Pool& frozen, Expr root)
      : pool(frozen), stepper(pool), start(std::make_shared<Stack>(pool, root, nullptr, nullptr)) {
    pool.make_room_for_output();
  }

  // Takes the mutex for one task, with a fresh allowance of work.
  std::unique_lock<std::mutex> begin_task() {
    std::unique_lock lock(mutex);
    pool.meter.begin_task();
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
  std::map<std::vector<TokenId>, std::shared_ptr<Speller>>
      spellers;  // the budget's, by the ids that they avoid
  const StackRef start;
};

}  // namespace grammarkit
