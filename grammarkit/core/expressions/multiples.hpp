// Decimals that are multiples of a step and lie between two bounds.
//
// A DFA would need a state for each remainder and each place. Arithmetic does without: the digits "25" with
// three more to come stand for the interval [25000, 25999], and are alive if it holds a multiple in bounds.
#pragma once

#include "expressions/pool.hpp"

namespace grammarkit {

constexpr unsigned kMostDecimalDigits = 36;  // leaves room in 128 bits for one more digit

// Texts whose value times 10^scale is a multiple of `step` in `[low, high]`, and of none of `avoided`.
struct Decimals {
  Uint128 step;
  Uint128 low;
  Uint128 high;
  uint32_t scale;
  uint32_t fraction_digits;  // 0, or at least `scale`
  std::vector<Uint128> avoided{};
};

Expr multiples(Pool& pool, const Decimals& decimals);
Expr derive_multiples(Pool& pool, const Node::Multiples& from, uint8_t byte);
// Whether a byte of the decimal has been read.
bool has_begun(const Node::Multiples& decimal);

}  // namespace grammarkit
