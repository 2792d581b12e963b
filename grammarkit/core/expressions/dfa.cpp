#include "expressions/dfa.hpp"

#include <queue>
#include <stdexcept>

#include "expressions/copy.hpp"
#include "expressions/derive.hpp"

namespace grammarkit {
namespace {

using State = Dfa::State;
using Edge = Dfa::Edge;
using Distance = Dfa::Distance;

// How the right operand bears on the left one. `Count` restarts it each time that it ends.
enum class Product { Intersect, Subtract, Count };

// For the passes over all states, which the limit on those bounds, and which are not on the meter.
void report_at(size_t step) {
  constexpr size_t kStatesPerReport = 1024;
  if (step % kStatesPerReport == kStatesPerReport - 1) {
    Caller::report();
  }
}

void add_edge(State& state, const ByteSet& bytes, uint32_t target) {
  auto parallel = std::ranges::find(state.edges, target, &Edge::target);
  if (parallel == state.edges.end()) {
    state.edges.push_back({bytes, target});
  } else {
    parallel->bytes |= bytes;
  }
}

// A state for each pair of derivatives that some text reaches.
std::vector<State> explore(Pool& source, Expr source_left, Expr source_right, Product product) {
  constexpr uint64_t kWorkPerState = 16;
  Pool pool(source.limits());  // takes the derivatives, which are not needed afterwards
  pool.meter.spend(source.meter.explored);
  struct Bill {
    ~Bill() { payer.explored = worker.work(); }
    Meter& payer;
    const Meter& worker;
  } bill_at_end{source.meter, pool.meter};
  Expr start_left = copy_into(pool, source, source_left);
  Expr start_right = copy_into(pool, source, source_right);
  pool.resolve(start_left);

  std::vector<std::pair<Expr, Expr>> pairs{{start_left, start_right}};
  FlatMap<KeyPair, uint32_t> numbers;
  numbers.insert({start_left, start_right + uint64_t{1}}, 0);
  auto number_of = [&](Expr left, Expr right) {
    KeyPair key{left, right + uint64_t{1}};
    if (numbers.insert(key, static_cast<uint32_t>(pairs.size()))) {
      pairs.emplace_back(left, right);
      pool.limits().enforce(Limit::States, pairs.size());
    }
    return *numbers.find(key);
  };

  std::vector<State> states;
  while (states.size() < pairs.size()) {
    pool.meter.spend(kWorkPerState);
    Expr left = pairs[states.size()].first;
    Expr right = pairs[states.size()].second;
    State& state = states.emplace_back();
    state.ends_unit = product == Product::Count && right == start_right;
    bool right_agrees =
        product == Product::Count ? state.ends_unit : pool[right].nullable == (product == Product::Intersect);
    state.accepting = pool[left].nullable && right_agrees;
    for_each_branch(pool, left, [&](ByteSet unseen, Expr next_left) {
      while (!unseen.empty()) {
        ByteSet bytes = byte_class(pool, right, unseen.least()) & unseen;
        unseen &= ~bytes;
        Expr next_right = derive(pool, right, bytes.least());
        if (product == Product::Count && pool[next_right].nullable) {
          next_right = start_right;
        }
        if (next_right != kNothing || product == Product::Subtract) {
          add_edge(state, bytes, number_of(next_left, next_right));
        }
      }
    });
  }
  return states;
}

std::vector<std::vector<uint32_t>> predecessors_of(const std::vector<State>& states) {
  std::vector<std::vector<uint32_t>> predecessors(states.size());
  for (uint32_t state = 0; state < states.size(); ++state) {
    report_at(state);
    for (const Edge& edge : states[state].edges) {
      predecessors[edge.target].push_back(state);
    }
  }
  return predecessors;
}

Distance through(const State& target, const Distance& onward) {
  return {plus(onward.units, target.ends_unit), plus(onward.bytes, 1)};
}

// Dijkstra's algorithm, backwards from the accepting states.
std::vector<Distance> nearest_ends(const std::vector<State>& states) {
  auto predecessors = predecessors_of(states);
  using Entry = std::pair<Distance, uint32_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  for (uint32_t state = 0; state < states.size(); ++state) {
    if (states[state].accepting) {
      queue.push({{0, 0}, state});
    }
  }
  std::vector<Distance> distances(states.size());
  for (size_t step = 0; !queue.empty(); ++step) {
    report_at(step);
    auto [distance, state] = queue.top();
    queue.pop();
    if (distance < distances[state]) {
      distances[state] = distance;
      for (uint32_t before : predecessors[state]) {
        queue.push({through(states[state], distance), before});
      }
    }
  }
  return distances;
}

// Peels states off from the ends. Those that remain reach a cycle.
void measure_longest(std::vector<State>& states) {
  auto predecessors = predecessors_of(states);
  std::vector<size_t> unmeasured_edges;
  std::vector<uint32_t> ready;
  for (uint32_t state = 0; state < states.size(); ++state) {
    unmeasured_edges.push_back(states[state].edges.size());
    if (states[state].edges.empty()) {
      ready.push_back(state);
    }
  }
  for (size_t step = 0; !ready.empty(); ++step) {
    report_at(step);
    uint32_t state = ready.back();
    ready.pop_back();
    states[state].longest = 0;
    for (const Edge& edge : states[state].edges) {
      states[state].longest = std::max(states[state].longest, plus(states[edge.target].longest, 1));
    }
    for (uint32_t before : predecessors[state]) {
      if (--unmeasured_edges[before] == 0) {
        ready.push_back(before);
      }
    }
  }
}

// Adds the row of distances for the next value of `low`.
void add_distance_row(Dfa& dfa) {
  size_t count = dfa.states.size();
  size_t row = dfa.distances.size();
  dfa.distances.resize(row + count);
  std::vector<bool> done(count);
  // The recursion ends, because a unit is finite: each cycle passes a state that ends one.
  auto measure = [&](auto& self, uint32_t state) -> Distance {
    Distance& best = dfa.distances[row + state];
    if (!done[state]) {
      done[state] = true;
      for (const Edge& edge : dfa.states[state].edges) {
        const State& target = dfa.states[edge.target];
        Distance onward =
            target.ends_unit ? dfa.distances[row - count + edge.target] : self(self, edge.target);
        best = std::min(best, through(target, onward));
      }
    }
    return best;
  };
  for (uint32_t state = 0; state < count; ++state) {
    report_at(row + state);
    measure(measure, state);
  }
}

// Each distance must be the least that the state's edges, or its being an end, give.
void validate(const Dfa& dfa, uint64_t most_low) {
  for (uint32_t number = 0; number < dfa.states.size(); ++number) {
    const State& state = dfa.states[number];
    ByteSet seen;
    for (const Edge& edge : state.edges) {
      INVARIANT(!edge.bytes.empty() && !edge.bytes.meets(seen));
      INVARIANT(dfa.distance(edge.target, 0).bytes != kEndless);
      INVARIANT(plus(dfa.states[edge.target].longest, 1) <= state.longest);
      seen |= edge.bytes;
    }
    for (uint64_t low = 0; low <= most_low; ++low) {
      Distance nearest = state.accepting && low == 0 ? Distance{0, 0} : Distance{};
      for (const Edge& edge : state.edges) {
        const State& target = dfa.states[edge.target];
        nearest = std::min(
            nearest, through(target, dfa.distance(edge.target, target.ends_unit ? count_down(low) : low)));
      }
      INVARIANT(dfa.distance(number, low) == nearest);
      INVARIANT(nearest.units == kEndless || nearest.units - low <= dfa.overshoot);
    }
  }
}

std::shared_ptr<Dfa> finish(std::vector<State> states, uint64_t low, const Limits& limits) {
  auto dfa = std::make_shared<Dfa>();
  dfa->distances = nearest_ends(states);
  auto is_dead = [&](uint32_t state) { return dfa->distances[state].bytes == kEndless; };
  for (State& state : states) {
    std::erase_if(state.edges, [&](const Edge& edge) { return is_dead(edge.target); });
  }
  measure_longest(states);
  dfa->is_endless = true;
  for (uint32_t number = 0; number < states.size(); ++number) {
    report_at(number);
    const State& state = states[number];
    dfa->is_endless &= is_dead(number) || state.longest == kEndless;
    dfa->print = dfa->print.with(state.edges.size() * 4 + state.accepting * 2u + state.ends_unit);
    for (const Edge& edge : state.edges) {
      dfa->print = dfa->print.with(edge.bytes).with(edge.target);
    }
  }
  dfa->states = std::move(states);

  constexpr uint64_t kDistancesPerState = 64;  // a distance is that much cheaper than a state
  size_t count = dfa->states.size();
  limits.enforce(Limit::States, saturate(Uint128{low} * count / kDistancesPerState));
  for (uint64_t row = 0; row < low; ++row) {
    add_distance_row(*dfa);
  }
  for (size_t index = 0; index < dfa->distances.size(); ++index) {
    Length units = dfa->distances[index].units;
    if (units != kEndless) {
      dfa->overshoot = std::max(dfa->overshoot, saturate(units - index / count));
    }
  }
  dfa->print = dfa->print.with(low);
  if constexpr (kValidates) {
    validate(*dfa, low);
  }
  return dfa;
}

}  // namespace

std::shared_ptr<const Dfa> intersection(Pool& source, Expr left, Expr right) {
  return finish(explore(source, left, right, Product::Intersect), 0, source.limits());
}

std::shared_ptr<const Dfa> difference(Pool& source, Expr left, Expr right) {
  return finish(explore(source, left, right, Product::Subtract), 0, source.limits());
}

Expr dfa_start(Pool& pool, std::shared_ptr<const Dfa> dfa, uint64_t low, uint64_t high) {
  constexpr size_t kTypicalStateBytes = sizeof(State) + 4 * sizeof(Edge);
  pool.charge(dfa->states.size() * kTypicalStateBytes + dfa->distances.size() * sizeof(Distance));
  return dfa_state(pool, pool.dfas.add(std::move(dfa)), 0, low, high);
}

Expr limit_length(Pool& pool, Expr regular, Expr unit, uint64_t low, uint64_t high) {
  constexpr Length kLongestUnit = 256;
  if (pool[unit].nullable || pool[unit].longest > kLongestUnit) {
    throw std::invalid_argument("a unit of length must have between 1 and 256 bytes");
  }
  if (low > high || low > pool[regular].longest) {
    return kNothing;
  }
  auto dfa = finish(explore(pool, regular, unit, Product::Count), low, pool.limits());
  pool.meter.explored += dfa->distances.size();
  dfa->unit = difference(pool, unit, kNothing);
  return dfa_start(pool, std::move(dfa), low, high);
}

Expr dfa_state(Pool& pool, uint32_t number, uint32_t state, uint64_t low, uint64_t high) {
  const Dfa& dfa = pool.dfas[number];
  const State& here = dfa.states[state];
  const Distance& distance = dfa.distance(state, low);
  if (distance.bytes == kEndless || distance.units > high) {
    return kNothing;
  }
  if (here.edges.empty() || high == 0) {
    return kEmpty;
  }
  Fingerprint print = seal(dfa.print.with(state).with(low).with(high), Kind::Dfa);
  if (Expr known = pool.find(print)) {
    return known;
  }
  // As to `stride`: from an end, one more byte and a way that repeats no state lead to an end again.
  Node node(Node::Dfa{number, state, low, high},
            {.print = print,
             .shortest = distance.bytes,
             .longest = here.longest,
             .stride = saturate(2 * dfa.states.size()),
             .nullable = here.accepting && low == 0,
             .counted = low > 0 || high != kUnbounded,
             .growth = dfa.is_endless && high == kUnbounded ? Growth::Endless : Growth::Unsure});
  if (dfa.unit) {
    node.longest = std::min(node.longest, times(dfa.unit->states[0].longest, high));
  }
  for (const Edge& edge : here.edges) {
    node.first |= edge.bytes;
  }
  return pool.add(node);
}

Expr derive_dfa(Pool& pool, const Node::Dfa& from, uint8_t byte) {
  const Dfa& dfa = pool.dfas[from.number];
  uint32_t target = dfa.edge(from.state, byte).target;
  if (dfa.states[target].ends_unit) {
    return dfa_state(pool, from.number, target, count_down(from.low), count_down(from.high));
  }
  return dfa_state(pool, from.number, target, from.low, from.high);
}

}  // namespace grammarkit
