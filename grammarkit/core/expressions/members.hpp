// A list of keyed entries, such as the members of an object or the items of a set.
//
// As plain rules, n keys in any order would take 2^n of them. Here the rules are made as the text needs them.
// A `MemberState` says what has been written. From it follow the entries that may come next, which are those
// after which the list can still be finished, so no prefix is a dead end:
//
//     Members(s) = key tail After(s + key) | ...        After(s) = separator Members(s) | "" if s is complete
//
// That takes an answer for states that do not exist yet, which member_costs.hpp gives by arithmetic. Where
// undeclared keys must differ, open_key.hpp adds the text of each to the state.
#pragma once

#include "expressions/member_costs.hpp"
#include "expressions/shortest.hpp"
#include "expressions/words.hpp"

namespace grammarkit {

Expr members(Pool& pool, MemberSpec spec);
// `Members(s)` above, for a state of the same list as `sibling`. Its entries are listed only when it is read.
Expr members_in(Pool& pool, const MemberState& sibling, Progress progress);
// The facts of a list's start, whose parts may be pending.
void work_out_members(Pool& pool, Node& node);

// A Members node, unfolded by one entry. It offers those that are unused, for which there is room, and after
// which the list can be finished.
Expr next_entry(Pool& pool, Expr members);
// The tail of an entry, and all that may follow once `progress` includes it.
Expr after_entry(Pool& pool, const MemberState& before, Expr tail, Progress progress);
// The same, for a declared entry that is chosen in a member state, or any later one with its key.
Expr after_key(Pool& pool, uint32_t state, uint32_t entry);

// The entries that make a shortest text of a state, unless its list is complete and any one would do.
// Deriving that text would make a state for each entry, each of which lists all the keys.
Owed owed_by(Pool& pool, const MemberState& state);

struct MadeUpEntry {
  std::string key;
  Expr tail;
};
// Those entries with their keys, in the order in which they are written.
std::vector<MadeUpEntry> write_out(Pool& pool, const MemberState& state, Owed owed);

}  // namespace grammarkit
