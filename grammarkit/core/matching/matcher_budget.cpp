// How a matcher keeps to its budget. planner.hpp has the invariant.
#include "matching/matcher.hpp"

namespace grammarkit {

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

}  // namespace grammarkit
