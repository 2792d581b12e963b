#include "tokens/token_index.hpp"

namespace grammarkit {
namespace {

std::vector<Spelling> sorted_spellings(std::span<const std::string_view> tokens) {
  std::vector<Spelling> spellings;
  for (TokenId id = 0; id < tokens.size(); ++id) {
    if (!tokens[id].empty()) {
      spellings.push_back({tokens[id], id});
    }
  }
  std::ranges::stable_sort(spellings, {}, &Spelling::text);
  return spellings;
}

}  // namespace

TokenIndex::TokenIndex(std::span<const std::string_view> tokens, size_t cache_bytes)
    : TokenIndex(tokens, sorted_spellings(tokens), cache_bytes) {}

TokenIndex::TokenIndex(std::span<const std::string_view> tokens, const std::vector<Spelling>& sorted,
                       size_t cache_bytes)
    : trie_(sorted),
      slices_(make_slices(sorted, trie_, tokens.size())),
      long_tokens_(sorted, trie_),
      cache_bytes_(cache_bytes),
      cache_(std::make_shared<MaskCache>(trie_, counters_)) {
  for (std::string_view token : tokens) {
    texts_ += token;
    offsets_.push_back(texts_.size());
    longest_ = std::max(longest_, token.size());
    for (size_t index = 1; index < token.size(); ++index) {
      pairs_.set(pair_number(token[index - 1], token[index]));
    }
  }
}

std::shared_ptr<MaskCache> TokenIndex::cache_within(size_t bytes) {
  std::shared_ptr<MaskCache> evicted;  // freed after the lock is released
  std::lock_guard lock(mutex_);
  if (cache_->memory_bytes() > bytes) {
    evicted = std::exchange(cache_, std::make_shared<MaskCache>(trie_, counters_));
    ++counters_.evictions;
  }
  return cache_;
}

}  // namespace grammarkit
