#include "matching/speller.hpp"

namespace grammarkit {

void Speller::prepend(const Text& text) {
  for (auto symbol = text.rbegin(); symbol != text.rend(); ++symbol) {
    suffixes_.push_back(spell(*symbol));
  }
}

Speller::Suffix Speller::spell(Symbol first) const {
  if (first >= kFirstToken) {
    return {first, plus(cost(), 1), first - kFirstToken, size()};
  }
  Suffix best{first, kEndless};
  Place place = trie_.child(kRoot, static_cast<uint8_t>(first));
  for (size_t rest = size(); place != kNowhere; --rest) {
    Length total = plus(suffixes_[rest].cost, 1);
    for (TokenId id : trie_.tokens(place)) {
      if (total <= best.cost && std::ranges::find(avoided_, id) == avoided_.end()) {
        best = {first, total, id, rest};
      }
    }
    Symbol next = suffixes_[rest].first;
    place = rest == 0 || next >= kFirstToken ? kNowhere : trie_.child(place, static_cast<uint8_t>(next));
  }
  return best;
}

std::vector<TokenId> Speller::tokens() const {
  std::vector<TokenId> ids;
  for (size_t length = size(); length > 0; length = suffixes_[length].rest) {
    if constexpr (kValidates) {
      validate_first_token(length);
    }
    ids.push_back(suffixes_[length].token);
  }
  INVARIANT(ids.size() == cost());
  return ids;
}

void Speller::validate_first_token(size_t length) const {
  const Suffix& suffix = suffixes_[length];
  if (suffix.first >= kFirstToken) {
    INVARIANT(suffix.first == kFirstToken + suffix.token && suffix.rest == length - 1);
    return;
  }
  Place place = kRoot;
  for (; length > suffix.rest; --length) {
    INVARIANT(suffixes_[length].first < kFirstToken);
    place = trie_.child(place, static_cast<uint8_t>(suffixes_[length].first));
    INVARIANT(place != kNowhere);
  }
  INVARIANT(TokenView{trie_.tokens(place)}.has(suffix.token) && !TokenView{avoided_}.has(suffix.token));
}

}  // namespace grammarkit
