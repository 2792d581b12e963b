// How a matcher leaves an arena, and comes back to what it left there.
#include "base/recycler.hpp"
#include "matching/matcher.hpp"
#include "pushdown/transplant.hpp"

namespace grammarkit {

// Takes along the last few positions, to which drafts are rolled back. Earlier ones keep only their inputs.
void Matcher::move_to_fresh_arena() {
  constexpr size_t kCarried = 32;
  std::shared_ptr<Arena> fresh = program_->arena();
  if (fresh == arena_) {
    return;
  }
  std::vector<const Position*> recent;
  for (const Position* position = position_.get();
       position && position->arena == arena_->serial && recent.size() < kCarried;
       position = position->previous.get()) {
    recent.push_back(position);
  }
  std::shared_ptr<const Position> last = recent.back()->previous;
  {
    std::unique_lock source = arena_->begin_task();  // the older one first, as for all
    std::unique_lock target = fresh->begin_task();
    StackTransplanter stacks(fresh->pool, arena_->pool);
    for (; !recent.empty(); recent.pop_back()) {
      auto next = make_recycled<Position>(*recent.back());
      next->stack = stacks.carry(next->stack);
      next->arena = fresh->serial;
      next->previous = std::move(last);
      last = std::move(next);
    }
  }
  position_ = std::move(last);
  arena_ = std::move(fresh);
  verdict_ = {};
  is_crowded_ = false;
  needed_.reset();
}

// Goes back to a position whose arena has been left, by reading the output up to it once more.
void Matcher::read_again(const Position& last) {
  std::vector<const Position*> history;
  for (const Position* position = &last; position->previous; position = position->previous.get()) {
    history.push_back(position);
  }
  Matcher reader(*this);
  reader.reset();
  reader.budget_.reset();
  for (; !history.empty() && !reader.error_; history.pop_back()) {
    const TokenId* token = std::get_if<TokenId>(&history.back()->input);
    if (token ? reader.accept_token(*token)
              : reader.accept_bytes(std::get<std::string>(history.back()->input))) {
      auto next = make_recycled<Position>(*reader.position_);
      next->plan = history.back()->plan;
      next->was_limited = history.back()->was_limited;
      reader.position_ = std::move(next);
    }
    Caller::report(true);
  }
  reader.budget_ = budget_;
  reader.error_ = error_ ? error_ : reader.error_;
  *this = std::move(reader);
}

}  // namespace grammarkit
