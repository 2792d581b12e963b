// Sets of token ids, and the mask rows that they are written to.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "base/invariant.hpp"

namespace grammarkit {

using TokenId = uint32_t;

// Bit `id % 32` of word `id / 32` is set for an allowed token.
using MaskRow = std::span<uint32_t>;

inline size_t mask_words(size_t tokens) { return (tokens + 31) / 32; }
inline void allow(MaskRow row, TokenId id) { row[id / 32] |= 1u << (id % 32); }
inline void forbid(MaskRow row, TokenId id) { row[id / 32] &= ~(1u << (id % 32)); }
inline bool is_allowed(std::span<const uint32_t> row, TokenId id) {
  return id / 32 < row.size() && ((row[id / 32] >> (id % 32)) & 1);
}

// The row is at least as wide as the bitmap. With pointers, since GCC 12 makes a slow loop of `ranges::copy`.
inline void assign(MaskRow row, std::span<const uint32_t> bitmap) {
  INVARIANT(bitmap.size() <= row.size());
  std::fill(std::copy_n(bitmap.data(), bitmap.size(), row.data()), row.data() + row.size(), 0);
}

// Setting one bit costs about as much as fetching and uniting two words.
inline bool prefers_bitmap(size_t ids, size_t words) { return ids * 2 > words; }

// A view of a list of ids, or of a bitmap in the layout of a mask row.
struct TokenView {
  std::span<const uint32_t> data;
  bool is_bitmap = false;

  bool empty() const { return data.empty(); }
  bool has(TokenId id) const {
    return is_bitmap ? is_allowed(data, id) : std::ranges::find(data, id) != data.end();
  }
  // The row must be wide enough for every id.
  void add_to(MaskRow row) const;

  template <typename Visit>
  void for_each(Visit&& visit) const {
    if (!is_bitmap) {
      std::ranges::for_each(data, visit);
      return;
    }
    for (TokenId word = 0; word < data.size(); ++word) {
      for (uint32_t bits = data[word]; bits != 0; bits &= bits - 1) {
        visit(word * 32 + static_cast<TokenId>(std::countr_zero(bits)));
      }
    }
  }
};

// Reorders the views, and returns each once, bitmaps first. The readings of an ambiguous output share theirs.
std::span<TokenView> distinct_views(std::span<TokenView> views);

// Owns ids in whichever form is quicker to write to a mask.
class TokenSet {
 public:
  TokenSet() = default;
  // The union of the parts.
  explicit TokenSet(std::span<const TokenView> parts);
  explicit TokenSet(std::initializer_list<TokenView> parts)
      : TokenSet(std::span(parts.begin(), parts.size())) {}

  TokenView view() const { return {data_, is_bitmap_}; }
  size_t memory_bytes() const { return data_.capacity() * sizeof(uint32_t); }

 private:
  std::vector<uint32_t> data_;
  bool is_bitmap_ = false;
};

}  // namespace grammarkit
