#pragma once

#include "matching/matcher.hpp"

namespace grammarkit {

struct RowToFill {
  Matcher* matcher;  // null allows everything
  MaskRow row;
};

// Fills rows, on several threads where the batch is large enough to pay for them.
void fill_batch(std::span<const RowToFill> rows);

}  // namespace grammarkit
