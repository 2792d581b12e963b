#pragma once

#include "expressions/shortest.hpp"
#include "tokens/trie.hpp"

namespace grammarkit {

// Spells a text in the fewest tokens. The text grows at its front, so texts with one ending share its work.
// By dynamic programming: the best spelling of a suffix is some token, and then the best of what it leaves.
class Speller {
 public:
  // The ids in `avoided` are not used for bytes.
  Speller(const Trie& trie, std::span<const TokenId> avoided) : trie_(trie), avoided_(avoided) {}

  void prepend(const Text& text);
  size_t size() const { return suffixes_.size() - 1; }
  // Keeps only the last `symbols` of the text.
  void shorten(size_t symbols) { suffixes_.resize(symbols + 1); }

  // `kEndless` if the text cannot be spelled.
  Length cost() const { return suffixes_.back().cost; }
  // As many as `cost`, which is finite. Together they are the text.
  std::vector<TokenId> tokens() const;

 private:
  // A suffix of the text, and the first token of its best spelling.
  struct Suffix {
    Symbol first = 0;
    Length cost = 0;
    TokenId token = 0;
    size_t rest = 0;  // the length of the suffix after that token
  };

  Suffix spell(Symbol first) const;
  void validate_first_token(size_t length) const;

  const Trie& trie_;
  std::span<const TokenId> avoided_;
  std::vector<Suffix> suffixes_{1};  // by length
};

}  // namespace grammarkit
