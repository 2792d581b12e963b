// What meeting a list's condition costs after each entry that may come next, from one pass in each direction.
//
// The cheapest way that has an entry present is the cheapest way to its layer, and the cheapest from there
// on. In order, choosing an entry also passes over those before it. If the layers come in that same order,
// that only means that the way to its layer adds no entry.
#pragma once

#include "expressions/member_costs.hpp"

namespace grammarkit {

class ConditionCosts {
 public:
  // Whether there is a condition, and it is of a kind that this class can price.
  static bool fits(const MemberSpec& spec);

  ConditionCosts(Pool& pool, const MemberState& state);

  // Of the optional entries that it still takes: now, and once an available entry is written.
  Length now() const { return onward_[0]; }
  Length after(uint32_t entry) const;

 private:
  // Of a state of the layer after `depth`.
  size_t cell_after(size_t depth, int32_t state) const;

  const MemberSpec& spec_;
  std::vector<size_t> first_cells_;  // of each layer's states, and of the one state after the last
  std::vector<uint32_t> layers_;     // for each entry: its layer or, if it has none, the next entry's
  std::vector<Length> reaching_;
  std::vector<Length> onward_;
};

}  // namespace grammarkit
