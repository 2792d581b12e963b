#include "masks/arena.hpp"

namespace grammarkit {

const std::shared_ptr<WalkMemo>& Arena::memo_for(const std::shared_ptr<MaskCache>& cache) {
  bool fits = memo && !memo->cache.owner_before(cache) && !cache.owner_before(memo->cache);
  if (!fits || is_due_for_renewal(memo->memory_bytes(), pool.limits())) {
    memo = std::make_shared<WalkMemo>(pool, cache);
  }
  return memo;
}

StackRef Arena::read_token(const StackRef& stack, const TokenIndex& index, TokenId id) {
  std::string_view text = index.text(id);
  StackRef as_text = text.empty() ? nullptr : stepper.read(stack, text);
  return stack->first_token ? stepper.either(as_text, stepper.read(stack, kFirstToken + id)) : as_text;
}

}  // namespace grammarkit
