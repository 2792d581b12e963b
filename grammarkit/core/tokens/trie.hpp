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

// Which kinds some bytes are of: a bit for each of `kKindBytes`, and `kOtherKind` for all else.
using ByteKinds = uint8_t;
constexpr std::array<ByteSet, 3> kKindBytes = {ByteSet::range('a', 'z'), ByteSet::range('A', 'Z'),
                                               ByteSet::range('0', '9')};
constexpr ByteKinds kOtherKind = 1 << kKindBytes.size();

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
  size_t places_below(Place place) const { return nodes_[place].end_below - first_child(place); }
  ByteKinds kinds_below(Place place) const { return nodes_[place].kinds; }
  // The most bytes that a token goes on for after this place, or 255 if that is more.
  size_t height(Place place) const { return nodes_[place].height; }

  // The ids of the tokens that end here. Several can have the same bytes.
  std::span<const TokenId> tokens(Place place) const {
    return {ids_.data() + nodes_[place].first_id, ids_.data() + nodes_[place + 1].first_id};
  }

  std::span<const TokenId> tokens_below(Place place) const {
    return {ids_.data() + nodes_[first_child(place)].first_id,
            ids_.data() + nodes_[nodes_[place].end_below].first_id};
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
    uint8_t height = 0;
    ByteKinds kinds = 0;
  };

  void summarise_subtrees();
  void validate(std::span<const Spelling> spellings) const;

  std::vector<TrieNode> nodes_;  // one more than there are places, to end the last one's ids
  std::vector<uint8_t> bytes_;
  std::vector<TokenId> ids_;
};

}  // namespace grammarkit
