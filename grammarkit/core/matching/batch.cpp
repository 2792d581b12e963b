#include "matching/batch.hpp"

#include <future>
#include <thread>

namespace grammarkit {
namespace {

constexpr size_t kRowsPerThread = 96;  // starting a thread costs about as much as filling 40 rows
constexpr size_t kMostThreads = 8;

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

void fill_batch(std::span<const RowToFill> rows) {
  static const size_t kCores = std::thread::hardware_concurrency();
  size_t threads = std::min({rows.size() / kRowsPerThread, kCores, kMostThreads});
  threads = threads > 1 && repeats_a_matcher(rows) ? 1 : threads;
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> helpers;
  for (size_t count = 1; count < threads; ++count) {
    // Deferred if no thread can be started; it then finds the rows filled.
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, [&] { fill_rows(rows, next); }));
  }
  fill_rows(rows, next);
  for (std::future<void>& helper : helpers) {
    helper.get();
  }
}

}  // namespace grammarkit
