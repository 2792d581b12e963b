// Recursion over the DAG is bounded by `Limit::Depth`, but a caller may raise that, or run on a thread with
// a small stack. This is the backstop.
#pragma once

namespace grammarkit {

// Whether the calling thread is close to the end of its stack. False where the system does not say.
bool is_stack_nearly_full();

}  // namespace grammarkit
