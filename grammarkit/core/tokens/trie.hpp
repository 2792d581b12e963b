// The vocabulary as a byte trie, so that tokens with a common prefix are read, or refused, together.
#pragma once

#include <cstring>
#include <string_view>

#include "base/byte_set.hpp"
#include "base/token_set.hpp"

namespace grammarkit {

// A node of a trie, and so the tokens that start with the bytes on the way to it.
using Place = uint32_t;
constexpr Place kRoot = 0;
constexpr Place kNowhere = ~Place{0};

struct Spelling {
  std::string_view text;
  TokenId id;
};

// Tokens by their bytes. The children of a node lie side by side, after it and ascending by byte. All its
// other descendants follow them without a gap.
class Trie {
 public:
  // Ascending by text; none is empty.
  explicit Trie(std::span<const Spelling> tokens);

  size_t size() const { return bytes_.size(); }
  uint8_t byte(Place place) const { return bytes_[place]; }
  Place first_child(Place place) const { return nodes_[place].first_child; }
  Place end_child(Place place) const { return first_child(place) + nodes_[place].children; }
  bool has_children(Place place) const { return nodes_[place].children != 0; }
  Place end_below(Place place) const { return nodes_[place].end_below; }
  Place parent(Place place) const { return parents_[place]; }
  // The bytes on the way to it, or 65,535 if they are more.
  size_t depth(Place place) const { return nodes_[place].depth; }
  std::span<const Place> parents() const { return parents_; }
  std::span<const uint8_t> bytes() const { return bytes_; }

  // The ids of the tokens that end here. Several can have the same bytes.
  std::span<const TokenId> tokens(Place place) const {
    return {ids_.data() + nodes_[place].first_id, ids_.data() + nodes_[place + 1].first_id};
  }

  std::span<const TokenId> tokens_below(Place place) const {
    return {ids_.data() + nodes_[first_child(place)].first_id,
            ids_.data() + nodes_[end_below(place)].first_id};
  }

  // The ids of the tokens that end at the places `[first, end)`, and the place of each.
  std::pair<std::span<const TokenId>, std::span<const Place>> tokens_between(Place first, Place end) const {
    size_t offset = nodes_[first].first_id;
    size_t count = nodes_[end].first_id - offset;
    return {{ids_.data() + offset, count}, {places_.data() + offset, count}};
  }

  Place child(Place place, uint8_t next) const {
    if (!has_children(place)) {
      return kNowhere;
    }
    const void* found = std::memchr(&bytes_[first_child(place)], next, end_child(place) - first_child(place));
    return found ? static_cast<Place>(static_cast<const uint8_t*>(found) - bytes_.data()) : kNowhere;
  }

  // Appends the tokens that end at the place or below it.
  void collect(Place place, std::vector<TokenId>& ids) const;

 private:
  struct TrieNode {
    Place first_child = 0;
    Place end_below = 0;
    uint32_t first_id = 0;
    uint16_t children = 0;
    uint16_t depth = 0;
  };

  void validate(std::span<const Spelling> spellings) const;

  std::vector<TrieNode> nodes_;  // one more than there are places, to end the last one's ids
  std::vector<uint8_t> bytes_;
  std::vector<Place> parents_;
  std::vector<TokenId> ids_;
  std::vector<Place> places_;  // where each of `ids_` ends
};

}  // namespace grammarkit
