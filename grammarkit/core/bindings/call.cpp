#include "bindings/call.hpp"

#include <thread>

namespace grammarkit {
namespace {

namespace nb = nanobind;
using namespace std::chrono_literals;

// Of the calls that live and have let the lock go. The lock guards these three.
int open_calls = 0;
thread_local int own_open_calls = 0;
int waiting_forks = 0;
std::atomic<unsigned long> main_thread = 0;  // the only one that runs signals' handlers

void heed_signals() {
  if (PyErr_CheckSignals() != 0) {
    throw nb::python_error();
  }
}

// An interpreter that is shutting down ends a daemon thread here, by unwinding its stack. That would abort
// the process in the first destructor, so the thread sleeps until the process ends.
void take_lock(PyThreadState* state) {
  struct Sleeper {
    ~Sleeper() {
      while (is_unwinding) {
        std::this_thread::sleep_for(1h);
      }
    }
    bool is_unwinding = true;
  } sleeper;
  PyEval_RestoreThread(state);
  sleeper.is_unwinding = false;
}

}  // namespace

bool MixedCall::may_let_go() const { return has_let_go_ || waiting_forks == 0; }

PyThreadState* MixedCall::let_go() {
  if (!std::exchange(has_let_go_, true)) {
    ++open_calls;
    ++own_open_calls;
  }
  return PyEval_SaveThread();
}

void MixedCall::sign_off() {
  --open_calls;
  --own_open_calls;
}

MixedCall::Clock::duration MixedCall::elapsed() {
  Clock::time_point now = Clock::now();
  start_ = start_.value_or(now);
  return now - *start_;
}

// A waiting thread claims the lock only after 5 ms in which it was never let go. Lending it more often than
// that would starve the thread.
void MixedCall::on_progress(bool) {
  if (elapsed() > 7ms) {
    if (may_let_go()) {
      take_lock(let_go());
    }
    restart();
    heed_signals();
  }
}

void MixedCall::on_wait(std::mutex& mutex) {
  PyThreadState* state = let_go();
  mutex.lock();
  take_lock(state);
}

void NativeCall::detach() {
  if (!state_) {
    state_ = let_go();
  }
}

void NativeCall::attach() { take_lock(std::exchange(state_, nullptr)); }

// A handler that runs inside a task cannot use that task's grammar, so the gaps between tasks come first.
void NativeCall::on_progress(bool is_between_tasks) {
  Clock::duration time = elapsed();
  if (time > (is_between_tasks ? 10ms : 50ms) && PyThread_get_thread_ident() == main_thread) {
    if (state_) {
      attach();
    }
    restart();
    heed_signals();
  }
  if (time > 1ms && may_let_go()) {
    detach();
  }
}

void NativeCall::on_wait(std::mutex& mutex) {
  detach();
  mutex.lock();
}

void watch_forks() {
  main_thread =
      nb::cast<unsigned long>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  auto before = [] {
    for (++waiting_forks; open_calls > own_open_calls;) {
      PyThreadState* state = PyEval_SaveThread();
      std::this_thread::sleep_for(100us);
      take_lock(state);
    }
  };
  auto in_child = [] {
    waiting_forks = 0;
    main_thread = PyThread_get_thread_ident();
  };
  nb::module_::import_("os").attr("register_at_fork")(
      nb::arg("before") = nb::cpp_function(before),
      nb::arg("after_in_parent") = nb::cpp_function([] { --waiting_forks; }),
      nb::arg("after_in_child") = nb::cpp_function(in_child));
}

}  // namespace grammarkit
