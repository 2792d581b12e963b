// A list of keyed entries, such as the members of an object or the items of a set.
//
// As plain rules, n keys in any order would take 2^n of them. Here the rules are made as the text needs them.
// A `MemberState` says what has been written. From it follow the entries that may come next, which are those
// after which the list can still be finished, so no prefix is a dead end:
//
//     Members(s) = key tail After(s + key) | ...        After(s) = separator Members(s) | "" if s is complete
//
// Where undeclared keys must differ, an `OpenKey` node collects the text of one as it is read, and adds it to
// the state when it ends. A mask cannot do that for every token at once. It goes on with a state that lacks
// the text, and stops at an `Unknown` node where the text would matter; tokens that get that far are stepped.
#pragma once

#include "expressions/derive.hpp"
#include "expressions/words.hpp"

namespace grammarkit {

struct MemberSpec {
  struct Entry {
    std::string key;
    Expr tail;
    bool required = false;
    bool conditional = false;  // set by `members`: the condition reads it
  };
  struct Other {
    Expr key;
    Expr tail;
    uint32_t marks;
    // Set by `members`: while the list is shorter than `low`, how many keys this kind has, and the most bytes
    // that the shortest unused one takes.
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
  uint32_t marks = 0;
  // Set by `members`.
  std::vector<uint32_t> required{};  // the numbers of those entries, ascending
  std::vector<uint32_t> by_key{};    // in any order: the numbers of all entries, ascending by key
  Expr declared = kNothing;          // if there are others: all declared keys
  Fingerprint print{};

  std::vector<Expr> parts() const;
  bool counts_entries() const { return low > 1 || high != kUnbounded; }
};

// What has been written, as far as it bears on the future. Equal futures should give equal values.
struct Progress {
  uint64_t count = 0;  // entries so far, if the spec counts them; stops at `low` without a `high`
  uint32_t next = 0;   // in order: the first declared entry that is not passed
  uint32_t missing_marks = 0;
  std::string taken{};             // a flag for each declared entry; empty in order without a condition
  std::vector<uint64_t> others{};  // entries of each undeclared kind, while `count < low`
  Expr used = kNothing;            // the keys that no undeclared entry may have

  bool operator==(const Progress&) const = default;
};

// Before the first entry.
Progress no_progress(const MemberSpec& spec);

struct MemberState {
  std::shared_ptr<const MemberSpec> spec;
  Progress progress;
  // What may come next: a declared key of the first block, an entry after that block, or an undeclared kind
  // with one of its unused keys.
  std::shared_ptr<const WordList> keys{};
  Expr beyond = kNothing;
  std::vector<std::pair<uint32_t, Expr>> other_keys{};
};

Expr members(Pool& pool, MemberSpec spec);
// Works out which entries may come next, and from them the facts of a Members node.
void work_out_members(Pool& pool, Node& node);

// A Members node, unfolded by one entry.
Expr next_entry(Pool& pool, Expr members);
Expr after_key(Pool& pool, uint32_t state, uint32_t entry);
Expr derive_open_key(Pool& pool, const Node& node, uint8_t byte);
// The bytes of an open key so far.
std::string key_text(const Pool& pool, Expr text);

// If the required entries that are still missing make a shortest text of a Members node, appends it and
// returns true. Deriving that text would make a state for each entry, each of which lists all the keys.
bool append_required(Pool& pool, const Node::Members& members, size_t most, Text& text);

// What follows an open key whose text is not known.
struct AfterOpenKey {
  Expr certain;      // exact for any text, but may hold `Unknown`
  Expr optimistic;   // as if the text could be used again
  bool needs_texts;  // finishing takes further undeclared keys, so `optimistic` may repeat the text
};
AfterOpenKey after_open_key(Pool& pool, const Node::OpenKey& key);

}  // namespace grammarkit
