// Follows one output, token by token.
#pragma once

#include <variant>

#include "masks/mask.hpp"
#include "matching/planner.hpp"
#include "matching/program.hpp"

namespace grammarkit {

// Copying is forking: the copy shares the history, and neither sees what the other accepts afterwards.
class Matcher {
 public:
  Matcher(std::shared_ptr<Program> program, std::vector<TokenId> stop_ids, std::optional<uint64_t> budget);

  TokenIndex& index() const { return *program_->index(); }
  Arena& arena() const { return *arena_; }
  // Null once the matcher has finished or failed.
  StackRef live_stack() const { return error_ || is_finished() ? nullptr : position_->stack; }
  bool is_stop(TokenId id) const { return std::ranges::find(*stop_ids_, id) != stop_ids_->end(); }
  bool is_barred(TokenId id) const { return std::ranges::count(barred(), id) > 0; }

  size_t vocabulary_size() const { return index().size(); }
  bool can_stop() const { return !error_ && position_->stack->can_end(); }
  bool is_at_start() const { return position_->is_at_start; }
  bool is_finished() const { return position_->is_finished; }
  bool budget_limited() const { return position_->was_limited; }
  // A matcher that has met a limit allows nothing until it is reset.
  const std::optional<LimitExceeded>& error() const { return error_; }

  // The row has a bit for each id of the vocabulary, and perhaps more.
  void fill(MaskRow row, bool heed_budget = true);
  // Each leaves the matcher as it was if it returns false.
  bool accept_token(TokenId id);
  bool accept_bytes(std::string_view text);
  void rollback(uint64_t accepts);
  void reset();

  std::string forced_bytes();
  std::string completion();
  std::optional<uint64_t> tokens_needed();
  // Of the allowed text tokens, how many end in the frame where they start, and how many go beyond it.
  std::pair<size_t, size_t> token_split();

 private:
  // A plan, less the tokens of it that have been taken.
  struct PlanAhead {
    explicit operator bool() const { return plan && taken < plan->size(); }
    TokenId front() const { return (*plan)[taken]; }

    std::shared_ptr<const Plan> plan;
    size_t taken = 0;
  };

  struct Position {
    Position() = default;
    Position(const Position&) = default;
    ~Position() { release_link(std::move(previous)); }

    StackRef stack;
    std::shared_ptr<const Position> previous;
    PlanAhead plan;  // fits the budget; if there is none, so does the stack's shortest text
    std::variant<TokenId, std::string> input;  // what was accepted to get here
    uint64_t arena = 0;                        // the serial of the one to which the stack belongs
    uint64_t accepts = 0;
    uint64_t tokens = 0;
    bool is_at_start = false;  // nothing but empty texts has been accepted
    bool is_finished = false;
    bool was_limited = false;
  };

  // What the budget makes of one position's mask.
  struct Verdict {
    std::shared_ptr<const Position> position;
    std::shared_ptr<const std::vector<uint32_t>> mask;  // without stop ids; null if there is room for all
    PlanAhead plan;       // the one whose first token was added to `mask`, if any
    bool limits = false;  // the budget took a token out
  };

  std::span<const TokenId> barred() const {
    return is_at_start() ? program_->barred_first() : std::span<const TokenId>();
  }
  uint64_t tokens_left() const { return *budget_ - std::min(*budget_, position_->tokens); }

  template <typename Result, typename Task>
  Result guarded(Result on_failure, Task&& task);

  void move_to_fresh_arena();
  void read_again(const Position& last);
  bool read_bytes(std::string_view text);

  // These run under the arena's mutex.
  StackRef after_stop(const StackRef& stack, TokenId id);
  StackRef after_token(const StackRef& stack, TokenId id);
  Planner planner(const Walker& walker, uint64_t room);
  void judge(Walker& walker, const Mask& mask);
  std::optional<Plan> plan_within(const StackRef& stack, uint64_t room);
  bool fit_budget(TokenId id, Position& next);
  std::shared_ptr<Position> successor(StackRef stack, uint64_t tokens) const;

  std::shared_ptr<Program> program_;
  std::shared_ptr<Arena> arena_;
  std::shared_ptr<const std::vector<TokenId>> stop_ids_;
  std::optional<uint64_t> budget_;  // counts the stop token
  std::shared_ptr<const Position> position_;
  std::optional<LimitExceeded> error_;
  Verdict verdict_;
  bool is_crowded_ = false;       // the arena should be left before the next task
  std::optional<size_t> needed_;  // the bytes that the arena held after this matcher's first task in it
};

// The bytes of a shortest text of the stack. Whole tokens are left out.
std::string shortest_bytes(Stepper& stepper, const StackRef& stack);
// Exactly the bytes that the stack allows next.
ByteSet next_bytes(Stepper& stepper, const StackRef& stack);

}  // namespace grammarkit
