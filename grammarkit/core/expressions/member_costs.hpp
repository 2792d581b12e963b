// Whether a list of entries can still be finished, and in how few bytes.
//
// Searching the states would take exponential time. But a list owes four things, which draw on different
// entries and so can be summed:
//
//  1. an undeclared entry for each missing mark; as few as can be, to leave the most room under `high`;
//  2. the required entries that are missing;
//  3. the optional entries that the condition reads, by a shortest path through its layers;
//  4. the cheapest of all the rest, until there are `low` entries.
//
// Only the count ties them together. So 3 gives a cost for each number of entries that it adds, and each of
// those that stays within `high` is tried with 4. Take the entries `a:1`, `bb:1` and `cccc:1` in any order,
// of which `bb:1` is required, and a `low` of 3. After `a:1`, step 2 costs 5 bytes, and step 4 another 7.
#pragma once

#include "expressions/member_spec.hpp"

namespace grammarkit {

// The bytes of the further entries, each with its separator, that complete a list that is not empty: 0 if it
// is complete, and `kEndless` if none do. Those two answers are what rules out dead ends. Any other is an
// estimate where undeclared keys must differ, since it prices each at `key_length`: that can be too much
// while the list is shorter than `low`, and too little for a key with a mark once the shortest is used.
Length cost_to_finish(Pool& pool, const MemberSpec& spec, const Progress& progress);

// Bytes of a declared entry with its separator; at least 1.
Length entry_cost(const Pool& pool, const MemberSpec& spec, uint32_t entry);

}  // namespace grammarkit
