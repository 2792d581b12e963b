// Putting together the pieces that a walk has found.
#pragma once

#include "masks/walk.hpp"

namespace grammarkit {

// Each of these two reorders the pieces, and returns the first few of them.

// Joins the short lists of a plain walk.
std::span<Piece> with_lists_merged(const MaskInputs& inputs, WalkMemo& memo, std::span<Piece> pieces);
// An ambiguous grammar reaches one piece in many ways, and could leave a different rest after each. The way
// with the shortest is kept. There is at least one piece.
std::span<Piece> without_repeats(Pool& pool, std::span<Piece> pieces, bool is_detailed);

// The tokens that are suspects, or in a doubtful piece and in no other, ascending.
std::vector<TokenId> doubtful_tokens(std::span<const Contribution> contributions, size_t vocabulary_size);

}  // namespace grammarkit
