// A choice among many words.
//
// A sorted list is a trie that needs no building: the words that start with a prefix are a range of it.
#pragma once

#include <optional>

#include "expressions/pool.hpp"

namespace grammarkit {

struct WordList {
  struct Item {
    std::string_view text;
    Length after = 0;    // the shortest text that follows this word
    uint32_t entry = 0;  // for keys: the number of the declared entry
  };
  std::vector<Item> items;            // ascending, distinct, none empty
  std::shared_ptr<const void> owner;  // keeps the texts alive
  Fingerprint print;
  std::optional<uint32_t> member_state;  // if the words are keys, the state in which one is chosen
};

// What one more byte leaves of a range: the word that it ends, and those that go on.
struct WordStep {
  const WordList::Item* ended;
  Node::Words longer;
};

Expr words(Pool& pool, std::vector<std::string> texts);
Expr word_range(Pool& pool, const Node::Words& range);
Expr all_words(Pool& pool, std::shared_ptr<const WordList> list);
WordStep step_words(const WordList& list, const Node::Words& range, uint8_t byte);
Expr after_word(Pool& pool, const WordList& list, const WordList::Item& item);
Expr derive_words(Pool& pool, const Node::Words& range, uint8_t byte);

}  // namespace grammarkit
