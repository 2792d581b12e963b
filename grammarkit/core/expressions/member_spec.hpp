// What a list of keyed entries may hold, and how far one has got. `members.hpp` turns these into nodes.
#pragma once

#include "expressions/pool.hpp"

namespace grammarkit {

struct MemberSpec {
  struct Entry {
    std::string key;
    Expr tail;
    bool required = false;
    bool conditional = false;  // set by `prepare_spec`: the condition reads it
  };
  // A kind of undeclared entry.
  struct Other {
    Expr key;
    Expr tail;
    uint32_t marks;  // those that an entry of this kind carries
    // Set by `prepare_spec`: while the list is shorter than `low`, how many keys this kind has, and the most
    // bytes that the shortest unused one takes.
    uint64_t capacity = kUnbounded;
    Length key_length = 0;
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
  std::vector<uint32_t> required{};  // the numbers of those entries, ascending
  std::vector<uint32_t> by_key{};    // in any order: the numbers of all entries, ascending by key
  Expr declared = kNothing;          // if there are others: all declared keys
  Fingerprint print{};

  std::vector<Expr> parts() const;
  bool counts_entries() const { return low > 1 || high != kUnbounded; }
};

// Checks a caller's spec. Raises `std::invalid_argument`.
void check_spec(const Pool& pool, const MemberSpec& spec);
// Sets the fields that follow from the others.
void prepare_spec(Pool& pool, MemberSpec& spec);

// What has been written, as far as it bears on the future. Equal futures should give equal values.
struct Progress {
  uint64_t count = 0;              // entries so far, if the spec counts them; stops at `low` without a `high`
  uint32_t next = 0;               // in order: the first declared entry that is not passed
  uint32_t missing_marks = 0;      // those of the spec that no entry has carried yet
  std::string taken{};             // a flag for each declared entry; empty in order without a condition
  std::vector<uint64_t> others{};  // entries of each undeclared kind, while `count < low`
  Expr used = kNothing;            // the keys that no undeclared entry may have

  bool operator==(const Progress&) const = default;
};

// Before the first entry.
Progress no_progress(const MemberSpec& spec);
Progress with_entry(const MemberSpec& spec, Progress progress, uint32_t entry);
Progress with_other(const MemberSpec& spec, Progress progress, uint32_t kind);

bool is_available(const MemberSpec& spec, const Progress& progress, uint32_t entry);

}  // namespace grammarkit
