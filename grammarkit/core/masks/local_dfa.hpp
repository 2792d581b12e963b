// The part of a lexeme's DFA that one walk of the vocabulary meets, and two ways to spare most of the walk.
#pragma once

#include <deque>

#include "expressions/derive.hpp"
#include "tokens/slice.hpp"

namespace grammarkit {

// A table that is filled a byte class at a time.
class LocalDfa {
 public:
  using State = uint32_t;
  static constexpr State kDead = 0;
  static constexpr State kStart = 1;

  LocalDfa(Pool& pool, Expr start);

  size_t size() const { return exprs_.size(); }
  Expr expr(State state) const { return exprs_[state]; }
  // The move by which a state other than the start was first reached.
  std::pair<State, uint8_t> origin(State state) const { return origins_[state]; }
  bool accepts(State state) const { return pool_[exprs_[state]].nullable; }

  State next(State state, uint8_t byte) {
    const Row& row = rows_[state];
    if (byte < row.least || byte > row.greatest) {
      return kDead;
    }
    State known = cells_[row.offset + byte - row.least];
    return known != kUnseen ? known : fill(state, byte);
  }

 private:
  static constexpr State kUnseen = ~State{0};

  // A cell for each byte from `least` to `greatest`. Until a row is first read, it views the blank one at 0.
  struct Row {
    uint32_t offset = 0;
    uint8_t least = 1;
    uint8_t greatest = 0;
  };

  State state_of(Expr target, std::pair<State, uint8_t> origin);
  State fill(State state, uint8_t byte);

  Pool& pool_;
  std::vector<Expr> exprs_;
  std::vector<std::pair<State, uint8_t>> origins_{1};
  std::vector<Row> rows_;
  std::vector<State> cells_;
  FlatMap<uint64_t, State> states_;
};

// How long a run of one slice's characters a state is sure to take.
class RunMeter {
 public:
  // Every run of at most `characters` stays inside the lexeme, and no token that spells one has to leave it.
  struct Run {
    size_t characters = 0;
    bool is_exact = false;  // none of the slice's longer runs stays inside or leaves
  };

  // In a lexeme that `runs_on`, no token leaves that can stay.
  RunMeter(LocalDfa& dfa, const Slice& slice, Exit exit, bool runs_on)
      : dfa_(dfa),
        character_(*slice.character),
        may_leave_(slice.bytes.meets(exit_bytes(exit))),
        runs_on_(runs_on) {}

  // Afterwards the DFA holds every state that such a run leads to.
  Run from(LocalDfa::State start);

 private:
  // What the rest of one character, whichever it is, makes of a state.
  struct Step {
    std::vector<LocalDfa::State> reached;  // ascending and distinct
    bool some_die = false;
    bool some_accept = false;

    void add(const Step& other);
  };

  const Step& step(LocalDfa::State state, uint32_t within);

  LocalDfa& dfa_;
  const Dfa& character_;
  bool may_leave_;
  bool runs_on_;
  std::deque<Step> steps_;
  FlatMap<KeyPair, const Step*> step_of_;
};

// Sees when a state takes all the tokens below a place, as `\w+` does with most of those that start with "_".
class SubtreeMeter {
 public:
  SubtreeMeter(LocalDfa& dfa, Exit exit, bool runs_on)
      : dfa_(dfa), may_leave_(exit == Exit::Any && !runs_on) {}

  // If so, none of them leaves, and the DFA holds every state that they lead to.
  bool takes_all_below(const Trie& trie, Place place, LocalDfa::State state) {
    constexpr size_t kFewestPlaces = 6;  // fewer are quicker to walk
    ByteKinds kinds = trie.kinds_below(place);
    return kinds < kOtherKind && trie.places_below(place) >= kFewestPlaces &&
           survives(state, kinds, trie.height(place));
  }

 private:
  // Of a state and some kinds: it survives every run of `sure` bytes, and is not known to survive `unsure`.
  struct Bounds {
    uint8_t sure = 0;
    uint8_t unsure = 255;  // the height at which the trie stops counting
  };

  bool survives(LocalDfa::State state, ByteKinds kinds, size_t length);

  LocalDfa& dfa_;
  bool may_leave_;
  size_t tries_left_ = 2000;  // there can be far more runs than tokens
  std::vector<std::array<Bounds, kOtherKind>> bounds_;
};

}  // namespace grammarkit
