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

// `horizon` is the length of the longest token, or of the longest that is not among the `LongTokens`. Each
// round of a repetition reads a byte, so no token starts more than `horizon` rounds. It cannot tell an upper
// bound beyond that from none, nor one lower bound beyond that from another. With tokens of up to 4 bytes,
// `[a-z]{100,9000}` has the mask of `[a-z]{5,}`.
//
// The counter of a `Dfa` also decides which states are alive, however far away the end is. So it is clamped
// only where it cannot do that within a token.
Expr clamp_counters(Pool& pool, Expr lexeme, uint64_t horizon, Clamp clamp);

// A bound on how much shorter `Clamp::Both` makes the way to the end, from the lexeme or any derivative of
// it.
Length hidden_by_clamping(Pool& pool, Expr lexeme, uint64_t horizon);

// The lexeme up to the first counter that no token can use up, and with that one clamped. Two tokens that
// lead to one state of the result lead to one state of the lexeme, which `Clamp::Both` does not promise: it
// makes the options of `"a" x{200} | "b" x{300}` alike.
Expr within_reach(Pool& pool, Expr lexeme, uint64_t horizon);

// Whether the lexeme is an `Except` in which only whole excluded texts are dead ends, and none of their
// prefixes.
bool has_sparse_exclusions(const Pool& pool, Expr lexeme);
// For such a lexeme: keeps the exclusions that a token of the frontier spells to their end.
//
// The others cannot change the split. A token stays inside if some way to finish it is not excluded. By sure
// `Growth`, it has endlessly many ways, which finitely many exclusions cannot use up, or else it is itself a
// whole text. And a token leaves only after a whole text. So an exclusion matters only to a token that spells
// all of it: in `[a-z]* ":"` without "id:" and "name:", the token "name" is as good as before. Only
// those that start with "id:" or "name:" are lost.
//
// The shortest texts do change, so the budget has to allow for the dropped exclusions.
Expr drop_distant_exclusions(const MaskInputs& inputs, Expr lexeme, Frontier frontier);

}  // namespace grammarkit
