// The tokens that a stack allows, gathered from a walk and remembered: outputs of one grammar pass through
// the same stacks again and again, and inside a string token after token leaves the stack as it was.
#pragma once

#include "masks/arena.hpp"

namespace grammarkit {

// Worked out, but not yet written to a row.
struct Mask {
  void write(MaskRow row) const;

  std::span<const TokenView> parts;  // bitmaps before lists
  Length worst = 0;                  // after any of its tokens, this many bytes can finish the output
  uint32_t uses = 0;                 // how often it was found in the memo
};

// Walks the stacks of an arena, under its mutex. It keeps alive all that its results view, so they may be
// read after the mutex is released.
class Walker {
 public:
  Walker(Arena& arena, TokenIndex& index)
      : arena_(arena), index_(index), cache_(index.cache()), memo_(arena.memo_for(cache_)) {}

  MaskInputs inputs() const { return {arena_.pool, arena_.start->top, index_, *cache_, memo_->shared}; }
  std::vector<Contribution> contributions(const StackRef& stack, Detail detail);
  const Mask& mask(const StackRef& stack);

 private:
  Mask gather(const StackRef& stack);
  void flatten(Mask& mask);

  Arena& arena_;
  TokenIndex& index_;
  std::shared_ptr<MaskCache> cache_;
  std::shared_ptr<WalkMemo> memo_;
};

}  // namespace grammarkit
