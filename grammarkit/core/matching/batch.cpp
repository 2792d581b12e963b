#include "matching/batch.hpp"

#include <pthread.h>

#include <future>
#include <thread>

namespace grammarkit {
namespace {

constexpr size_t kRowsPerThread = 96;  // starting a thread costs about as much as filling 40 rows
constexpr size_t kMostThreads = 8;

std::atomic<int> running_batches = 0;

void wait_for_batches() {
  while (running_batches > 0) {
    std::this_thread::yield();
  }
}

// A matcher serves one thread at a time.
bool repeats_a_matcher(std::span<const RowToFill> rows) {
  std::vector<const Matcher*> matchers;
  for (const RowToFill& row : rows) {
    matchers.push_back(row.matcher);
  }
  std::erase(matchers, nullptr);
  std::ranges::sort(matchers);
  return std::ranges::adjacent_find(matchers) != matchers.end();
}

void fill_rows(std::span<const RowToFill> rows, std::atomic<size_t>& next) {
  for (size_t index = next++; index < rows.size(); index = next++) {
    if (rows[index].matcher) {
      rows[index].matcher->fill(rows[index].row);
    } else {
      std::ranges::fill(rows[index].row, ~uint32_t{0});
    }
  }
}

}  // namespace

Batch::Batch(std::vector<RowToFill> rows) : rows_(std::move(rows)) {
  [[maybe_unused]] static const int kRegistered = pthread_atfork(wait_for_batches, nullptr, nullptr);
  ++running_batches;
}

void Batch::run() && {
  struct CountDown {
    ~CountDown() { --running_batches; }
  } count_down_at_end;
  static const size_t kCores = std::thread::hardware_concurrency();
  size_t threads = std::min({rows_.size() / kRowsPerThread, kCores, kMostThreads});
  threads = threads > 1 && repeats_a_matcher(rows_) ? 1 : threads;
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> helpers;
  for (size_t count = 1; count < threads; ++count) {
    // Deferred if no thread can be started; it then finds the rows filled.
    helpers.push_back(
        std::async(std::launch::async | std::launch::deferred, [&] { fill_rows(rows_, next); }));
  }
  fill_rows(rows_, next);
  for (std::future<void>& helper : helpers) {
    helper.get();
  }
}

}  // namespace grammarkit
