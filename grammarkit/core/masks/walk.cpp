#include "masks/walk.hpp"

#include "masks/advance.hpp"
#include "masks/narrower.hpp"
#include "masks/regroup.hpp"

namespace grammarkit {

void walk_stack(const MaskInputs& inputs, WalkMemo& memo, const StackRef& stack, Detail detail) {
  memo.contributions.clear();
  memo.open_pieces.clear();
  memo.open_leaving.clear();
  memo.visited.clear();
  memo.worklist.assign(1, {stack.get(), kAllTokens, false});
  auto visit = [&](const Stack* next, Frontier frontier, bool is_in_doubt) {
    if (next && (frontier.is_root() || inputs.cache.meets(frontier, next->first)) &&
        memo.visited.insert({frontier.key(), reinterpret_cast<uintptr_t>(next) + is_in_doubt}, true)) {
      memo.worklist.push_back({next, frontier, is_in_doubt});
    }
  };
  const Stack* widest = detail == Detail::Plain ? reading_of_all_runs(inputs, *stack) : nullptr;
  while (!memo.worklist.empty()) {
    auto [frame, frontier, is_in_doubt] = memo.worklist.back();
    memo.worklist.pop_back();
    inputs.pool.meter.spend(1);
    const Stack* below = frame->below.get();
    // Tokens that an ambiguous loop has left in doubt are followed only to spare reading them. Following them
    // on into further such loops would cost more.
    bool doubts = runs_of(inputs.pool, frame->top, inputs.index.longest()).is_ambiguous;
    visit(frame->other.get(), frontier, is_in_doubt);
    if (doubts && is_in_doubt) {
      continue;
    }
    bool is_lexeme =
        inputs.pool[frame->top].kind() == Kind::Lexeme || inputs.pool[frame->top].kind() == Kind::OpenKey;
    Walk walk(inputs, memo, detail, widest && frame != widest && is_lexeme);
    Advance advance = walk.advance(frame->top, frontier, below ? exit_for(below->first) : Exit::None);
    if (!advance.pieces.empty()) {
      memo.contributions.push_back({advance.pieces, frame, frontier.is_root()});
    }
    for (Frontier leaving : advance.leaving) {
      visit(below, leaving, is_in_doubt || doubts);
    }
    if (inputs.pool[frame->top].nullable) {
      // Whole tokens start at the root, and are not among the doubtful ones.
      visit(below, frontier, is_in_doubt || (doubts && !advance.pieces.empty() && !frontier.is_root()));
    }
  }
  INVARIANT(memo.open_pieces.empty() && memo.open_leaving.empty());
}

Advance plain_advance(const MaskInputs& inputs, WalkMemo& memo, Expr expr, Frontier frontier, Exit exit) {
  return Walk(inputs, memo, Detail::Plain).advance(expr, frontier, exit);
}

}  // namespace grammarkit
