#include "matching/matcher.hpp"

#include <stdexcept>

#include "base/recycler.hpp"
#include "masks/pieces.hpp"

namespace grammarkit {

Matcher::Matcher(std::shared_ptr<Program> program, std::vector<TokenId> stop_ids,
                 std::optional<uint64_t> budget)
    : program_(std::move(program)),
      stop_ids_(std::make_shared<std::vector<TokenId>>(std::move(stop_ids))),
      budget_(budget) {
  if (!program_->index()) {
    throw std::invalid_argument("a matcher needs a program with a vocabulary");
  }
  if (std::ranges::any_of(*stop_ids_, [&](TokenId id) { return id >= vocabulary_size(); })) {
    throw std::invalid_argument("an end token is outside the vocabulary");
  }
  reset();
}

void Matcher::reset() {
  arena_ = program_->arena();
  auto start = make_recycled<Position>();
  start->stack = arena_->start;
  start->arena = arena_->serial;
  start->is_at_start = true;
  position_ = std::move(start);
  error_.reset();
  verdict_ = {};
  is_crowded_ = false;
  needed_.reset();
}

void Matcher::rollback(uint64_t accepts) {
  if (accepts > position_->accepts) {
    throw std::invalid_argument("cannot roll back " + std::to_string(accepts) + " accepts: there have been " +
                                std::to_string(position_->accepts));
  }
  const std::shared_ptr<const Position>* earlier = &position_;
  for (; accepts > 0; --accepts) {
    earlier = &(*earlier)->previous;
  }
  if ((*earlier)->arena == arena_->serial) {
    position_ = std::shared_ptr(*earlier);
  } else {
    read_again(**earlier);
  }
}

// Runs a task under the arena's mutex. An arena fills up with other matchers' states, with those of tokens
// that were tried but not taken, and with those that the output has left behind. So a crowded one is left,
// unless most of what it holds would be derived again at once.
template <typename Result, typename Task>
Result Matcher::guarded(Result on_failure, Task&& task) {
  for (bool is_retry = false; !error_; is_retry = true) {
    try {
      if (is_crowded_ || is_retry) {
        move_to_fresh_arena();
      }
      std::unique_lock lock = arena_->begin_task();
      Result result = task();
      size_t bytes = arena_->pool.derived_bytes();
      needed_ = needed_.value_or(bytes);
      is_crowded_ = is_due_for_renewal(bytes, arena_->pool.limits()) && bytes / 2 > *needed_;
      return result;
    } catch (const LimitExceeded& exceeded) {
      if (is_retry || exceeded.limit != Limit::ArenaBytes) {
        error_ = exceeded;
      }
    }
  }
  return on_failure;
}

// The stack after a stop token, or null if it would cut the output short. A grammar may end in that very
// token.
StackRef Matcher::after_stop(const StackRef& stack, TokenId id) {
  if (stack->can_end()) {
    return stack;
  }
  StackRef next = stack->first_token ? arena_->stepper.read(stack, kFirstToken + id) : nullptr;
  return next && next->can_end() ? next : nullptr;
}

StackRef Matcher::after_token(const StackRef& stack, TokenId id) {
  return is_stop(id) ? after_stop(stack, id) : arena_->read_token(stack, index(), id);
}

void Matcher::fill(MaskRow row, bool heed_budget) {
  std::optional<Walker> walker;
  Mask mask;
  std::shared_ptr<const std::vector<uint32_t>> narrowed;
  std::vector<TokenId> closing_stops;
  bool succeeded = guarded(false, [&] {
    if (!is_finished()) {
      mask = walker.emplace(*arena_, index()).mask(position_->stack);
    }
    if (budget_ && heed_budget && !is_finished()) {
      judge(*walker, mask);
      narrowed = verdict_.mask;
    }
    if (position_->stack->first_token && !position_->stack->can_end()) {
      std::ranges::copy_if(*stop_ids_, std::back_inserter(closing_stops),
                           [&](TokenId id) { return !!after_stop(position_->stack, id); });
    }
    return true;
  });
  if (!succeeded) {
    std::ranges::fill(row, 0);
    return;
  }
  if (narrowed) {
    assign(row, *narrowed);
  } else {
    mask.write(row);
  }
  for (TokenId id : barred()) {
    forbid(row, id);
  }
  for (TokenId id : *stop_ids_) {
    position_->stack->can_end() ? allow(row, id) : forbid(row, id);
  }
  TokenView{closing_stops}.add_to(row);
}

std::shared_ptr<Matcher::Position> Matcher::successor(StackRef stack, uint64_t tokens) const {
  auto next = make_recycled<Position>();
  next->stack = std::move(stack);
  next->previous = position_;
  next->arena = arena_->serial;
  next->accepts = position_->accepts + 1;
  next->tokens = position_->tokens + tokens;
  next->is_finished = position_->is_finished;
  next->was_limited = position_->was_limited;
  return next;
}

bool Matcher::accept_token(TokenId id) {
  return guarded(false, [&] {
    bool stops = is_stop(id);
    if (!stops && (id >= vocabulary_size() || is_finished() || is_barred(id))) {
      return false;
    }
    StackRef stack = after_token(position_->stack, id);
    if (!stack) {
      return false;
    }
    std::shared_ptr<Position> next = successor(std::move(stack), 1);
    next->input = id;
    next->is_finished = stops;
    if (budget_ && !is_finished()) {
      if (verdict_.position != position_) {
        Walker walker(*arena_, index());
        judge(walker, walker.mask(position_->stack));
      }
      if (!stops && !fit_budget(id, *next)) {
        return false;
      }
      next->was_limited |= verdict_.limits;
    }
    position_ = std::move(next);
    return true;
  });
}

// Each stretch is a task of its own, so a text of any length stays within the limits. Each is accepted in
// place of the one before, since only a position can move to a fresh arena.
bool Matcher::read_bytes(std::string_view text) {
  constexpr size_t kBytesPerTask = 256;
  for (size_t offset = 0; offset == 0 || offset < text.size(); offset += kBytesPerTask) {
    bool is_read = guarded(false, [&] {
      StackRef stack = arena_->stepper.read(position_->stack, text.substr(offset, kBytesPerTask));
      if (stack) {
        auto next = offset == 0 ? successor(nullptr, 0) : make_recycled<Position>(*position_);
        next->stack = stack;
        position_ = std::move(next);
      }
      return !!stack;
    });
    if (!is_read) {
      return false;
    }
    Caller::report(true);
  }
  return true;
}

// On a copy, since a signal's handler may use the matcher meanwhile.
bool Matcher::accept_bytes(std::string_view text) {
  Matcher trial(*this);
  bool is_accepted = !is_finished() && trial.read_bytes(text) && trial.guarded(false, [&] {
    auto next = make_recycled<Position>(*trial.position_);
    next->input = std::string(text);
    if (text.empty()) {
      next->plan = next->previous->plan;
      next->is_at_start = next->previous->is_at_start;
    } else if (budget_ && next->stack->shortest >= tokens_left() &&
               !trial.plan_within(next->stack, tokens_left() - 1)) {
      return false;
    }
    trial.position_ = std::move(next);
    return true;
  });
  error_ = trial.error_;
  if (is_accepted) {
    *this = std::move(trial);
  }
  return is_accepted;
}

std::string Matcher::forced_bytes() {
  constexpr size_t kMostForced = 1 << 16;
  return guarded(std::string(), [&] {
    std::string forced;
    StackRef stack = position_->stack;
    while (!stack->can_end() && !stack->first_token && forced.size() < kMostForced) {
      ByteSet next = stack->first.is_single() ? stack->first : next_bytes(arena_->stepper, stack);
      if (!next.is_single()) {
        break;
      }
      forced += static_cast<char>(next.least());
      stack = arena_->stepper.read(stack, next.least());
    }
    return forced;
  });
}

std::string Matcher::completion() {
  std::unique_lock lock = arena_->begin_task();
  return shortest_bytes(arena_->stepper, position_->stack);
}

std::optional<uint64_t> Matcher::tokens_needed() {
  constexpr uint64_t kFarthest = 1 << 20;
  std::unique_lock lock = arena_->begin_task();
  if (is_finished()) {
    return 0;
  }
  std::optional<Plan> plan =
      position_->stack->shortest < kEndless - 1 ? plan_within(position_->stack, kFarthest) : std::nullopt;
  return plan ? std::optional(plan->size() + 1) : std::nullopt;
}

std::pair<size_t, size_t> Matcher::token_split() {
  std::unique_lock lock = arena_->begin_task();
  if (is_finished()) {
    return {0, 0};
  }
  Walker walker(*arena_, index());
  std::vector<uint32_t> row(mask_words(vocabulary_size()));
  auto count_tokens = [&] {
    size_t count = 0;
    TokenView{row, true}.for_each([&](TokenId id) { count += !is_stop(id); });
    return count;
  };
  std::vector<Contribution> contributions = walker.contributions(position_->stack, Detail::Plain);
  for (const Contribution& contribution : contributions) {
    for (const Piece& piece : contribution.pieces) {
      if (contribution.is_first && !piece.is_doubtful) {
        piece.tokens.add_to(row);
      }
    }
  }
  for (TokenId id : doubtful_tokens(contributions, vocabulary_size())) {
    forbid(row, id);  // a suspect is in other pieces too
  }
  size_t independent = count_tokens();
  walker.mask(position_->stack).write(row);
  size_t all = count_tokens();
  return {independent, all - independent};
}

std::string shortest_bytes(Stepper& stepper, const StackRef& stack) {
  Text text;
  stepper.append_shortest(stack, kEndless, text);
  std::erase_if(text, [](Symbol symbol) { return symbol >= kFirstToken; });
  return {text.begin(), text.end()};
}

ByteSet next_bytes(Stepper& stepper, const StackRef& stack) {
  ByteSet allowed;
  stack->first.for_each([&](uint8_t byte) {
    if (stepper.read(stack, byte)) {
      allowed.add(byte);
    }
  });
  return allowed;
}

}  // namespace grammarkit
