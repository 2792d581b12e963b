// Runs all the tokens of a frontier through one lexeme. This is the only slow part of a mask, so its results
// are kept with the vocabulary, keyed by the lexeme's structure: a string is split once for all grammars.
#pragma once

#include "masks/local_dfa.hpp"
#include "tokens/token_index.hpp"

namespace grammarkit {

// A walk's view of a grammar and a vocabulary.
struct MaskInputs {
  Pool& pool;
  Expr root;
  const TokenIndex& index;
  MaskCache& cache;
  SharedDfa& shared;
};

// `BesideRuns` is `IfNeeded` for a caller who allows the tokens of the widest slice anyway, so that the split
// need not say anything of those.
enum class Leaving : uint8_t { IfNeeded, Always, BesideRuns };

// A token leaves after at least one byte, and only if its next byte is in `exit`.
//
// A lexeme such as `[^<]+` runs on: nearly every token could leave it at every byte. But a token that can
// stay inside is allowed anyway. So such a lexeme hands on only the places below which some token cannot.
// That will not do for the budget, since the token may get nearer to the end by leaving.
const Split& split(const MaskInputs& inputs, Expr lexeme, Frontier frontier, Exit exit, Leaving leaving);
// The tokens that stay inside, by the state in which they end.
const Groups& groups(const MaskInputs& inputs, Expr lexeme, Frontier frontier);

}  // namespace grammarkit
