#pragma once

#include "expressions/transplant.hpp"
#include "pushdown/stack.hpp"

namespace grammarkit {

// Carries stacks from one arena of a grammar over to another. The frames that they share stay shared.
class StackTransplanter {
 public:
  StackTransplanter(Pool& target, const Pool& source) : target_(target), exprs_(target, source) {}

  StackRef carry(const StackRef& stack) {
    for (std::vector todo{stack.get()}; !todo.empty();) {
      const Stack* frame = todo.back();
      if (frames_.contains(frame)) {
        todo.pop_back();
      } else if (!frames_.contains(frame->below.get())) {
        todo.push_back(frame->below.get());
      } else if (!frames_.contains(frame->other.get())) {
        todo.push_back(frame->other.get());
      } else {
        frames_[frame] = std::make_shared<Stack>(target_, exprs_.carry(frame->top),
                                                 frames_[frame->below.get()], frames_[frame->other.get()]);
      }
    }
    return frames_[stack.get()];
  }

 private:
  Pool& target_;
  Transplanter exprs_;
  std::unordered_map<const Stack*, StackRef> frames_{{nullptr, nullptr}};
};

}  // namespace grammarkit
