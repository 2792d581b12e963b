// The parts of lexemes' DFAs that walks of the vocabulary have met, and a way to spare most of a walk.
#pragma once

#include <deque>

#include "expressions/derive.hpp"
#include "tokens/slice.hpp"

namespace grammarkit {

// A table that is filled a byte class at a time.
class LocalDfa {
  struct Row;

 public:
  using State = uint32_t;
  static constexpr State kDead = 0;
  static constexpr State kUnseen = ~State{0};

  // What is known so far, for a tight loop. It lasts until the DFA grows.
  struct Table {
    State next(State state, uint8_t byte) const {
      const Row& row = rows[state];
      uint32_t column = byte - uint32_t{row.least};
      uint32_t in_row =
          -uint32_t{column < row.width};  // all bits or none, since a branch would often be wrong
      return cells[(row.offset + column) & in_row];
    }
    bool accepts(State state) const { return rows[state].shortest == 0; }

    const Row* rows;
    const State* cells;
  };

  explicit LocalDfa(Pool& pool) : pool_(pool), rows_(1), cells_(kBlankRow + 256, kUnseen) {
    cells_[0] = kDead;
  }

  // States are numbered from 1, as they are met. `origin` is the move that leads to this one.
  State state_of(Expr expr, std::pair<State, uint8_t> origin = {});
  size_t size() const { return rows_.size(); }
  Expr expr(State state) const { return rows_[state].expr; }
  const ByteSet& first(State state) const { return pool_[expr(state)].first; }
  std::pair<State, uint8_t> origin(State state) const { return {rows_[state].parent, rows_[state].byte}; }
  Length shortest(State state) const { return rows_[state].shortest; }
  bool accepts(State state) const { return shortest(state) == 0; }
  size_t memory_bytes() const {
    return rows_.capacity() * sizeof(Row) + cells_.capacity() * sizeof(State) + states_.memory_bytes();
  }

  Table table() const { return {rows_.data(), cells_.data()}; }
  State next(State state, uint8_t byte) {
    State known = table().next(state, byte);
    return known != kUnseen ? known : fill(state, byte);
  }

 private:
  static constexpr uint32_t kBlankRow = 1;  // The cell before it is for all bytes that a row lacks.

  // A cell for each of `width` bytes from `least` on. Until a row is first read, it views the blank one.
  struct Row {
    uint32_t offset = kBlankRow;
    uint16_t width = 0;
    uint8_t least = 0;
    uint8_t byte = 0;
    State parent = kDead;
    Expr expr = kNothing;
    Length shortest = kEndless;
  };

  State fill(State state, uint8_t byte);

  Pool& pool_;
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
    bool is_exact = false;       // none of the slice's longer runs stays inside or leaves
    Length worst = 0;            // after any such run, this many bytes can finish the lexeme
    Slice::Reasons settled = 0;  // the tokens with `kLongRun` stay inside, and those with any other here die
  };

  explicit RunMeter(LocalDfa& dfa) : dfa_(dfa) {}

  // In a lexeme that `runs_on`, no token leaves that can stay.
  Run measure(LocalDfa::State start, const Slice& slice, Exit exit, bool runs_on);
  size_t memory_bytes() const { return steps_.size() * 2 * sizeof(Step) + step_of_.memory_bytes(); }

 private:
  // What the rest of one character, whichever it is, makes of a state.
  struct Step {
    std::vector<LocalDfa::State> reached;  // ascending and distinct
    bool some_die = false;
    bool some_accept = false;

    void add(const Step& other);
  };

  const Step& step(LocalDfa::State state, const Dfa& character, uint32_t within);
  std::optional<Run> if_none_dies(LocalDfa::State start, const Dfa& character, bool may_accept);
  Run if_all_die_together(LocalDfa::State start, const Dfa& character, bool may_leave);

  LocalDfa& dfa_;
  std::deque<Step> steps_;
  FlatMap<KeyPair, const Step*> step_of_;
};

// What the splits of one arena share. Neighbouring states of a lexeme lead to nearly the same others.
struct SharedDfa {
  explicit SharedDfa(Pool& pool) : dfa(pool), runs(dfa) {}
  size_t memory_bytes() const { return dfa.memory_bytes() + runs.memory_bytes(); }

  LocalDfa dfa;
  RunMeter runs;
};

}  // namespace grammarkit
