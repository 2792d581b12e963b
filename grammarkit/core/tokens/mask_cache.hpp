// What a vocabulary remembers about lexemes, for all of its grammars.
//
// Entries point at one another and are never removed one by one. When a cache outgrows its budget, the
// vocabulary starts a new one, and the old one goes when the last mask that uses it is written.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "expressions/pool.hpp"
#include "tokens/trie.hpp"

namespace grammarkit {

struct PlaceSet;

// The rests of some tokens, as the places of their next bytes: a set of places, or the children of one.
struct Frontier {
  const PlaceSet* set = nullptr;
  Place parent = kNowhere;

  bool empty() const { return !set && parent == kNowhere; }
  bool is_root() const { return parent == kRoot; }
  // Never zero. Sets are interned, so within one cache equal sets have equal keys.
  uint64_t key() const { return set ? reinterpret_cast<uintptr_t>(set) : uint64_t{parent} * 2 + 1; }
  bool operator==(const Frontier&) const = default;
};
constexpr Frontier kAllTokens{nullptr, kRoot};

// What one byte makes of a frontier: the tokens that it ends, and the rests of those that go on.
struct Followed {
  std::span<const TokenId> ended;
  Frontier rest;
};

// One or more distinct places, none of them the root, grouped by their bytes.
struct PlaceSet {
  // The places `[begin, end)`, which have the same byte.
  struct Run {
    uint32_t begin = 0;
    uint32_t end = 0;
    mutable std::atomic<bool> is_followed = false;  // on first use
    mutable Followed followed;
  };
  ByteSet bytes;
  std::array<uint8_t, 256> run_of{};  // for the bytes in `bytes`
  std::vector<Run> runs;
  std::vector<Place> places;
};

// How a lexeme divides the tokens of a frontier.
struct Split {
  TokenSet inside;  // those that end within it: context-independent
  // The rests of those that run past its end: context-dependent. The second holds only `LongTokens`, so that
  // all the long counts of a repetition have the same first, and share what becomes of it.
  std::array<Frontier, 2> leaving;
  Frontier unsettled;  // those of the frontier's places, or more, below which a token is not inside
  Length worst;        // after any token of `inside`, this many bytes can finish it
};

// The tokens that end in one state of a lexeme. The first group is that of its start, and each other's state
// is reached by `byte` from that of an earlier one.
struct TokenGroup {
  uint32_t parent;
  uint8_t byte;
  TokenSet tokens;
};
using Groups = std::vector<TokenGroup>;

// Tokens that end inside an expression.
struct Piece {
  TokenView tokens;
  Length worst = 0;          // after any of them, this many bytes can finish the expression
  bool is_doubtful = false;  // each is allowed only if it can really be read, as after an open key

  // Kept only by a detailed walk.
  bool is_split = false;  // they are all that stay inside the head's lexeme
  Expr head = kNothing;   // the lexeme, words or open key in which they end, unless they all leave the same
  Frontier frontier{};    // where they entered it
  Expr rest = kEmpty;     // what remains of the expression after it

  bool is_suspect = false;  // doubtful even if another piece has them (masks/rivals.hpp)
};

// The result of running a frontier through an expression. Every token in it has read at least one byte.
struct Advance {
  std::span<const Piece> pieces;
  std::span<const Frontier> leaving;
};

struct CacheCounters {
  std::atomic<uint64_t> hits = 0;
  std::atomic<uint64_t> misses = 0;
  std::atomic<uint64_t> evictions = 0;
};

// Safe for threads. The mutex is held for a look-up or an insertion, never while an entry is worked out.
class MaskCache {
 public:
  MaskCache(const Trie& trie, CacheCounters& counters) : trie_(trie), counters_(counters) {}

  Frontier frontier(std::span<const Place> places);
  std::optional<Followed> follow(Frontier from, uint8_t byte);
  bool meets(Frontier frontier, const ByteSet& bytes) const;
  bool has(Frontier frontier, Place place) const;

  template <typename Visit>
  void for_each_place(Frontier frontier, Visit&& visit) const {
    if (frontier.empty()) {
      return;
    }
    if (frontier.set) {
      std::ranges::for_each(frontier.set->places, visit);
      return;
    }
    for (Place place = trie_.first_child(frontier.parent); place != trie_.end_child(frontier.parent);
         ++place) {
      visit(place);
    }
  }

  template <typename Make>
  const Split& split(const Fingerprint& key, Make&& make) {
    return find_or_make(splits_, key, make);
  }
  template <typename Make>
  const Groups& groups(const Fingerprint& key, Make&& make) {
    return find_or_make(groups_, key, make);
  }

  // The advances of the expressions that grammars have in common. Null if there is none yet.
  const Advance* advance(const Fingerprint& key) const;
  // Copies what it views, but for splits.
  void keep_advance(const Fingerprint& key, const Advance& advance);

  size_t entries() const;
  size_t memory_bytes() const { return bytes_; }

 private:
  template <typename Entry>
  struct Table {
    FlatMap<KeyPair, const Entry*> by_key;
    std::deque<Entry> entries;
  };

  struct KeptAdvance : Advance {
    std::vector<Piece> own_pieces;
    std::vector<Frontier> own_leaving;
    std::vector<std::vector<uint32_t>> own_tokens;
  };

  static KeyPair key_of(const Fingerprint& print) { return {print.first | 1, print.second}; }

  template <typename Entry>
  const Entry* find(const Table<Entry>& table, const Fingerprint& key) const {
    std::lock_guard lock(mutex_);
    const Entry* const* found = table.by_key.find(key_of(key));
    return found ? *found : nullptr;
  }

  template <typename Entry>
  const Entry& keep(Table<Entry>& table, const Fingerprint& key, Entry entry) {
    constexpr size_t kTableOverhead = 80;
    std::lock_guard lock(mutex_);
    if (!table.by_key.find(key_of(key))) {  // Another thread may have been quicker.
      bytes_ += kTableOverhead + sizeof(Entry) + heap_bytes(entry);
      table.by_key.insert(key_of(key), &table.entries.emplace_back(std::move(entry)));
    }
    return **table.by_key.find(key_of(key));
  }

  template <typename Entry, typename Make>
  const Entry& find_or_make(Table<Entry>& table, const Fingerprint& key, Make&& make) {
    const Entry* found = find(table, key);
    (found ? counters_.hits : counters_.misses).fetch_add(1, std::memory_order_relaxed);
    return found ? *found : keep(table, key, make());
  }

  static size_t heap_bytes(const Split& split);
  static size_t heap_bytes(const Groups& groups);
  static size_t heap_bytes(const PlaceSet& set);
  static size_t heap_bytes(const KeptAdvance& advance);
  Followed follow_place(Place place) const;
  void follow_run(const PlaceSet& set, const PlaceSet::Run& run);

  const Trie& trie_;
  CacheCounters& counters_;
  mutable std::mutex mutex_;
  std::atomic<size_t> bytes_ = 0;
  Table<Split> splits_;
  Table<Groups> groups_;
  Table<PlaceSet> place_sets_;
  Table<KeptAdvance> advances_;
  std::deque<std::vector<TokenId>> ended_;  // what the runs of several places view
};

}  // namespace grammarkit
