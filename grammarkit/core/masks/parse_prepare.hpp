// Works out, when a parser meets a vocabulary, what would make its first masks slow.
//
// A grammar of code has hundreds of terminals, and the first state that expects a name runs most of the
// vocabulary through them. Left to the steps, that costs one of them milliseconds, although it is little
// beside building the tables. So the tokens are read beforehand for each state that can be on top: those that
// start there, and those that run into it from the middle of a name, a string or a comment.
#pragma once

#include "masks/walk.hpp"

namespace grammarkit {

// It only fills caches, so it stops quietly, well within the limits on work and memory.
void prepare_parsers(const MaskInputs& inputs, WalkMemo& memo);

}  // namespace grammarkit
