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

#include "expressions/member_spec.hpp"
#include "expressions/shortest.hpp"
#include "expressions/words.hpp"

namespace grammarkit {

// A state offers an entry only if it is unused, there is room for it, and the list can be finished after it.
// Its node is dead exactly if it offers none.
struct MemberState {
  std::shared_ptr<const MemberSpec> spec;
  Progress progress;
  // What may come next: a declared key of the first block, an entry after that block, or an undeclared kind
  // with one of its unused keys.
  std::shared_ptr<const WordList> keys{};
  Expr beyond = kNothing;
  std::vector<std::pair<uint32_t, Expr>> other_keys{};
};

Expr members(Pool& pool, MemberSpec spec);
// `Members(s)` above.
Expr members_in(Pool& pool, const std::shared_ptr<const MemberSpec>& spec, Progress progress, bool pending);
// Works out which entries may come next, and from them the facts of a Members node.
void work_out_members(Pool& pool, Node& node);

// A Members node, unfolded by one entry.
Expr next_entry(Pool& pool, Expr members);
// `kEmpty` if the list may end here, or else `kNothing`.
Expr ending(Pool& pool, const MemberSpec& spec, const Progress& progress);
// The tail of an entry, and all that may follow once `progress` includes it.
Expr after_entry(Pool& pool, const std::shared_ptr<const MemberSpec>& spec, Expr tail, Progress progress);
// The same, for a declared entry that is chosen in a member state.
Expr after_key(Pool& pool, uint32_t state, uint32_t entry);

// If the required entries that are still missing make a shortest text of a Members node, appends it and
// returns true. Deriving that text would make a state for each entry, each of which lists all the keys.
bool append_required(Pool& pool, const Node::Members& members, size_t most, Text& text);

}  // namespace grammarkit
