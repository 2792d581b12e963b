#include "masks/sweep.hpp"

namespace grammarkit {
namespace {

// Marks the state of a place from which, and from whose ancestors, the tokens have been handed on.
constexpr Sweep::State kHandedOn = Sweep::State{1} << 31;

template <typename Item>
void make_room(std::vector<Item>& items, size_t count) {
  if (items.size() < count) {
    items.resize(count);
  }
}

}  // namespace

thread_local Sweep::Buffers Sweep::spare_;

// The buffers are taken, not shared, because a signal's handler may start another sweep during this one.
Sweep::Sweep(const Trie& trie, LocalDfa& dfa, Meter& meter, Exit exit, bool runs_on)
    : trie_(trie),
      dfa_(dfa),
      meter_(meter),
      exit_(exit_bytes(exit)),
      runs_on_(runs_on),
      buffers_(std::exchange(spare_, {})) {
  make_room(buffers_.states, trie.size());
}

Sweep::~Sweep() { spare_ = std::move(buffers_); }

void Sweep::skip_settled(const Slice& slice, Slice::Reasons settled) {
  reasons_ = slice.reasons.data();
  unsettled_ = static_cast<Slice::Reasons>(~settled);
}

bool Sweep::run(Place start, State before, bool goes_below) {
  State state = dfa_.next(before, trie_.byte(start));
  if (state == LocalDfa::kDead || (reasons_ && (reasons_[start] & unsettled_) == 0)) {
    return state == LocalDfa::kDead;
  }
  start_ = start;
  has_died_ = false;
  buffers_.states[start] = state;
  take_tokens(start, start + 1);
  auto visit =
      reasons_
          ? (runs_on_ ? &Sweep::visit_while_alive<true, true> : &Sweep::visit_while_alive<true, false>)
          : (runs_on_ ? &Sweep::visit_while_alive<false, true> : &Sweep::visit_while_alive<false, false>);
  Place end = goes_below ? trie_.end_below(start) : kRoot;
  for (Place place = trie_.first_child(start); place < end;) {
    Place stop = (this->*visit)(place, end);
    take_tokens(place, stop);
    place = stop < end ? past_dead(trie_.parent(stop)) : end;
  }
  return has_died_;
}

// Sets the states from `place` on, and returns the first place whose parent is dead, or `end`.
template <bool kSkips, bool kRunsOn>
Place Sweep::visit_while_alive(Place place, Place end) {
  // Local copies, which stay in registers.
  State* states = buffers_.states.data();
  const Place* parents = trie_.parents().data();
  const uint8_t* bytes = trie_.bytes().data();
  for (LocalDfa::Table table = dfa_.table(); place < end; ++place) {
    State before = states[parents[place]] & (kRunsOn ? ~kHandedOn : ~State{0});
    if (before == LocalDfa::kDead) {
      break;
    }
    State state = table.next(before, bytes[place]);
    if (state == LocalDfa::kUnseen) [[unlikely]] {
      state = dfa_.next(before, bytes[place]);
      table = dfa_.table();
    }
    if (kRunsOn && state == LocalDfa::kDead) {
      hand_on_exits(place);
    } else if (!kRunsOn && table.accepts(before) && exit_.has(bytes[place])) [[unlikely]] {
      leaving.push_back(place);
    }
    states[place] = kSkips ? state * ((reasons_[place] & unsettled_) != 0) : state;
  }
  return place;
}

void Sweep::take_tokens(Place first, Place end) {
  constexpr size_t kPlacesPerStep = 4;
  meter_.spend(1 + (end - first) / kPlacesPerStep);
  auto [ids, places] = trie_.tokens_between(first, end);
  make_room(buffers_.ids, count_ + ids.size());
  make_room(buffers_.endings, count_ + ids.size());
  size_t count = count_;
  Length worst = worst_;
  for (size_t index = 0; index < ids.size(); ++index) {
    if (State state = buffers_.states[places[index]] & ~kHandedOn; state != LocalDfa::kDead) {
      buffers_.ids[count] = ids[index];
      buffers_.endings[count++] = state;
      worst = std::max(worst, dfa_.shortest(state));
    }
  }
  count_ = count;
  worst_ = worst;
}

// The first place after the descendants of a dead one, and of the dead siblings that follow it.
Place Sweep::past_dead(Place parent) const {
  Place last = trie_.end_child(trie_.parent(parent)) - 1;
  while (parent < last && buffers_.states[parent + 1] == LocalDfa::kDead) {
    ++parent;
  }
  return trie_.end_below(parent);
}

// The tokens at and below `dead` cannot stay inside, so they have to leave wherever they can on the way to
// it.
void Sweep::hand_on_exits(Place dead) {
  has_died_ = true;
  for (Place place = dead; place != start_; place = trie_.parent(place)) {
    State& before = buffers_.states[trie_.parent(place)];
    if (may_leave(before & ~kHandedOn, place)) {
      leaving.push_back(place);
    }
    if (std::exchange(before, before | kHandedOn) & kHandedOn) {
      return;
    }
  }
}

}  // namespace grammarkit
