#include "masks/local_dfa.hpp"

namespace grammarkit {

using State = LocalDfa::State;

LocalDfa::LocalDfa(Pool& pool, Expr start) : pool_(pool), exprs_{kNothing}, rows_(1), cells_(256, kUnseen) {
  state_of(start, {kStart, 0});
}

State LocalDfa::state_of(Expr target, std::pair<State, uint8_t> origin) {
  if (target == kNothing) {
    return kDead;
  }
  if (states_.insert(target, static_cast<State>(exprs_.size()))) {
    const ByteSet& first = pool_[target].first;
    exprs_.push_back(target);
    origins_.push_back(origin);
    rows_.push_back(first.empty() ? Row{} : Row{0, first.least(), first.greatest()});
  }
  return *states_.find(target);
}

State LocalDfa::fill(State state, uint8_t byte) {
  if (Row& row = rows_[state]; row.offset == 0) {
    size_t width = size_t{row.greatest} - row.least + 1;
    pool_.meter.spend(width);
    row.offset = static_cast<uint32_t>(cells_.size());
    cells_.resize(cells_.size() + width, kUnseen);
  }
  bool may_start = pool_[exprs_[state]].first.has(byte);
  State target = may_start ? state_of(derive(pool_, exprs_[state], byte), {state, byte}) : kDead;
  ByteSet alike = may_start ? byte_class(pool_, exprs_[state], byte) : ByteSet::of(byte);
  const Row& row = rows_[state];
  INVARIANT(alike.has(byte) && row.least <= alike.least() && alike.greatest() <= row.greatest);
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
const RunMeter::Step& RunMeter::step(State state, uint32_t within) {
  if (const Step* const* known = step_of_.find({state, within})) {
    return **known;
  }
  Step result;
  auto arrive = [&](State next, uint32_t next_within) {
    if (next == LocalDfa::kDead) {
      result.some_die = true;
      return;
    }
    result.some_accept |= dfa_.accepts(next);
    if (character_.states[next_within].accepting) {
      result.reached.push_back(next);
    } else {
      result.add(step(next, next_within));
    }
  };
  for (const Dfa::Edge& edge : character_.states[within].edges) {
    State last = ~State{0};
    edge.bytes.for_each([&](uint8_t byte) {
      State next = dfa_.next(state, byte);
      if (std::exchange(last, next) != next) {
        arrive(next, edge.target);
      }
    });
  }
  sort_distinct(result.reached);
  step_of_.insert({state, within}, &steps_.emplace_back(std::move(result)));
  return steps_.back();
}

RunMeter::Run RunMeter::from(State start) {
  constexpr size_t kMostStates = 64;  // beyond that, the check would cost what the walk does
  std::vector<State> states{start};
  Step all;
  for (size_t count = 0; count < Slice::kMostCharacters; ++count) {
    all.reached.clear();
    for (State state : states) {
      all.add(step(state, 0));
    }
    sort_distinct(all.reached);
    if ((all.some_accept && may_leave_ && (all.some_die || !runs_on_)) || all.reached.size() > kMostStates) {
      return {count, false};
    }
    if (all.some_die) {
      return {count, all.reached.empty()};
    }
    if (all.reached == states) {
      break;
    }
    states.swap(all.reached);
  }
  return {Slice::kMostCharacters, true};
}

bool SubtreeMeter::survives(State state, ByteKinds kinds, size_t length) {
  if (state == LocalDfa::kDead || length == 0) {
    return state != LocalDfa::kDead;
  }
  bounds_.resize(dfa_.size());
  Bounds known = bounds_[state][kinds];
  if (length <= known.sure || length >= known.unsure || tries_left_ == 0) {
    return length <= known.sure;
  }
  --tries_left_;
  bool holds = !(may_leave_ && dfa_.accepts(state));
  State last = ~State{0};
  for (size_t kind = 0; holds && kind < kKindBytes.size(); ++kind) {
    ((kinds >> kind) & 1 ? kKindBytes[kind] : ByteSet()).for_each([&](uint8_t byte) {
      State next = holds ? dfa_.next(state, byte) : last;
      holds = holds && (std::exchange(last, next) == next || survives(next, kinds, length - 1));
    });
  }
  Bounds& bounds = bounds_[state][kinds];
  (holds ? bounds.sure : bounds.unsure) = static_cast<uint8_t>(length);
  return holds;
}

}  // namespace grammarkit
