#include "matching/matcher.hpp"

#include <stdexcept>

namespace grammarkit {
namespace {

// The reverse of a lock guard: gives up a mutex that the caller holds, and takes it back even after a throw.
class Unlocked {
 public:
  explicit Unlocked(std::mutex& mutex) : mutex_(mutex) { mutex_.unlock(); }
  Unlocked(const Unlocked&) = delete;
  ~Unlocked() { mutex_.lock(); }

 private:
  std::mutex& mutex_;
};

}  // namespace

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
  auto start = std::make_shared<Position>();
  start->stack = arena_->start;
  start->is_at_start = true;
  position_ = std::move(start);
  error_.reset();
  verdict_ = {};
}

void Matcher::rollback(uint64_t accepts) {
  if (accepts > position_->accepts) {
    throw std::invalid_argument("cannot roll back " + std::to_string(accepts) + " accepts: there have been " +
                                std::to_string(position_->accepts));
  }
  for (; accepts > 0; --accepts) {
    position_ = std::shared_ptr(position_->previous);
  }
}

template <typename Result, typename Task>
Result Matcher::guarded(Result on_failure, Task&& task) {
  for (bool is_retry = false; !error_; is_retry = true) {
    try {
      std::unique_lock lock = arena_->begin_task();
      return task();
    } catch (const LimitExceeded& exceeded) {
      if (is_retry || exceeded.limit != Limit::ArenaBytes || !move_to_fresh_arena()) {
        error_ = exceeded;
      }
    }
  }
  return on_failure;
}

