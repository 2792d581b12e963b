// Whether a list of entries can still be finished, in how few bytes, and with which entries.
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

// The declared and spare entries, by the bytes of their keys and shortest tails.
struct MemberPrices {
  MemberPrices(const Pool& pool, const MemberSpec& spec);

  std::vector<Length> of_entry;
  std::vector<uint32_t> cheapest;  // ascending; without those that have no text
  // For each place in that: where the run of spares ends that have its price and consecutive numbers.
  std::vector<uint32_t> run_ends;
};

struct MemberState {
  std::shared_ptr<const MemberSpec> spec;
  std::shared_ptr<const MemberPrices> prices;  // null only until a start's facts are first worked out
  Progress progress;
};

// The entries that complete a list. They may be written ascending by number, and then `kinds`.
struct Owed {
  std::vector<uint32_t> entries;  // declared and spare ones
  std::vector<uint32_t> kinds;    // one for each undeclared entry whose key has yet to be chosen
};

// The arithmetic of one list. In all its costs, `kEndless` means that there is no way, which is what rules
// out dead ends. Any other is at least what the way takes, and is exact but for keys that are not known.
class Ledger {
 public:
  Ledger(Pool& pool, const MemberState& state)
      : pool_(pool), spec_(*state.spec), prices_(*state.prices), separator_(pool[spec_.separator].shortest) {}

  // Of a declared or spare entry, with its separator.
  Length cost_of(uint32_t number) const { return plus(separator_, prices_.of_entry[number]); }

  // Of the further entries, each with its separator, that complete a list that is not empty: 0 if it is
  // complete. Lists them in `owed`, if that is given and there is a way.
  Length cost_to_finish(const Progress& progress, Owed* owed = nullptr);
  // Of one or more entries that complete the list, without a separator before the first.
  Length cost_to_go_on(const Progress& progress);

  // After an undeclared entry whose key is not known: as if it were the one that is missed most.
  Progress with_open_key(const Progress& progress, uint32_t kind) const;

 private:
  // Entries and their bytes.
  using Outlay = std::pair<uint64_t, Length>;

  Length key_length(const Progress& progress, uint32_t kind, uint64_t keys);
  Length extra_key_length(const Progress& progress, uint32_t kind);
  Length cost_of_kind(const Progress& progress, uint32_t kind);
  Length cost_of_extra_entry(const Progress& progress);
  Outlay cover_marks(const Progress& progress, uint32_t missing, Owed* owed);
  std::vector<Length> meet_condition(const Progress& progress, size_t chosen, Owed* owed);
  Length fill_up(const Progress& progress, uint64_t count, Owed* owed);

  Pool& pool_;
  const MemberSpec& spec_;
  const MemberPrices& prices_;
  Length separator_;
};

}  // namespace grammarkit
