// How a long task gets on with whoever called the core, who may hold a lock that others wait for, or want to
// stop the task.
#pragma once

#include <atomic>
#include <mutex>
#include <utility>

namespace grammarkit {

// It hears from the tasks of its thread for as long as it lives.
class Caller {
 public:
  Caller() : outer_(std::exchange(current_, this)) {}
  Caller(const Caller&) = delete;
  virtual ~Caller() { current_ = outer_; }

  // Work reports here every millisecond or sooner, wherever a limit could also end it. This may throw.
  // `is_between_tasks` says that no mutex is held.
  static void report(bool is_between_tasks = false) {
    if (current_) {
      current_->on_progress(is_between_tasks);
    }
  }
  static void wait_for(std::mutex& mutex) { current_ ? current_->on_wait(mutex) : mutex.lock(); }
  static const void* this_thread() { return &current_; }

 private:
  virtual void on_progress(bool is_between_tasks) = 0;
  virtual void on_wait(std::mutex& mutex) = 0;  // locks it

  static inline thread_local Caller* current_ = nullptr;
  Caller* outer_;
};

// For what a long task holds. Waiting for it goes through the caller, since the holder may need the caller's
// lock to get on. Its holder may lock it again. A copy is a new mutex.
class TaskMutex {
 public:
  TaskMutex() = default;
  TaskMutex(const TaskMutex&) {}

  void lock() {
    const void* thread = Caller::this_thread();
    if (holder_.load(std::memory_order_relaxed) != thread) {
      if (!mutex_.try_lock()) {
        Caller::wait_for(mutex_);
      }
      holder_.store(thread, std::memory_order_relaxed);
    }
    ++depth_;
  }
  void unlock() {
    if (--depth_ == 0) {
      holder_.store(nullptr, std::memory_order_relaxed);
      mutex_.unlock();
    }
  }
  // For its holder.
  bool is_held_twice() const { return depth_ > 1; }

 private:
  std::mutex mutex_;
  std::atomic<const void*> holder_ = nullptr;
  size_t depth_ = 0;
};

}  // namespace grammarkit
