// Whether a list of entries can still be finished, and in how few bytes.
#pragma once

#include "expressions/member_spec.hpp"

namespace grammarkit {

// The bytes of the further entries, each with its separator, that complete a list that is not empty: 0 if it
// is complete, and `kEndless` if none do.
Length cost_to_finish(Pool& pool, const MemberSpec& spec, const Progress& progress);

// Bytes of a declared entry with its separator; at least 1.
Length entry_cost(const Pool& pool, const MemberSpec& spec, uint32_t entry);

}  // namespace grammarkit
