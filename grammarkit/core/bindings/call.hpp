// One call from Python, which holds the interpreter's lock. A short call keeps it, since getting it back can
// take milliseconds. A long one lets the other threads run, and ends when a signal's handler raises.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <optional>

#include "base/caller.hpp"

namespace grammarkit {

// For work that uses Python's objects on the way. It lends the lock out every few milliseconds.
//
// A process that forks while a call holds a mutex would leave the child waiting for ever. So `os.fork` waits
// for all calls that have let the lock go, and meanwhile no further one does unless it has to wait.
class MixedCall : public Caller {
 public:
  ~MixedCall() override {
    if (has_let_go_) {
      sign_off();
    }
  }

 protected:
  bool may_let_go() const;
  PyThreadState* let_go();

  using Clock = std::chrono::steady_clock;
  // The time since this was first asked, or since `restart`.
  Clock::duration elapsed();
  void restart() { start_.reset(); }

 private:
  void on_progress(bool is_between_tasks) override;
  void on_wait(std::mutex& mutex) override;

  static void sign_off();

  std::optional<Clock::time_point> start_;
  bool has_let_go_ = false;
};

// For work that touches no Python object while this lives. It gives the lock up for good.
class NativeCall : public MixedCall {
 public:
  // `is_long` gives it up at once, for work that does not report.
  explicit NativeCall(bool is_long = false) {
    if (is_long && may_let_go()) {
      detach();
    }
  }
  ~NativeCall() override {
    if (state_) {
      attach();
    }
  }

 private:
  void on_progress(bool is_between_tasks) override;
  void on_wait(std::mutex& mutex) override;
  void detach();
  void attach();

  PyThreadState* state_ = nullptr;  // while the lock is given up
};

// `function` as a native call. Its arguments and result are converted outside it.
template <typename Result, typename Self, typename... Arguments>
auto native(Result (Self::*function)(Arguments...)) {
  return [function](Self& self, Arguments... arguments) {
    NativeCall call;
    return (self.*function)(arguments...);
  };
}

// Once, when the module is loaded.
void watch_forks();

}  // namespace grammarkit
