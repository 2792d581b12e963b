// Explicit DFAs, for intersections, differences and length bounds.
//
// The derivative of an intersection can be empty without looking so: after "a", `a.{200}|b` with at most 150
// characters has no text. So these operations are explored at compile time, and states that cannot finish are
// dropped. A length bound is not multiplied into the states: it stays a counter in the node, and is checked
// against a table of the lengths that each state can still reach.
//
// One number for each state and `low` is enough: the fewest units to an end that is at least `low` away. A
// text within `[low, high]` exists exactly if that number is at most `high`. At the start of `(aa)*`, it is 4
// for a `low` of 3: so `[3, 3]` is dead, `[3, 4]` is alive, and `overshoot` is 1.
#pragma once

#include <compare>

#include "expressions/pool.hpp"

namespace grammarkit {

struct Dfa {
  struct Edge {
    ByteSet bytes;
    uint32_t target;
  };
  struct State {
    std::vector<Edge> edges;  // disjoint, and to states that can finish
    bool accepting = false;
    bool ends_unit = false;     // entering this state counts one unit
    Length longest = kEndless;  // no way to an end has more bytes
  };
  struct Distance {
    Length units = kEndless;
    Length bytes = kEndless;
    auto operator<=>(const Distance&) const = default;
  };

  // The state must have an edge for the byte.
  const Edge& edge(uint32_t state, uint8_t byte) const {
    return *std::ranges::find_if(states[state].edges, [&](const Edge& each) { return each.bytes.has(byte); });
  }
  // The nearest end that is at least `low` units away.
  const Distance& distance(uint32_t state, uint64_t low) const {
    return distances[low * states.size() + state];
  }

  std::vector<State> states;        // it starts in state 0
  std::vector<Distance> distances;  // a row of states for each `low` up to that of the bound
  std::shared_ptr<const Dfa> unit;  // what is counted, if anything
  Length overshoot = 0;             // the most by which a finite distance exceeds its `low`
  bool is_endless = false;          // every state has endlessly many texts
  Fingerprint print;
};

// The operands live in `source`, which gains no nodes.
std::shared_ptr<const Dfa> intersection(Pool& source, Expr left, Expr right);
std::shared_ptr<const Dfa> difference(Pool& source, Expr left, Expr right);

Expr dfa_start(Pool& pool, std::shared_ptr<const Dfa> dfa, uint64_t low = 0, uint64_t high = kUnbounded);
Expr limit_length(Pool& pool, Expr regular, Expr unit, uint64_t low, uint64_t high);

Expr dfa_state(Pool& pool, uint32_t number, uint32_t state, uint64_t low, uint64_t high);
Expr derive_dfa(Pool& pool, const Node::Dfa& from, uint8_t byte);

}  // namespace grammarkit