// An arena fills up with other matchers' states, and with those of tokens that were tried but not taken.
// Reading the output again in a fresh one sheds them. Fails if the output alone takes much of it.
bool Matcher::move_to_fresh_arena() {
  std::vector<const Position*> history;
  for (const Position* position = position_.get(); position->previous; position = position->previous.get()) {
    history.push_back(position);
  }
  Matcher moved(*this);
  moved.reset();
  std::unique_lock lock = moved.arena_->begin_task();
  try {
    for (; !history.empty(); history.pop_back()) {
      moved.arena_->pool.meter.begin_task();
      auto next = std::make_shared<Position>(*history.back());
      const TokenId* token = std::get_if<TokenId>(&next->input);
      next->stack = token ? moved.after_token(moved.position_->stack, *token)
                          : moved.after_bytes(moved.position_->stack, std::get<std::string>(next->input));
      next->previous = std::move(moved.position_);
      moved.position_ = std::move(next);
    }
  } catch (const LimitExceeded&) {
    return false;
  }
  if (moved.arena_->pool.derived_bytes() > moved.arena_->pool.limits()[Limit::ArenaBytes] / 4 * 3) {
    return false;
  }
  *this = moved;
  return true;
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

StackRef Matcher::after_bytes(StackRef stack, std::string_view text, void (*pause)()) {
  constexpr size_t kBytesPerTask = 256;
  for (size_t offset = 0; stack && offset < text.size(); offset += kBytesPerTask) {
    if (pause && offset > 0) {
      Unlocked unlocked(arena_->mutex);
      pause();
    }
    arena_->pool.meter.begin_task();
    stack = arena_->stepper.read(stack, text.substr(offset, kBytesPerTask));
  }
  return stack;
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

Planner Matcher::planner(const Walker& walker, uint64_t room) {
  std::vector<TokenId> avoided = *stop_ids_;
  avoided.insert(avoided.end(), program_->barred_first().begin(), program_->barred_first().end());
  return {*arena_, walker.inputs(), std::move(avoided), room};
}

std::optional<Plan> Matcher::plan_within(const StackRef& stack, uint64_t room) {
  return planner(Walker(*arena_, index()), room).plan(stack.get());
}

// Sets `verdict_` to what the budget leaves of this position's mask. `fill` and `accept_token` both go by it,
// so they cannot disagree. Of the tokens that are left, one is the next and one stops the output, so what
// comes between has `left - 2`.
//
// Far from the limit, even `mask.worst` bytes fit in that at a token each, and the mask stands. Nearer to it,
// the planner keeps the tokens after which the shortest text fits. That alone could leave none, since the
// text that is shortest after a token need not be the rest of the plan, and may take more tokens. So the
// first token of this position's plan is added. Listing a plan takes time, so that is put off until needed.
void Matcher::judge(Walker& walker, const Mask& mask) {
  if (verdict_.position == position_) {
    return;
  }
  uint64_t left = tokens_left();
  if (left >= 2 && mask.worst <= left - 2 && mask.worst < kEndless - 1) {
    verdict_ = {position_, nullptr, {}, false};
    return;
  }
  std::vector<uint32_t> possible(mask_words(vocabulary_size()));
  std::vector<uint32_t> fitting(possible.size());
  mask.write(possible);
  if (left >= 2) {  // one for this token, and one to stop
    std::vector<Contribution> contributions = walker.contributions(position_->stack, Detail::Detailed);
    planner(walker, left - 2).allow_fitting(position_->stack, contributions, fitting);
    INVARIANT(std::ranges::equal(fitting, possible,
                                 [](uint32_t some, uint32_t all) { return (some & ~all) == 0; }));
  }
  auto forbid_stops = [&](MaskRow row) {
    std::ranges::for_each(*stop_ids_, [&](TokenId id) { forbid(row, id); });
  };
  forbid_stops(fitting);
  PlanAhead plan = position_->plan;
  if (!plan && left >= 2 && !position_->stack->can_end() && std::ranges::none_of(fitting, std::identity())) {
    plan = {std::make_shared<Plan>(plan_within(position_->stack, left - 1).value_or(Plan()))};
  }
  if (plan) {
    INVARIANT(plan.plan->size() - plan.taken < left);
    allow(fitting, plan.front());
  }
  forbid_stops(fitting);
  forbid_stops(possible);
  bool limits = fitting != possible;
  verdict_ = {position_, std::make_shared<std::vector<uint32_t>>(std::move(fitting)), std::move(plan),
              limits};
}

// Whether the budget allows a token that the grammar does. If so, and unless its shortest text fits, `next`
// gets a plan: the rest of the last one, or the one for which the token was allowed.
bool Matcher::fit_budget(TokenId id, Position& next) {
  if (verdict_.mask && !is_allowed(*verdict_.mask, id)) {
    return false;
  }
  INVARIANT(tokens_left() >= 2);
  uint64_t room = tokens_left() - 2;
  if (next.stack->shortest <= room) {
    return true;
  }
  Walker walker(*arena_, index());
  Planner ahead = planner(walker, room);
  if (ahead.has_plan(next.stack.get())) {
    return true;
  }
  if (verdict_.plan && verdict_.plan.front() == id) {
    next.plan = {verdict_.plan.plan, verdict_.plan.taken + 1};
    return true;
  }
  std::optional<Plan> plan =
      ahead.plan_behind(id, position_->stack, walker.contributions(position_->stack, Detail::Detailed));
  if (!plan) {
    plan = ahead.plan(next.stack.get());
  }
  INVARIANT(plan && plan->size() <= room);
  if (plan) {
    next.plan = {std::make_shared<Plan>(std::move(*plan))};
  }
  return plan.has_value();
}

std::shared_ptr<Matcher::Position> Matcher::successor(StackRef stack, uint64_t tokens) const {
  auto next = std::make_shared<Position>();
  next->stack = std::move(stack);
  next->previous = position_;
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

bool Matcher::accept_bytes(std::string_view text, void (*pause)()) {
  return guarded(false, [&] {
    StackRef stack = is_finished() ? nullptr : after_bytes(position_->stack, text, pause);
    if (!stack) {
      return false;
    }
    std::shared_ptr<Position> next = successor(stack, 0);
    next->input = std::string(text);
    if (text.empty()) {
      next->plan = position_->plan;
      next->is_at_start = is_at_start();
    } else if (budget_ && stack->shortest >= tokens_left() && !plan_within(stack, tokens_left() - 1)) {
      return false;
    }
    position_ = std::move(next);
    return true;
  });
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
  for (const Contribution& contribution : walker.contributions(position_->stack, Detail::Plain)) {
    for (const Piece& piece : contribution.pieces) {
      if (contribution.is_first && !piece.is_doubtful) {
        piece.tokens.add_to(row);
      }
    }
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
