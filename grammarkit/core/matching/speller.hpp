// Spelling the shortest texts of an arena's states in the fewest tokens.
//
// A text is built from its end, by dynamic programming: the best spelling of a suffix is some token, and then
// the best of what it leaves. Texts share their suffixes, and what an expression makes of a suffix is
// remembered. From one step to the next only the top of the stack changes, so only that is spelled again.
#pragma once

#include <unordered_map>

#include "expressions/members.hpp"
#include "pushdown/stack.hpp"
#include "tokens/trie.hpp"

namespace grammarkit {

struct ItemList;

// A text, by its number in a speller.
using Suffix = uint32_t;
constexpr Suffix kNoText = 0;

class Speller {
 public:
  // The ids in `avoided` are not used for bytes.
  Speller(Pool& pool, const Trie& trie, std::vector<TokenId> avoided);

  // A shortest text of the expression, and then `after`.
  Suffix spell(Expr expr, Suffix after);
  // The cheapest of the stack's shortest readings. It may be null.
  Suffix spell(const Stack* stack);

  // The most that `low` to `high` shortest texts of the item cost, with `after` behind them.
  Length dearest_rounds(Expr item, uint64_t low, uint64_t high, Suffix after);

  // So many tokens can spell the text; `kEndless` if none can. It may be a few too many for a long list.
  Length cost(Suffix text) const { return cells_[text].cost; }
  // The first of those tokens, and the text that it leaves. Nothing if the text is empty, or starts with a
  // gap.
  std::optional<std::pair<TokenId, Suffix>> first_token(Suffix text) const;
  // The fewest tokens that spell the text, if they are at most `most`. This takes time for all of it.
  std::optional<std::vector<TokenId>> tokens(Suffix text, uint64_t most);

  // Whichever entry a list takes next in this state, what it then owes takes at least so many fewer tokens
  // than bytes.
  Length saving(uint32_t state);

  // What a long list owes after an open key. If the key turns out to be a spare that the list counted on, the
  // next cheapest entry takes that one's place, whichever it was. So one sum serves for all such keys.
  struct Exchange {
    Suffix likely;  // the further entries after any other key
    Suffix full;    // the same with that next entry
    // By number: what `full` costs less without the entry. It is 0 for those that `likely` does not hold, and
    // `kEndless` where it is not known.
    std::vector<Length> relief;
  };
  std::optional<Exchange> exchange(const Node::OpenKey& key, Suffix after);

 private:
  // A symbol and a shorter text. The texts that differ only in their first symbol are chained.
  struct Cell {
    Symbol first = 0;
    Length cost = 0;
    Suffix rest = kNoText;
    Suffix longer = kNoText;
    Suffix sibling = kNoText;  // a gap has none, and keeps its own number here
  };
  // What a list owes differs in the middle after each entry that could come next, so those texts share
  // little. A long list is therefore not spelled out. Its cell is a gap, which costs the sum of its entries'
  // weights.
  struct Gap {
    Expr list;
    size_t skipped;  // the bytes of its shortest text that come before the gap
    Suffix after;
  };
  struct Token {
    Length total = kEndless;
    TokenId id = 0;
    Suffix rest = kNoText;
  };
  // Tables that each serve a range of expressions. A single one would take a step many milliseconds to
  // double.
  using Shards = std::vector<FlatMap<KeyPair, Suffix>>;
  static constexpr Symbol kGap = ~Symbol{0};
  static constexpr size_t kLongList = 8;

  Suffix add(const Cell& cell);
  Suffix prepend(Symbol first, Suffix rest);
  Suffix prepend(std::string_view bytes, Suffix rest);
  Token best_token(Symbol first, Suffix rest) const;
  std::optional<Suffix> spell_whole(Expr expr, Suffix after);
  std::span<const Suffix> spell_rounds(Expr item, uint64_t rounds, Suffix after);
  std::optional<Suffix> spell_owed(Expr members, Suffix after);
  std::optional<Suffix> spell_planned(Expr set, Suffix after);
  Length weight(std::string_view item, Expr separator, std::string_view next);
  Length weight(std::string_view text, const ItemList& place, Expr separator, Suffix after);
  Length weight(const ItemList& plan, Expr separator, Suffix after);
  Suffix add_gap(const Gap& gap, Length total);
  std::span<const Length> weights(const MemberState& state, std::span<const uint32_t> wanted);
  Suffix cheaper(Suffix one, Suffix other) const;
  FlatMap<KeyPair, Suffix>& shard(Shards& shards, Expr expr);
  void remember(FlatMap<KeyPair, Suffix>& memo, const KeyPair& key, Suffix text);
  void charge(size_t bytes);

  Pool& pool_;
  const Trie& trie_;
  std::vector<TokenId> avoided_;
  StableVector<Cell> cells_;
  Shards of_exprs_;                     // by the expression and what follows it
  Shards of_stacks_;                    // by fingerprint, in the shard of the top
  FlatMap<KeyPair, Suffix> of_joints_;  // by the texts of `weight`
  FlatMap<KeyPair, Length> of_plans_;   // their weights
  StableVector<Gap> gaps_;
  std::unordered_map<uint64_t, std::vector<Suffix>> rounds_;  // by the item and what follows; then by count
  std::unordered_map<const MemberPrices*, std::vector<Length>> weights_;
  std::unordered_map<uint32_t, Length> savings_;
};

}  // namespace grammarkit
