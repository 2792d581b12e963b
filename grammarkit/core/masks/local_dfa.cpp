#include "masks/local_dfa.hpp"

namespace grammarkit {

using State = LocalDfa::State;

State LocalDfa::state_of(Expr expr, std::pair<State, uint8_t> origin) {
  if (expr == kNothing) {
    return kDead;
  }
  if (states_.insert(expr, static_cast<State>(size()))) {
    const Node& node = pool_[expr];
    Row row{.byte = origin.second, .parent = origin.first, .expr = expr, .shortest = node.shortest};
    if (!node.first.empty()) {
      row.least = node.first.least();
      row.width = static_cast<uint16_t>(node.first.greatest() - row.least + 1);
    }
    rows_.push_back(row);
  }
  return *states_.find(expr);
}

State LocalDfa::fill(State state, uint8_t byte) {
  if (Row& row = rows_[state]; row.offset == kBlankRow) {
    pool_.meter.spend(row.width);
    row.offset = static_cast<uint32_t>(cells_.size());
    cells_.resize(cells_.size() + row.width, kUnseen);
  }
  bool may_start = pool_[expr(state)].first.has(byte);
  State target = may_start ? state_of(derive(pool_, expr(state), byte), {state, byte}) : kDead;
  ByteSet alike = may_start ? byte_class(pool_, expr(state), byte) : ByteSet::of(byte);
  const Row& row = rows_[state];
  INVARIANT(alike.has(byte) && row.least <= alike.least() && alike.greatest() < row.least + row.width);
  alike.for_each([&](uint8_t each) {
    State& cell = cells_[row.offset + each - row.least];
    INVARIANT(cell == kUnseen || cell == target);
    cell = target;
  });
  return target;
}

void RunMeter::Step::add(const Step& other) {
  reached.insert(reached.end(), other.reached.begin(), other.reached.end());
  some_die |= other.some_die;
  some_accept |= other.some_accept;
}

// `within` is the state of the character's own automaton.
const RunMeter::Step& RunMeter::step(State state, const Dfa& character, uint32_t within) {
  KeyPair key{uint64_t{state} << 32 | within, reinterpret_cast<uintptr_t>(&character)};
  if (const Step* const* known = step_of_.find(key)) {
    return **known;
  }
  Step result;
  auto arrive = [&](State next, uint32_t next_within) {
    if (next == LocalDfa::kDead) {
      result.some_die = true;
      return;
    }
    result.some_accept |= dfa_.accepts(next);
    if (character.states[next_within].accepting) {
      result.reached.push_back(next);
    } else {
      result.add(step(next, character, next_within));
    }
  };
  for (const Dfa::Edge& edge : character.states[within].edges) {
    State last = ~State{0};
    edge.bytes.for_each([&](uint8_t byte) {
      State next = dfa_.next(state, byte);
      if (std::exchange(last, next) != next) {
        arrive(next, edge.target);
      }
    });
  }
  sort_distinct(result.reached);
  step_of_.insert(key, &steps_.emplace_back(std::move(result)));
  return steps_.back();
}

// Visits each state once, however many runs lead to it.
std::optional<RunMeter::Run> RunMeter::if_none_dies(State start, const Dfa& character, bool may_accept) {
  constexpr size_t kMostStates = 512;  // beyond that, the check would cost what the walk does
  constexpr Length kLongestCharacter = 4;
  std::vector<State> states{start};
  FlatMap<uint64_t, bool> seen;
  seen.insert(start, true);
  bool some_accept = false;
  size_t done = 0;
  for (size_t count = 0; count < Slice::kMostCharacters; ++count) {
    for (size_t end = states.size(); done < end; ++done) {
      const Step& next = step(states[done], character, 0);
      some_accept |= next.some_accept;
      if (next.some_die || (some_accept && !may_accept) || states.size() > kMostStates) {
        return std::nullopt;
      }
      std::ranges::copy_if(next.reached, std::back_inserter(states),
                           [&](State state) { return seen.insert(state, true); });
    }
  }
  bool is_closed = done == states.size();
  Run run{Slice::kMostCharacters, true};
  bool refuses_controls = !some_accept;
  for (State state : states) {
    run.worst = std::max(run.worst, plus(dfa_.shortest(state), is_closed ? kLongestCharacter : 0));
    refuses_controls &= !dfa_.first(state).meets(Slice::kControls);
  }
  run.settled = is_closed ? Slice::kLongRun : 0;
  run.settled |= !refuses_controls ? 0 : is_closed ? Slice::kControl | Slice::kLateControl : Slice::kControl;
  return run;
}

RunMeter::Run RunMeter::if_all_die_together(State start, const Dfa& character, bool may_leave) {
  constexpr size_t kMostStates = 64;
  std::vector<State> states{start};
  Step all;
  Run run;
  for (bool refuses_controls = true; run.characters < Slice::kMostCharacters; ++run.characters) {
    all.reached.clear();
    for (State state : states) {
      all.add(step(state, character, 0));
      run.worst = std::max(run.worst, dfa_.shortest(state));
      refuses_controls &= !dfa_.first(state).meets(Slice::kControls);
    }
    sort_distinct(all.reached);
    if ((all.some_accept && may_leave) || all.reached.size() > kMostStates) {
      break;
    }
    if (all.some_die) {
      run.is_exact = all.reached.empty();
      run.settled = refuses_controls && !all.some_accept ? Slice::kControl | Slice::kLateControl : 0;
      break;
    }
    states.swap(all.reached);
  }
  return run;
}

RunMeter::Run RunMeter::measure(State start, const Slice& slice, Exit exit, bool runs_on) {
  bool may_leave = slice.bytes.meets(exit_bytes(exit));
  std::optional<Run> run = if_none_dies(start, *slice.character, !may_leave || runs_on);
  return run ? *run : if_all_die_together(start, *slice.character, may_leave);
}

}  // namespace grammarkit
