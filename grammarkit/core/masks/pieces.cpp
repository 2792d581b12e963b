#include "masks/pieces.hpp"

namespace grammarkit {
namespace {

// For ties, since the numbers of expressions are an accident of what was derived first.
bool comes_first(Pool& pool, Expr one, Expr other) {
  constexpr size_t kMostCompared = 64;
  for (size_t most = 1; one != other && most <= kMostCompared; most *= 8) {
    std::array<Text, 2> texts;
    append_shortest(pool, one, most, texts[0]);
    append_shortest(pool, other, most, texts[1]);
    auto [left, right] = std::ranges::mismatch(texts[0], texts[1]);
    if (left != texts[0].end() && right != texts[1].end()) {
      return *left < *right;
    }
  }
  return false;
}

}  // namespace

std::span<Piece> with_lists_merged(const MaskInputs& inputs, WalkMemo& memo, std::span<Piece> pieces) {
  // A long list is shared by many advances, so it is copied only when the pieces grow too many.
  constexpr size_t kLongList = 16;
  constexpr size_t kManyPieces = 12;
  auto lists = std::ranges::partition(pieces, [&](const Piece& each) {
    bool is_left_apart = each.tokens.data.size() > kLongList && pieces.size() < kManyPieces;
    return each.tokens.is_bitmap || each.is_doubtful || is_left_apart;
  });
  if (lists.size() <= 1) {
    return pieces;
  }
  size_t count = 0;
  Length worst = 0;
  for (const Piece& piece : lists) {
    count += piece.tokens.data.size();
    worst = std::max(worst, piece.worst);
  }
  size_t words = mask_words(inputs.index.size());
  bool is_bitmap = prefers_bitmap(count, words);
  std::span<uint32_t> merged = memo.allocate<uint32_t>(inputs.pool, is_bitmap ? words : count);
  std::ranges::fill(merged, 0);
  auto free = merged.begin();
  for (const Piece& piece : lists) {
    if (is_bitmap) {
      piece.tokens.add_to(merged);
    } else {
      free = std::ranges::copy(piece.tokens.data, free).out;
    }
  }
  lists.front() = {{merged, is_bitmap}, worst};
  return {pieces.begin(), lists.begin() + 1};
}

std::span<Piece> without_repeats(Pool& pool, std::span<Piece> pieces, bool is_detailed) {
  auto identity = [&](const Piece& piece) {
    return std::tuple(piece.tokens.data.data(), piece.is_doubtful, is_detailed ? piece.head : kNothing,
                      is_detailed ? piece.frontier.key() : 0);
  };
  std::ranges::sort(pieces, {}, [&](const Piece& piece) { return std::pair(identity(piece), piece.worst); });
  size_t kept = 0;
  for (const Piece& piece : pieces.subspan(1)) {
    Piece& best = pieces[kept];
    if (identity(piece) != identity(best)) {
      pieces[++kept] = piece;
    } else if (piece.worst == best.worst && comes_first(pool, piece.rest, best.rest)) {
      best = piece;
    }
  }
  return pieces.first(kept + 1);
}

std::vector<TokenId> doubtful_tokens(std::span<const Contribution> contributions, size_t vocabulary_size) {
  std::array<std::vector<TokenView>, 2> sets;  // the certain ones, and the doubtful
  std::vector<TokenView> suspects;
  for (const Contribution& contribution : contributions) {
    for (const Piece& piece : contribution.pieces) {
      sets[piece.is_doubtful].push_back(piece.tokens);
      if (piece.is_suspect) {
        suspects.push_back(piece.tokens);
      }
    }
  }
  std::vector<TokenId> ids;
  if (sets[true].empty()) {
    return ids;
  }
  std::array<std::vector<uint32_t>, 2> rows;
  for (bool is_doubtful : {false, true}) {
    rows[is_doubtful].resize(mask_words(vocabulary_size));
    for (const TokenView& tokens : distinct_views(sets[is_doubtful])) {
      tokens.add_to(rows[is_doubtful]);
    }
  }
  std::ranges::transform(rows[true], rows[false], rows[true].begin(),
                         [](uint32_t doubtful, uint32_t certain) { return doubtful & ~certain; });
  for (const TokenView& tokens : suspects) {
    tokens.add_to(rows[true]);
  }
  TokenView{rows[true], true}.for_each([&](TokenId id) { ids.push_back(id); });
  return ids;
}

}  // namespace grammarkit
