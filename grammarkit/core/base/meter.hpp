// Counts the work and the depth of recursion of one task, which is one call from outside.
#pragma once

#include <algorithm>

#include "base/caller.hpp"
#include "base/limits.hpp"
#include "base/machine_stack.hpp"

namespace grammarkit {

class Meter {
 public:
  explicit Meter(const Limits& bounds) : limits(bounds) { begin_task(); }

  void begin_task() {
    work_ = 0;
    unchecked_until_ = std::min(kStepsPerReport, limits[Limit::StepWork]);
  }
  void spend(uint64_t steps) {
    work_ += steps;
    if (work_ > unchecked_until_) [[unlikely]] {
      check();
    }
  }
  uint64_t work() const { return work_; }

  Limits limits;          // a change counts from the next task
  uint64_t explored = 0;  // the work of all explorations of DFAs so far, which together count as one task

 private:
  friend class Descent;

  static constexpr uint64_t kStepsPerReport = 2048;

  [[gnu::noinline]] void check() {
    limits.enforce(Limit::StepWork, work_);
    unchecked_until_ = std::min(work_ + kStepsPerReport, limits[Limit::StepWork]);
    Caller::report();
  }

  uint64_t work_ = 0;
  uint64_t unchecked_until_ = 0;
  uint64_t depth_ = 0;
};

// One level of recursion, for as long as it lives. It also costs one step.
class Descent {
 public:
  explicit Descent(Meter& meter) : depth_(meter.depth_) {
    meter.spend(1);
    meter.limits.enforce(Limit::Depth, depth_ + 1);
    if (depth_ % kLevelsPerLook == kLevelsPerLook - 1 && is_stack_nearly_full()) {
      throw LimitExceeded(Limit::MachineStack, depth_ + 1, depth_);
    }
    ++depth_;
  }
  Descent(const Descent&) = delete;
  ~Descent() { --depth_; }

 private:
  static constexpr uint64_t kLevelsPerLook = 32;
  uint64_t& depth_;
};

}  // namespace grammarkit
