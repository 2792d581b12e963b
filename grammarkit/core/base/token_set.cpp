#include "base/token_set.hpp"

namespace grammarkit {

void TokenView::add_to(MaskRow row) const {
  if (!is_bitmap) {
    for (TokenId id : data) {
      allow(row, id);
    }
    return;
  }
  for (size_t word = 0; word < data.size(); ++word) {
    row[word] |= data[word];
  }
}

std::span<TokenView> distinct_views(std::span<TokenView> views) {
  auto identity = [](const TokenView& view) { return std::pair(!view.is_bitmap, view.data.data()); };
  std::ranges::sort(views, {}, identity);
  return {views.begin(), std::ranges::unique(views, {}, identity).begin()};
}

TokenSet::TokenSet(std::span<const TokenView> parts) {
  size_t ids = 0;
  size_t words = 0;
  for (const TokenView& part : parts) {
    if (part.is_bitmap) {
      is_bitmap_ = true;
      words = std::max(words, part.data.size());
    } else if (!part.empty()) {
      ids += part.data.size();
      words = std::max(words, mask_words(size_t{std::ranges::max(part.data)} + 1));
    }
  }
  is_bitmap_ |= prefers_bitmap(ids, words);
  if (is_bitmap_) {
    data_.resize(words);
  } else {
    data_.reserve(ids);
  }
  for (const TokenView& part : parts) {
    if (is_bitmap_) {
      part.add_to(data_);
    } else {
      data_.insert(data_.end(), part.data.begin(), part.data.end());
    }
  }
}

}  // namespace grammarkit
