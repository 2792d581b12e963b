#include "tokens/trie.hpp"

namespace grammarkit {
namespace {

ByteKinds kind_of(uint8_t byte) {
  auto kind = std::ranges::find_if(kKindBytes, [&](const ByteSet& bytes) { return bytes.has(byte); });
  return static_cast<ByteKinds>(1 << (kind - kKindBytes.begin()));
}

}  // namespace

Trie::Trie(std::span<const Spelling> tokens) : nodes_(1), bytes_(1) {
  struct Branch {
    Place place;
    size_t depth;
    std::span<const Spelling> longer;  // the tokens that go on below the place
  };
  std::vector<Branch> todo{{kRoot, 0, tokens}};
  while (!todo.empty()) {
    auto [place, depth, longer] = todo.back();
    todo.pop_back();
    size_t waiting = todo.size();
    nodes_[place].first_child = static_cast<Place>(size());
    while (!longer.empty()) {
      char next = longer[0].text[depth];
      nodes_.push_back({.first_id = static_cast<uint32_t>(ids_.size())});
      bytes_.push_back(static_cast<uint8_t>(next));
      size_t ended = 0;
      size_t count = 0;
      for (; count < longer.size() && longer[count].text[depth] == next; ++count) {
        if (longer[count].text.size() == depth + 1) {
          ids_.push_back(longer[ended++].id);
        }
      }
      todo.push_back({static_cast<Place>(size() - 1), depth + 1, longer.subspan(ended, count - ended)});
      longer = longer.subspan(count);
    }
    nodes_[place].children = static_cast<uint16_t>(size() - first_child(place));
    // Walks take the first child first, and then read memory forwards.
    std::reverse(todo.begin() + static_cast<ptrdiff_t>(waiting), todo.end());
  }
  nodes_.push_back({.first_id = static_cast<uint32_t>(ids_.size())});
  nodes_.shrink_to_fit();
  bytes_.shrink_to_fit();
  summarise_subtrees();
  if constexpr (kValidates) {
    validate(tokens);
  }
}

void Trie::validate(std::span<const Spelling> spellings) const {
  for (Place place = kRoot; place < size(); ++place) {
    size_t places = 0;
    size_t ids = 0;
    for (Place next = first_child(place); next != end_child(place); ++next) {
      INVARIANT(next > place && (next == first_child(place) || byte(next - 1) < byte(next)));
      places += 1 + places_below(next);
      ids += tokens(next).size() + tokens_below(next).size();
    }
    INVARIANT(places == places_below(place) && ids == tokens_below(place).size());
  }
  INVARIANT(tokens_below(kRoot).size() == spellings.size());
  for (const auto& [text, id] : spellings) {
    Place place = kRoot;
    for (size_t index = 0; index < text.size(); ++index) {
      auto next = static_cast<uint8_t>(text[index]);
      INVARIANT(height(place) >= std::min<size_t>(text.size() - index, 255));
      INVARIANT((kinds_below(place) & kind_of(next)) != 0);
      place = child(place, next);
      INVARIANT(place != kNowhere);
    }
    INVARIANT(TokenView{tokens(place)}.has(id));
  }
}

void Trie::summarise_subtrees() {
  for (auto place = static_cast<Place>(size()); place-- > 0;) {
    TrieNode& node = nodes_[place];
    node.end_below = end_child(place);
    for (Place next = first_child(place); next != end_child(place); ++next) {
      const TrieNode& lower = nodes_[next];
      node.end_below = std::max(node.end_below, lower.end_below);
      node.height = std::max(node.height, static_cast<uint8_t>(std::min(lower.height + 1, 255)));
      node.kinds |= static_cast<ByteKinds>(lower.kinds | kind_of(bytes_[next]));
    }
  }
}

void Trie::collect(Place place, std::vector<TokenId>& ids) const {
  ids.insert(ids.end(), tokens(place).begin(), tokens(place).end());
  ids.insert(ids.end(), tokens_below(place).begin(), tokens_below(place).end());
}

}  // namespace grammarkit
