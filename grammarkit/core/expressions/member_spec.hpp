// What a list of keyed entries may hold, and how far one has got. `members.hpp` turns these into nodes.
#pragma once

#include "expressions/pool.hpp"

namespace grammarkit {

struct MemberSpec {
  struct Entry {
    std::string key;  // neighbours may share one, if the condition allows at most one of them
    Expr tail;
    bool required = false;
    bool repeats = false;      // once written, it may come again anywhere, and is not counted again
    bool conditional = false;  // set by `prepare_spec`: the condition reads it
  };
  // A kind of undeclared entry.
  struct Other {
    Expr key;
    Expr tail;
    uint32_t marks;                   // those that an entry of this kind carries
    std::optional<uint32_t> wider{};  // a kind that has all its keys (masks/narrower.hpp)
  };
  // One of the shortest undeclared keys, with which a list that is too short can be filled up.
  struct Spare {
    std::string key;
    uint32_t kind;
  };
  // Reads whether one entry is present. A state holds the next layer's state for absent and present, or -1.
  struct Layer {
    uint32_t entry;
    std::vector<std::pair<int32_t, int32_t>> states;
  };

  std::vector<Entry> entries;
  std::vector<Other> others;
  std::vector<Layer> condition;
  Expr separator = kEmpty;
  bool ordered = true;
  bool distinct = false;
  uint64_t low = 0;
  uint64_t high = kUnbounded;
  // A bit for each demand of the form "some undeclared entry is such and such". The list may end only once
  // each bit has been carried by an entry. "Some value is not a string" is one bit and two kinds: any key
  // with any value, which carries nothing, and any key with a value that is not a string, which carries the
  // bit. An entry that fits both kinds is read both ways.
  uint32_t marks = 0;
  // Set by `prepare_spec`.
  std::vector<uint32_t> required{};   // the numbers of those entries, ascending
  std::vector<uint32_t> repeating{};  // the same for those
  std::vector<uint32_t> by_key{};     // in any order: the numbers of all entries, ascending by key
  Expr declared = kNothing;           // if there are others: all declared keys
  // If keys must differ and none carries a mark: `low` of each kind, or all that it has. Fewer than `low` are
  // used while the list is too short, so they never run out. They are numbered after the declared entries.
  std::vector<Spare> spares{};
  std::vector<uint32_t> spares_by_key{};
  Expr spare_keys = kNothing;
  ByteSet first{};  // of all keys
  Fingerprint print{};

  // Of a declared or a spare entry.
  std::string_view key(uint32_t number) const {
    return is_spare(number) ? spares[number - entries.size()].key : entries[number].key;
  }
  Expr tail(uint32_t number) const {
    return is_spare(number) ? others[spares[number - entries.size()].kind].tail : entries[number].tail;
  }
  bool is_spare(uint32_t number) const { return number >= entries.size(); }
  // The numbers of those that have this key: at most one of each kind.
  std::span<const uint32_t> spares_with(std::string_view text) const {
    return std::ranges::equal_range(spares_by_key, text, {}, [&](uint32_t number) { return key(number); });
  }

  std::vector<Expr> parts() const;
  bool counts_entries() const { return low > 1 || high != kUnbounded; }
};

// Checks a caller's spec. Raises `std::invalid_argument`.
void check_spec(const Pool& pool, const MemberSpec& spec);
// Sets the fields that follow from the others.
void prepare_spec(Pool& pool, MemberSpec& spec);

// What has been written, as far as it bears on the future. Equal futures should give equal values.
struct Progress {
  uint64_t count = 0;          // entries so far, if the spec counts them; stops at `low` without a `high`
  uint32_t next = 0;           // in order: the first declared entry that is not passed
  uint32_t missing_marks = 0;  // those of the spec that no entry has carried yet
  std::string taken{};         // a bit for each declared and spare entry; empty if `next` says it all
  Expr used = kNothing;        // the keys that no undeclared entry may have
  bool has_open_key = false;   // one more key is used, whose text is not known; never so in a node

  bool operator==(const Progress&) const = default;
  bool has(uint32_t number) const { return (taken[number / 8] >> (number % 8)) & 1; }
  uint32_t count_taken(uint32_t from, uint32_t to) const;
  void take(uint32_t number) { taken[number / 8] |= static_cast<char>(1 << (number % 8)); }
};

// Before the first entry.
Progress no_progress(const MemberSpec& spec);
Progress with_entry(const MemberSpec& spec, Progress progress, uint32_t entry);
// This leaves the key free to be used again, unless `with_key` follows.
Progress with_other(const MemberSpec& spec, Progress progress, uint32_t kind);
Progress with_key(Pool& pool, const MemberSpec& spec, Progress progress, std::string_view key);

inline bool is_available(const MemberSpec& spec, const Progress& progress, uint32_t number) {
  return spec.ordered && !spec.is_spare(number) ? number >= progress.next : !progress.has(number);
}

}  // namespace grammarkit
