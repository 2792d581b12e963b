// The stretches of a text that begin and end between its pieces, which are its words and what parts them.
//
// A text of n pieces has about n²/2 stretches, and each is the start of a suffix. So the n suffixes are
// sorted, piece by piece, and read as `Words` reads its list: those that go on from a prefix are a range.
// With the pieces "to", " ", "be", " ", "to", " ", "toy":
//
//     " "  "be"  ...
//     " "  "to"  ...
//     " "  "toy"
//     "be" " "   ...
//     "to" " "   "be" ...    after "to", these two have read a whole piece, so the stretch may end,
//     "to" " "   "toy"
//     "toy"                  and this one is within a piece. The derivative is the choice of the two ranges.
#pragma once

#include <functional>

#include "expressions/pool.hpp"

namespace grammarkit {

constexpr uint64_t kMostUnits = (uint64_t{1} << 32) - 1;  // a higher bound is none

struct Source {
  std::vector<std::string> texts;  // the distinct pieces, ascending. The first is empty, and ends the source.
  std::vector<uint32_t> pieces;    // the source, as indexes into `texts`
  std::vector<uint32_t> suffixes;  // places in `pieces`, ascending by what follows them
  // The sums before each place. A piece that no stretch may hold has more units than `high`.
  std::vector<uint64_t> bytes_before;
  std::vector<uint64_t> units_before;
  uint64_t low;  // bounds on the units of a stretch
  uint64_t high;
  Fingerprint print;
};

// No piece is empty, and equal pieces have equal `units`. It takes O(n log n) steps.
Expr stretches(Pool& pool, std::span<const std::string> pieces, std::span<const uint32_t> units, uint64_t low,
               uint64_t high);
// The same node in another pool, without the pieces that `can_write` refuses, if that is given.
Expr copy_stretches(Pool& target, const Pool& from, Node::Stretches range,
                    const std::function<bool(std::string_view)>& can_write);
Expr derive_stretches(Pool& pool, const Node::Stretches& range, uint8_t byte);

}  // namespace grammarkit
