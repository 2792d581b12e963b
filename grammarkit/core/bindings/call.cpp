#include "bindings/call.hpp"

#include <pthread.h>

#include <thread>

namespace grammarkit {
namespace {

namespace nb = nanobind;
using namespace std::chrono_literals;

std::atomic<int> detached_calls = 0;
std::atomic<bool> is_forking = false;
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

MixedCall::Clock::duration MixedCall::elapsed() {
  Clock::time_point now = Clock::now();
  start_ = start_.value_or(now);
  return now - *start_;
}

// A waiting thread claims the lock only after 5 ms in which it was never let go. Lending it more often than
// that would starve the thread.
void MixedCall::on_progress(bool) {
  if (elapsed() > 7ms) {
    take_lock(PyEval_SaveThread());
    restart();
    heed_signals();
  }
}

void MixedCall::on_wait(std::mutex& mutex) {
  PyThreadState* state = PyEval_SaveThread();
  mutex.lock();
  take_lock(state);
}

void NativeCall::detach() {
  if (!state_) {
    ++detached_calls;
    state_ = PyEval_SaveThread();
  }
}

void NativeCall::attach() {
  --detached_calls;
  take_lock(std::exchange(state_, nullptr));
}

// A handler that runs inside a task cannot use that task's grammar, so the gaps between tasks come first.
void NativeCall::on_progress(bool is_between_tasks) {
  Clock::duration time = elapsed();
  if (time > (is_between_tasks ? 10ms : 50ms) && PyThread_get_thread_ident() == main_thread && !is_forking) {
    if (state_) {
      attach();
    }
    restart();
    heed_signals();
  }
  if (time > 1ms) {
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
    for (is_forking = true; detached_calls > 0;) {
      std::this_thread::yield();
    }
  };
  auto in_child = [] {
    is_forking = false;
    main_thread = PyThread_get_thread_ident();
  };
  pthread_atfork(before, [] { is_forking = false; }, in_child);
}

}  // namespace grammarkit
