#pragma once

#include "masks/arena.hpp"

namespace grammarkit {

// Reads bytes, with no vocabulary and no history.
struct Cursor {
  std::shared_ptr<Arena> arena;
  StackRef stack;
};

}  // namespace grammarkit
