// A mask looks only one token ahead. Lexeme states that differ beyond that horizon have the same mask, and
// these functions map them to one state, so that they share a cache entry.
//
// With 9,000 characters to go, a string is the same as one without a bound. And "any key but these twenty" is
// the same as any key, unless a single token can spell the rest of one of them and its closing quote.
#pragma once

#include "masks/split.hpp"

namespace grammarkit {

// Whether lower bounds are clamped as well as upper ones. That changes the shortest texts, but not the mask.
enum class Clamp { Upper, Both };

Expr clamp_counters(Pool& pool, Expr lexeme, uint64_t horizon, Clamp clamp);

// A bound on how much shorter `Clamp::Both` makes the way to the end, from the lexeme or any derivative of
// it.
Length hidden_by_clamping(Pool& pool, Expr lexeme, uint64_t horizon);

// Whether the lexeme is an `Except` in which only whole excluded texts are dead ends, and none of their
// prefixes.
bool has_sparse_exclusions(const Pool& pool, Expr lexeme);
// For such a lexeme: keeps the exclusions that a token of the frontier spells to their end.
Expr drop_distant_exclusions(const MaskInputs& inputs, Expr lexeme, Frontier frontier);

// Appends the tokens of the frontier whose rest starts a text of `finite`.
void collect_prefixes(const MaskInputs& inputs, Expr finite, Frontier frontier, std::vector<TokenId>& ids);

}  // namespace grammarkit
