// Runs a lexeme's DFA over the tokens below places of a trie.
//
// A place's descendants lie side by side, each after its parent. So one pass over them gives each its state,
// and jumps over what lies below a dead one. The usual visit takes no branch that depends on the trie's
// shape, which makes it several times quicker than going down from child to child.
#pragma once

#include "masks/local_dfa.hpp"

namespace grammarkit {

class Sweep {
 public:
  using State = LocalDfa::State;

  // A place below a start is `leaving` if the lexeme accepts its parent and its byte is in `exit`. If the
  // lexeme `runs_on`, it must also die there or below.
  Sweep(const Trie& trie, LocalDfa& dfa, Meter& meter, Exit exit, bool runs_on);
  Sweep(const Sweep&) = delete;
  ~Sweep();

  // Leaves out the places of the slice's `others` that have only `settled` reasons.
  void skip_settled(const Slice& slice, Slice::Reasons settled);

  // Visits `start`, whose parent has the state `before`, and all below it. For a lexeme that runs on, returns
  // whether it died anywhere.
  bool run(Place start, State before, bool goes_below = true);

  // Of all runs so far: the tokens that stay inside, and the state in which each ends.
  std::span<const TokenId> inside() const { return {buffers_.ids.data(), count_}; }
  std::span<const State> endings() const { return {buffers_.endings.data(), count_}; }
  // The most bytes that any of them needs to finish the lexeme.
  Length worst() const { return worst_; }

  std::vector<Place> leaving;

 private:
  // Each thread keeps these, since new memory for a whole vocabulary costs as much as the pass.
  struct Buffers {
    std::vector<State> states;  // by place
    std::vector<TokenId> ids;
    std::vector<State> endings;
  };

  template <bool kSkips, bool kRunsOn>
  Place visit_while_alive(Place place, Place end);
  void take_tokens(Place first, Place end);
  bool may_leave(State before, Place place) const {
    return dfa_.accepts(before) && exit_.has(trie_.byte(place));
  }
  Place past_dead(Place parent) const;
  void hand_on_exits(Place dead);

  static thread_local Buffers spare_;

  const Trie& trie_;
  LocalDfa& dfa_;
  Meter& meter_;
  ByteSet exit_;
  bool runs_on_;
  const Slice::Reasons* reasons_ = nullptr;
  Slice::Reasons unsettled_ = 0;
  Buffers buffers_;
  size_t count_ = 0;
  Length worst_ = 0;

  Place start_ = kNowhere;
  bool has_died_ = false;
};

}  // namespace grammarkit
