#include "matching/program.hpp"

#include <stdexcept>

#include "masks/mask.hpp"
#include "masks/parse_prepare.hpp"

namespace grammarkit {

Program::Program(const Pool& pool, Expr root, const Limits& limits, std::shared_ptr<TokenIndex> index,
                 std::vector<TokenId> barred_first)
    : frozen_(pool), root_(root), index_(std::move(index)), barred_first_(std::move(barred_first)) {
  frozen_.meter.limits = limits;
  frozen_.meter.begin_task();
  frozen_.resolve(root);
  if (frozen_[root].is_dead()) {
    throw std::invalid_argument("the grammar matches no text");
  }
  auto check_id = [&](TokenId id) {
    if (index_ && id >= index_->size()) {
      throw std::invalid_argument("the grammar names a token id that the vocabulary lacks");
    }
  };
  std::ranges::for_each(barred_first_, check_id);
  for (uint32_t number = 0; number < frozen_.token_classes.size(); ++number) {
    frozen_.token_classes[number].ids.view().for_each(check_id);
  }
  frozen_.freeze();
  arena_ = std::make_shared<Arena>(frozen_, root_);
  if (index_) {
    index_->make_room();
  }
  if (index_ && frozen_.parsers.size() > 0) {
    std::unique_lock lock = arena_->begin_task();
    Walker walker(*arena_, *index_);
    prepare_parsers(walker.inputs(), *arena_->memo);
  }
}

// It never waits for one mutex while it holds the other: the arena's holder may be running a signal's
// handler.
std::shared_ptr<Arena> Program::arena() {
  std::unique_lock lock(mutex_);
  std::shared_ptr<Arena> current = arena_;
  lock.unlock();
  std::unique_lock arena_lock(current->pool.mutex);
  if (!is_due_for_renewal(current->pool.derived_bytes(), frozen_.limits())) {
    return current;
  }
  arena_lock.unlock();
  lock.lock();
  if (arena_ == current) {
    arena_ = std::make_shared<Arena>(frozen_, root_);
  }
  return arena_;
}

size_t Program::memory_bytes() {
  std::shared_ptr<Arena> current = arena();
  std::lock_guard lock(current->pool.mutex);
  size_t memo_bytes = current->memo ? current->memo->memory_bytes() : 0;
  return frozen_.memory_bytes() + current->pool.memory_bytes() + memo_bytes;
}

}  // namespace grammarkit
