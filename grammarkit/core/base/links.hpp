#pragma once

#include <memory>
#include <vector>

namespace grammarkit {

// Drops a link of a long chain without recursing through all of its destructors.
inline void release_link(std::shared_ptr<const void> link) {
  thread_local std::vector<std::shared_ptr<const void>>* waiting = nullptr;
  if (link.use_count() != 1) {
    return;
  }
  if (waiting) {
    waiting->push_back(std::move(link));
    return;
  }
  std::vector<std::shared_ptr<const void>> queue;
  waiting = &queue;
  link.reset();
  while (!queue.empty()) {
    link = std::move(queue.back());
    queue.pop_back();
    link.reset();
  }
  waiting = nullptr;
}

}  // namespace grammarkit
