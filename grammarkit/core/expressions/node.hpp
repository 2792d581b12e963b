#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/byte_set.hpp"
#include "base/fingerprint.hpp"

namespace grammarkit {

// An index into a pool. A node's children have smaller indexes than it has; only a rule's body may not.
using Expr = uint32_t;
constexpr Expr kNothing = 0;
constexpr Expr kEmpty = 1;

// What an expression reads: a byte, or `kFirstToken` plus the id of a token that is matched whole.
using Symbol = uint32_t;
constexpr Symbol kFirstToken = 256;

constexpr uint64_t kUnbounded = std::numeric_limits<uint64_t>::max();
inline uint64_t count_down(uint64_t count) { return count == 0 || count == kUnbounded ? count : count - 1; }

// A number of symbols. Finite lengths saturate just below `kEndless`.
using Length = uint32_t;
constexpr Length kEndless = std::numeric_limits<Length>::max();

inline Length saturate(Uint128 length) {
  return static_cast<Length>(std::min<Uint128>(length, kEndless - 1));
}
inline Length plus(Length left, Length right) {
  return left == kEndless || right == kEndless ? kEndless : saturate(uint64_t{left} + right);
}
inline Length times(Length length, uint64_t count) {
  if (length == 0 || count == 0) {
    return 0;
  }
  return length == kEndless || count == kUnbounded ? kEndless : saturate(Uint128{length} * count);
}

// Beside each kind, what it keeps in the fields of `Node`.
enum class Kind : uint8_t {
  Nothing,
  Empty,
  Bytes,      // one byte of `first`
  Concat,     // `left`, then `right`
  Alt,        // one of `right` options, stored from offset `left`
  Repeat,     // `left`, from `low` to `high` times
  Call,       // rule number `left`
  Token,      // one token of class number `left`
  Lexeme,     // `left`, matched as one DFA
  Character,  // `left`, whose texts are single characters
  Words,      // items `[low, high)` of word list `left`, less their first `right` bytes
  Dfa,        // state `right` of DFA `left`, with `low` to `high` units to go
  Except,     // `left` without the finitely many texts of `right`
  Multiples,  // a decimal of kind `left`, in phase `right`, whose digits so far are `high * 2^64 + low`
  Members,    // one or more further entries, from member state `left`
  OpenKey,    // the rest `left` of an undeclared key of kind `high` in member state `low`, after text `right`
  Unknown,    // in masks only: texts that start with a byte of `first` and depend on the text of an open key
};

// How many ways there are to finish a text, wherever in it one stands.
enum class Growth : uint8_t { Unsure, EndlessUntilLastByte, Endless };

// The tokens that run past the end of a lexeme matter only if their next byte may follow it. What may follow
// is rounded up to one of these nested sets, so that grammars share cache entries.
enum class Exit : uint8_t { None, Delimiter, Punctuation, Any };

constexpr ByteSet kWordBytes = ByteSet::range('a', 'z') | ByteSet::range('A', 'Z') |
                               ByteSet::range('0', '9') | ByteSet::range(0x80, 0xFF);
constexpr std::array<ByteSet, 4> kExitBytes = {
    ByteSet(), ByteSet::range(0, 0x1F) | ByteSet::of('"') | ByteSet::of('\\'), ~kWordBytes, ~ByteSet()};

inline const ByteSet& exit_bytes(Exit exit) { return kExitBytes[static_cast<size_t>(exit)]; }
inline Exit exit_for(const ByteSet& next) {
  if (next.meets(kWordBytes)) {
    return Exit::Any;
  }
  if (next.meets(~exit_bytes(Exit::Delimiter))) {
    return Exit::Punctuation;
  }
  return next.empty() ? Exit::None : Exit::Delimiter;
}

struct Node {
  Kind kind = Kind::Nothing;
  bool nullable = false;
  bool regular = true;
  bool pending = false;      // reaches a rule that is not resolved, so the facts here may still grow
  bool counted = false;      // holds a counter
  bool first_token = false;  // may start with a whole token
  Growth growth = Growth::Unsure;
  uint32_t left = 0;
  uint32_t right = 0;
  uint64_t low = 0;
  uint64_t high = 0;
  // Some text is no longer than `shortest`, which is `kEndless` exactly when there is no text. This is what
  // rules out dead ends: a state that cannot finish never looks alive.
  Length shortest = kEndless;
  Length longest = 0;   // no text is longer; meaningful for regular nodes
  Length stride = 0;    // with sure growth: no gap between the lengths of texts is wider
  uint32_t shape = 0;   // a hash of the structure that ignores the values of counters
  ByteSet first{};      // holds every byte that a text starts with, and perhaps others
  Fingerprint print{};  // for a regular node, the same in every pool

  bool is_star() const { return kind == Kind::Repeat && low == 0 && high == kUnbounded; }
  bool is_dead() const { return shortest == kEndless; }
  bool may_start(Symbol symbol) const { return symbol < kFirstToken ? first.has(symbol) : first_token; }
};

}  // namespace grammarkit
