// A vocabulary, as the core sees it. All but the cache is fixed when it is built.
#pragma once

#include <bitset>

#include "tokens/mask_cache.hpp"
#include "tokens/slice.hpp"

namespace grammarkit {

class TokenIndex {
 public:
  // A token without bytes never matches text.
  TokenIndex(std::span<const std::string_view> tokens, size_t cache_bytes);

  size_t size() const { return offsets_.size() - 1; }
  std::string_view text(TokenId id) const {
    return std::string_view(texts_).substr(offsets_[id], offsets_[id + 1] - offsets_[id]);
  }
  size_t longest() const { return longest_; }
  const Trie& trie() const { return trie_; }
  const std::vector<Slice>& slices() const { return slices_; }
  const LongTokens& long_tokens() const { return long_tokens_; }

  // Whether some token has these two bytes side by side.
  bool has_pair(char first, char second) const { return pairs_[pair_number(first, second)]; }

  // The cache to use for one mask. Holding it keeps all of its entries alive.
  std::shared_ptr<MaskCache> cache() { return cache_within(cache_bytes_); }
  // Dropping a full cache takes milliseconds, so a new grammar does it a little early, and spares a step.
  void make_room() { cache_within(cache_bytes_ - cache_bytes_ / 32); }
  const CacheCounters& counters() const { return counters_; }

 private:
  std::shared_ptr<MaskCache> cache_within(size_t bytes);
  TokenIndex(std::span<const std::string_view> tokens, const std::vector<Spelling>& sorted,
             size_t cache_bytes);
  static size_t pair_number(char first, char second) {
    return static_cast<uint8_t>(first) * size_t{256} + static_cast<uint8_t>(second);
  }

  std::string texts_;
  std::vector<size_t> offsets_{0};
  size_t longest_ = 0;
  std::bitset<256 * 256> pairs_;
  Trie trie_;
  std::vector<Slice> slices_;
  LongTokens long_tokens_;

  size_t cache_bytes_;
  CacheCounters counters_;
  std::mutex mutex_;  // guards `cache_`, the pointer
  std::shared_ptr<MaskCache> cache_;
};

}  // namespace grammarkit
