#include "tokens/trie.hpp"

namespace grammarkit {

Trie::Trie(std::span<const Spelling> tokens) : nodes_(1), bytes_(1), parents_(1) {
  ids_.reserve(tokens.size());
  places_.reserve(tokens.size());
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
      nodes_.push_back({.first_id = static_cast<uint32_t>(ids_.size()),
                        .depth = static_cast<uint16_t>(std::min<size_t>(depth + 1, UINT16_MAX))});
      bytes_.push_back(static_cast<uint8_t>(next));
      parents_.push_back(place);
      size_t ended = 0;
      size_t count = 0;
      for (; count < longer.size() && longer[count].text[depth] == next; ++count) {
        if (longer[count].text.size() == depth + 1) {
          ids_.push_back(longer[ended++].id);
          places_.push_back(static_cast<Place>(size() - 1));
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
  parents_.shrink_to_fit();
  for (auto place = static_cast<Place>(size()); place-- > 0;) {
    nodes_[place].end_below = has_children(place) ? end_below(end_child(place) - 1) : first_child(place);
  }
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
      INVARIANT(parent(next) == place);
      places += 1 + end_below(next) - first_child(next);
      ids += tokens(next).size() + tokens_below(next).size();
    }
    INVARIANT(places == end_below(place) - first_child(place) && ids == tokens_below(place).size());
  }
  INVARIANT(tokens_below(kRoot).size() == spellings.size());
  for (const auto& [text, id] : spellings) {
    Place place = kRoot;
    for (size_t index = 0; index < text.size(); ++index) {
      place = child(place, static_cast<uint8_t>(text[index]));
      INVARIANT(place != kNowhere && depth(place) == std::min<size_t>(index + 1, UINT16_MAX));
    }
    INVARIANT(TokenView{tokens(place)}.has(id));
  }
}

void Trie::collect(Place place, std::vector<TokenId>& ids) const {
  ids.insert(ids.end(), tokens(place).begin(), tokens(place).end());
  ids.insert(ids.end(), tokens_below(place).begin(), tokens_below(place).end());
}

}  // namespace grammarkit
