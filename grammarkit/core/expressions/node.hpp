// One node of the expression DAG: its kind, its operands, and what it knows of its texts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "base/byte_set.hpp"
#include "base/fingerprint.hpp"
#include "base/invariant.hpp"

namespace grammarkit {

// An index into a pool.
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

// No switch over these has a `default`, so the compiler lists the places that a new kind has to be added to.
enum class Kind : uint8_t {
  Nothing,    // no text
  Empty,      // the empty text
  Bytes,      // one byte of `first`
  Concat,     // one expression, then another
  Alt,        // one of several expressions
  Repeat,     // an expression, a bounded or unbounded number of times
  Call,       // the body of a rule
  Token,      // one token of a class, matched whole
  Lexeme,     // a regular expression that is matched as one DFA
  Character,  // a regular expression whose texts are single characters
  Words,      // one word of a sorted list
  Dfa,        // the texts that lead from a state of an explicit DFA to an end
  Except,     // a regular expression without finitely many of its texts
  Multiples,  // the rest of a decimal that is a multiple of a step
  Stretches,  // the rest of a stretch of a source text
  Members,    // one or more further entries of a list
  OpenKey,    // the rest of an undeclared key, and all that follows it in its list
  Items,      // one or more further items of a set of JSON values
  OpenItem,   // the rest of such an item, and all that follows it in its set
  Parse,      // the texts that an LR parser and its lexer accept from a stack
  Unknown,    // in masks only: texts that start with a byte of `first` and depend on the text of an open key
};

// In how many ways a text can be finished, wherever in it one stands. With sure growth, taking finitely many
// texts out of a language makes no dead end of any other prefix, which `drop_distant_exclusions` relies on.
//
//     Endless                [a-z]*      after every prefix, in endlessly many ways
//     EndlessUntilLastByte   [a-z]* ":"  the same, except after a whole text that nothing can follow
//     Unsure                 "ab" | "c"  no promise: with "ab" taken out, "a" is a dead end too
//
// The values ascend with what they promise, so a choice has the least of its options'.
enum class Growth : uint8_t { Unsure, EndlessUntilLastByte, Endless };

// The tokens that run past the end of a lexeme matter only if their next byte may follow it. What may follow
// is rounded up to one of these nested sets, so that grammars share cache entries. Rounding up is safe: it
// hands on more tokens than need be, and what really follows refuses those.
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

// What a node knows of itself and its texts. Once it is not pending, these hold:
//
//  - The facts follow from those of the children, none of which is pending.
//  - It is nullable exactly if `shortest` is 0.
//  - If it is dead it has no first symbol, so nothing is derived from it. If not, it has one or is nullable.
//  - Besides `kNothing`, a node is dead only if it was once pending: it holds a rule that never ends.
struct Facts {
  Fingerprint print{};  // for a regular node, the same in every pool
  ByteSet first{};      // holds every byte that a text starts with, and perhaps others
  // `kEndless` exactly when there is no text. This is what rules out dead ends: a state that cannot finish
  // never looks alive. Otherwise some text is no longer, but for the estimate in `cost_to_finish`.
  Length shortest = kEndless;
  Length longest = 0;  // no text is longer; meaningful for regular nodes
  Length stride = 0;   // with sure growth: the widest gap in length between the ways to finish any prefix
  uint32_t shape = 0;  // a hash of the structure that ignores the values of counters
  bool nullable = false;
  bool regular = true;
  bool pending = false;      // reaches a rule that is not resolved, so the facts here may still grow
  bool counted = false;      // holds a counter
  bool first_token = false;  // may start with a whole token
  Growth growth = Growth::Unsure;

  bool is_dead() const { return shortest == kEndless; }
  bool may_start(Symbol symbol) const { return symbol < kFirstToken ? first.has(symbol) : first_token; }
};

// A tagged union: the facts, a kind, and the operands of that kind. Kind and operands never change. What does
// not fit in a node is kept by its pool, and referred to by number.
//
// Children have smaller indexes than their parent, but for a rule's body. So ascending order is bottom-up.
class Node : public Facts {
 public:
  // Neither is `kNothing` or `kEmpty`.
  struct Concat {
    Expr left;
    Expr right;
  };
  // Two or more options, ascending. None is `kNothing` or an Alt, and at most one is Bytes.
  struct Alt {
    uint32_t offset;  // for `Pool::option`
    uint32_t count;
  };
  // `low <= high`, and `high` is not 0.
  struct Repeat {
    Expr item;
    uint64_t low;
    uint64_t high;
  };
  struct Call {
    uint32_t rule;
  };
  struct Token {
    uint32_t token_class;
  };
  // Of a Lexeme or a Character.
  struct Wrapper {
    Expr inside;
  };
  // The items `[low, high)` of a list, less the first `depth` bytes. They agree on those, and are all longer.
  struct Words {
    uint32_t list;
    uint32_t depth;
    uint64_t low;
    uint64_t high;
  };
  // The state has an end within the bounds.
  struct Dfa {
    uint32_t number;
    uint32_t state;
    uint64_t low;  // bounds on the units that are still to come
    uint64_t high;
  };
  struct Except {
    Expr whole;    // not an Except
    Expr removed;  // finite
  };
  struct Multiples {
    uint32_t decimals;
    uint32_t phase;
    std::array<uint64_t, 2> digits;  // so far, as a `Uint128`, whose alignment would make every node larger
  };
  // The suffixes `[low, high)` of a source, less `depth` pieces and `offset` bytes, on which they agree.
  struct Stretches {
    uint32_t source;
    uint32_t depth;
    uint32_t offset;
    uint32_t low;
    uint32_t high;
  };
  struct Members {
    uint32_t state;
  };
  struct OpenKey {
    Expr rest;       // regular, and not nullable
    Expr text;       // the bytes so far, as a chain that nests to the left
    uint32_t state;  // the member state in which the key began
    uint32_t other;  // which of `MemberSpec::others` it is
  };
  struct Items {
    uint32_t state;
  };
  struct OpenItem {
    Expr rest;  // of the item's own expression, which knows nothing of the other items
    Expr text;  // as in an `OpenKey`
    uint32_t item;
  };
  struct Parse {
    uint32_t parser;
    uint32_t cell;  // the top of the stack
    uint32_t mode;
    uint32_t column;  // so far, while a line is being begun
  };

