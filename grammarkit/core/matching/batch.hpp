#pragma once

#include "matching/matcher.hpp"

namespace grammarkit {

struct RowToFill {
  Matcher* matcher;  // null allows everything
  MaskRow row;
};

// Fills rows, on several threads where the batch is large enough to pay for them.
//
// A process that forks while one of these holds a mutex would leave the child waiting for ever, so `fork`
// waits for all batches. For that, make the batch while the interpreter's lock is held, and run it without.
class Batch {
 public:
  explicit Batch(std::vector<RowToFill> rows);
  void run() &&;

 private:
  std::vector<RowToFill> rows_;
};

}  // namespace grammarkit