  // For the kinds that have no operands.
  Node(Kind leaf, const Facts& facts) : Facts(facts), kind_(leaf) {
    INVARIANT(leaf == Kind::Nothing || leaf == Kind::Empty || leaf == Kind::Bytes || leaf == Kind::Unknown);
  }
  Node(Kind wrapper, Wrapper operands, const Facts& facts)
      : Facts(facts), kind_(wrapper), wrapper_(operands) {}
  Node(Concat operands, const Facts& facts) : Facts(facts), kind_(Kind::Concat), concat_(operands) {}
  Node(Alt operands, const Facts& facts) : Facts(facts), kind_(Kind::Alt), alt_(operands) {}
  Node(Repeat operands, const Facts& facts) : Facts(facts), kind_(Kind::Repeat), repeat_(operands) {}
  Node(Call operands, const Facts& facts) : Facts(facts), kind_(Kind::Call), call_(operands) {}
  Node(Token operands, const Facts& facts) : Facts(facts), kind_(Kind::Token), token_(operands) {}
  Node(Words operands, const Facts& facts) : Facts(facts), kind_(Kind::Words), words_(operands) {}
  Node(Dfa operands, const Facts& facts) : Facts(facts), kind_(Kind::Dfa), dfa_(operands) {}
  Node(Except operands, const Facts& facts) : Facts(facts), kind_(Kind::Except), except_(operands) {}
  Node(Multiples operands, const Facts& facts) : Facts(facts), kind_(Kind::Multiples), multiples_(operands) {}
  Node(Stretches operands, const Facts& facts) : Facts(facts), kind_(Kind::Stretches), stretches_(operands) {}
  Node(Members operands, const Facts& facts) : Facts(facts), kind_(Kind::Members), members_(operands) {}
  Node(OpenKey operands, const Facts& facts) : Facts(facts), kind_(Kind::OpenKey), open_key_(operands) {}
  Node(Items operands, const Facts& facts) : Facts(facts), kind_(Kind::Items), items_(operands) {}
  Node(OpenItem operands, const Facts& facts) : Facts(facts), kind_(Kind::OpenItem), open_item_(operands) {}
  Node(Parse operands, const Facts& facts) : Facts(facts), kind_(Kind::Parse), parse_(operands) {}

  Kind kind() const { return kind_; }
  bool is_star() const { return kind_ == Kind::Repeat && repeat_.low == 0 && repeat_.high == kUnbounded; }

  // Each is for nodes of its own kind.
  const Concat& concat() const { return as(Kind::Concat, concat_); }
  const Alt& alt() const { return as(Kind::Alt, alt_); }
  const Repeat& repeat() const { return as(Kind::Repeat, repeat_); }
  const Call& call() const { return as(Kind::Call, call_); }
  const Token& token() const { return as(Kind::Token, token_); }
  const Words& words() const { return as(Kind::Words, words_); }
  const Dfa& dfa() const { return as(Kind::Dfa, dfa_); }
  const Except& except() const { return as(Kind::Except, except_); }
  const Multiples& multiples() const { return as(Kind::Multiples, multiples_); }
  const Stretches& stretches() const { return as(Kind::Stretches, stretches_); }
  const Members& members() const { return as(Kind::Members, members_); }
  const OpenKey& open_key() const { return as(Kind::OpenKey, open_key_); }
  const Items& items() const { return as(Kind::Items, items_); }
  const OpenItem& open_item() const { return as(Kind::OpenItem, open_item_); }
  const Parse& parse() const { return as(Kind::Parse, parse_); }
  const Wrapper& wrapper() const {
    INVARIANT(kind_ == Kind::Lexeme || kind_ == Kind::Character);
    return wrapper_;
  }

 private:
  template <typename Operands>
  const Operands& as(Kind expected, const Operands& operands) const {
    INVARIANT(kind_ == expected);
    return operands;
  }

  Kind kind_;
  union {
    Concat concat_;
    Alt alt_;
    Repeat repeat_;
    Call call_;
    Token token_;
    Words words_;
    Dfa dfa_;
    Except except_;
    Multiples multiples_;
    Stretches stretches_;
    Members members_;
    OpenKey open_key_;
    Items items_;
    OpenItem open_item_;
    Parse parse_;
    Wrapper wrapper_;
  };
};
static_assert(sizeof(Node) <= 96, "a larger node leaves room for fewer states in an arena");

}  // namespace grammarkit
