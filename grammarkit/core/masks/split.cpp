#include "masks/split.hpp"

namespace grammarkit {
namespace {

using State = LocalDfa::State;

// Whether the lexeme may end, and also go on, after each of a few usual bytes. This only chooses between two
// ways to the same mask.
bool runs_on(LocalDfa& dfa, State state, Exit exit) {
  constexpr size_t kBytesTried = 4;
  constexpr ByteSet kPrintable = ByteSet::range('!', '~');
  bool accepted = false;
  for (size_t count = 0; count < kBytesTried && state != LocalDfa::kDead; ++count) {
    ByteSet usual = dfa.first(state) & kPrintable;
    if (exit == Exit::None || !usual.meets(kWordBytes)) {
      return false;
    }
    accepted = dfa.accepts(state);
    state = dfa.next(
        state, usual.has(Slice::kInEveryClass) ? Slice::kInEveryClass : (usual & kWordBytes).greatest());
  }
  return accepted && dfa.accepts(state);
}

// Walks a trie below some places. Calls `arrive(place, state)` for each place that the lexeme reaches, and
// goes below it if that returns true. Calls `leave(place)` for each place whose parent the lexeme accepts and
// whose byte is in `exit`; if the lexeme `runs_on`, only once it has died there or below.
template <typename Arrive, typename Leave>
class TrieWalk {
 public:
  TrieWalk(const Trie& trie, LocalDfa& dfa, Meter& meter, Exit exit, bool runs_on, Arrive arrive, Leave leave)
      : trie_(trie),
        dfa_(dfa),
        meter_(meter),
        exit_(exit),
        runs_on_(runs_on),
        arrive_(arrive),
        leave_(leave) {}

  // Returns whether the lexeme died anywhere.
  bool run(Place start, State first_state) {
    exits_.resize(1);
    has_died_ = false;
    size_t count = 0;
    for (enter(start, first_state, 0); !todo_.empty(); ++count) {
      auto [place, state, last_exit] = todo_.back();
      todo_.pop_back();
      bool may_leave = exit_ != Exit::None && dfa_.accepts(state);
      Place first = trie_.first_child(place);
      for (Place child = trie_.end_child(place); child-- != first;) {
        bool leaves = may_leave && exit_bytes(exit_).has(trie_.byte(child));
        if (leaves && runs_on_) {
          exits_.push_back({child, last_exit});
        } else if (leaves) {
          leave_(child);
        }
        enter(child, state, leaves && runs_on_ ? static_cast<uint32_t>(exits_.size() - 1) : last_exit);
      }
    }
    meter_.spend(count);
    return has_died_;
  }

 private:
  struct Visit {
    Place place;
    State state;
    uint32_t last_exit;
  };
  // A place at which tokens could leave, or `kNowhere` once they have, and the last such on the way to it.
  struct PendingExit {
    Place place = kNowhere;
    uint32_t earlier = 0;
  };

  void enter(Place place, State before, uint32_t last_exit) {
    State state = dfa_.next(before, trie_.byte(place));
    if (state == LocalDfa::kDead) {
      has_died_ = true;
      for (; last_exit != 0 && exits_[last_exit].place != kNowhere; last_exit = exits_[last_exit].earlier) {
        leave_(std::exchange(exits_[last_exit].place, kNowhere));
      }
    } else if (arrive_(place, state) && trie_.has_children(place)) {
      todo_.push_back({place, state, last_exit});
    }
  }

  const Trie& trie_;
  LocalDfa& dfa_;
  Meter& meter_;
  Exit exit_;
  bool runs_on_;
  Arrive arrive_;
  Leave leave_;
  std::vector<Visit> todo_;
  std::vector<PendingExit> exits_;
  bool has_died_ = false;
};

// The widest slice whose tokens the lexeme takes up to some length and no further, if there is one.
std::pair<const Slice*, RunMeter::Run> fitting_slice(const MaskInputs& inputs, State start, Frontier frontier,
                                                     Exit exit, bool is_running) {
  for (const Slice& slice : inputs.index.slices()) {
    if (slice.parent != frontier.parent || slice.first.meets(~inputs.shared.dfa.first(start))) {
      continue;
    }
    RunMeter::Run run = inputs.shared.runs.measure(start, slice, exit, is_running);
    if (run.is_exact && run.characters > 0) {
      return {&slice, run};
    }
  }
  return {nullptr, {}};
}

// Where a word may follow a space, the tokens that start with one are split apart, to use their own slices.
// Returns what the lexeme takes of those that go on after the space, and adds the others to `leaving`.
// Returns null if no slice could fit after the space; the caller then walks those tokens with the rest.
const Split* split_after_space(const MaskInputs& inputs, State start, Exit exit, Leaving mode,
                               bool is_running, std::vector<Place>& leaving) {
  const Trie& trie = inputs.index.trie();
  Frontier rests{nullptr, trie.child(kRoot, ' ')};
  LocalDfa& dfa = inputs.shared.dfa;
  State state = dfa.next(start, ' ');
  if (rests.empty() || !dfa.first(state).has(Slice::kInEveryClass)) {
    return nullptr;
  }
  const Split& found = split(inputs, dfa.expr(state), rests, exit, mode);
  inputs.cache.for_each_place(is_running ? found.unsettled : rests, [&](Place place) {
    if (dfa.accepts(state) && exit_bytes(exit).has(trie.byte(place))) {
      leaving.push_back(place);
    }
  });
  inputs.cache.for_each_place(found.leaving, [&](Place place) { leaving.push_back(place); });
  return &found;
}

void validate(const MaskInputs& inputs, const Split& split, Expr lexeme, Frontier frontier, Exit exit) {
  const Node& node = inputs.pool[lexeme];
  INVARIANT(node.regular && node.shortest <= split.worst && split.worst != kEndless);
  split.inside.view().for_each([&](TokenId id) {
    INVARIANT(id < inputs.index.size() && !inputs.index.text(id).empty());
    std::string_view text = inputs.index.text(id);
    INVARIANT(!frontier.is_root() ||
              (node.first.has(static_cast<uint8_t>(text[0])) && text.size() <= node.longest));
  });
  INVARIANT(!inputs.cache.meets(split.leaving, ~exit_bytes(exit)));
}

Split make_split(const MaskInputs& inputs, Expr lexeme, Frontier frontier, Exit exit, Leaving mode) {
  LocalDfa& dfa = inputs.shared.dfa;
  State start = dfa.state_of(lexeme);
  std::vector<TokenId> inside;
  std::vector<Place> leaving;
  const Slice* slice = nullptr;
  RunMeter::Run run;
  bool is_running = mode == Leaving::IfNeeded && runs_on(dfa, start, exit);
  std::tie(slice, run) = fitting_slice(inputs, start, frontier, exit, is_running);
  bool has_spaces_left = frontier.is_root() && !(slice && slice->first.has(' '));
  const Split* spaced =
      has_spaces_left ? split_after_space(inputs, start, exit, mode, is_running, leaving) : nullptr;

  const Trie& trie = slice ? slice->others : inputs.index.trie();
  Place space = spaced ? trie.child(kRoot, ' ') : kNowhere;
  SubtreeMeter subtrees(dfa, exit == Exit::Any && !is_running);
  Length worst = std::max({dfa.shortest(start), run.worst, spaced ? spaced->worst : 0});
  auto arrive = [&](Place place, State state) {
    if (slice && (slice->reasons[place] & ~run.settled) == 0) {
      return false;
    }
    for (TokenId id : trie.tokens(place)) {
      inside.push_back(id);
      worst = std::max(worst, dfa.shortest(state));
    }
    if (place == space) {
      return false;
    }
    if (subtrees.takes_all_below(trie, place, state)) {
      inside.insert(inside.end(), trie.tokens_below(place).begin(), trie.tokens_below(place).end());
      return false;
    }
    return true;
  };
  auto leave = [&](Place place) { leaving.push_back(slice ? slice->origins[place] : place); };
  TrieWalk walk(trie, dfa, inputs.pool.meter, exit, is_running, arrive, leave);
  std::vector<Place> unsettled;
  if (slice) {
    for (Place place = trie.first_child(kRoot); place != trie.end_child(kRoot); ++place) {
      walk.run(place, start);
    }
  } else {
    inputs.cache.for_each_place(frontier, [&](Place place) {
      if (walk.run(place, start) && is_running) {
        unsettled.push_back(place);
      }
    });
  }
  // The root stays as it is, since slices and whole tokens start only there.
  bool knows_unsettled = is_running && !slice && !frontier.is_root();
  if (frontier.set) {  // its places can lie below one another
    sort_distinct(leaving);
  }

  worst = std::max(worst, subtrees.worst());
  TokenView sliced;
  if (slice) {
    sliced = {run.settled & Slice::kLongRun ? slice->all_runs : slice->bitmaps[run.characters - 1], true};
  }
  TokenSet taken({{inside}, sliced, spaced ? spaced->inside.view() : TokenView()});
  Split result{std::move(taken), inputs.cache.frontier(leaving),
               knows_unsettled ? inputs.cache.frontier(unsettled) : frontier, worst};
  if constexpr (kValidates) {
    validate(inputs, result, lexeme, frontier, exit);
  }
  return result;
}

// The lexeme with its leading count cut down to what all but the long tokens stay within; or `kNothing`.
Expr with_short_count(Pool& pool, Expr lexeme) {
  const Node& node = pool[lexeme];
  const Node& head = node.kind() == Kind::Concat ? pool[node.concat().left] : node;
  constexpr uint64_t kMost = LongTokens::kMostBytesOfOthers;
  if (head.kind() != Kind::Repeat || head.repeat().low > kMost || head.repeat().high <= kMost ||
      head.repeat().high == kUnbounded) {
    return kNothing;
  }
  Expr shorter = pool.repeat(head.repeat().item, head.repeat().low, kMost);
  return &head == &node ? shorter : pool.concat(shorter, node.concat().right);
}

// `base` is the split of a lexeme that has fewer texts, but none fewer for any token that is not long. So
// each count of `.{0,90}` walks only the long tokens.
Split extend_to_long_tokens(const MaskInputs& inputs, const Split& base, Expr lexeme, Exit exit,
                            Leaving mode) {
  LocalDfa& dfa = inputs.shared.dfa;
  const Trie& trie = inputs.index.long_tokens().trie;
  State start = dfa.state_of(lexeme);
  Length worst = base.worst;
  std::vector<TokenId> inside;
  std::vector<Place> leaving;
  inputs.cache.for_each_place(base.leaving, [&](Place place) { leaving.push_back(place); });
  auto arrive = [&](Place place, State state) {
    inside.insert(inside.end(), trie.tokens(place).begin(), trie.tokens(place).end());
    worst = std::max(worst, dfa.shortest(state));
    return true;
  };
  std::vector<Place> more;
  auto leave = [&](Place place) { more.push_back(inputs.index.long_tokens().origins[place]); };
  TrieWalk walk(trie, dfa, inputs.pool.meter, exit, mode == Leaving::IfNeeded && runs_on(dfa, start, exit),
                arrive, leave);
  for (Place place = trie.first_child(kRoot); place != trie.end_child(kRoot); ++place) {
    walk.run(place, start);
  }
  std::vector<bool> is_known(more.empty() ? 0 : inputs.index.trie().size());
  for (size_t index = 0; !more.empty() && index < leaving.size(); ++index) {
    is_known[leaving[index]] = true;
  }
  std::ranges::copy_if(more, std::back_inserter(leaving), [&](Place place) { return !is_known[place]; });
  return {TokenSet({base.inside.view(), {inside}}), inputs.cache.frontier(leaving), kAllTokens, worst};
}

Groups make_groups(const MaskInputs& inputs, Expr lexeme, Frontier frontier) {
  LocalDfa dfa(inputs.pool);  // of its own, in which each state has its origin before it
  State start = dfa.state_of(lexeme, {1, 0});
  const Trie& trie = inputs.index.trie();
  std::vector<std::vector<TokenId>> by_state;
  auto arrive = [&](Place place, State state) {
    by_state.resize(dfa.size());
    by_state[state].insert(by_state[state].end(), trie.tokens(place).begin(), trie.tokens(place).end());
    return true;
  };
  TrieWalk walk(trie, dfa, inputs.pool.meter, Exit::None, false, arrive, [](Place) {});
  inputs.cache.for_each_place(frontier, [&](Place place) { walk.run(place, start); });

  by_state.resize(dfa.size());
  Groups all;
  for (State state = start; state < dfa.size(); ++state) {
    auto [parent, byte] = dfa.origin(state);
    all.push_back({parent - start, byte, TokenSet({{by_state[state]}})});
  }
  return all;
}

}  // namespace

const Split& split(const MaskInputs& inputs, Expr lexeme, Frontier frontier, Exit exit, Leaving leaving) {
  LocalDfa& dfa = inputs.shared.dfa;
  if (leaving == Leaving::Always && !runs_on(dfa, dfa.state_of(lexeme), exit)) {
    leaving = Leaving::IfNeeded;  // which the cache is likelier to have
  }
  uint64_t variant = static_cast<uint64_t>(exit) * 2 + static_cast<uint64_t>(leaving);
  return inputs.cache.split(inputs.pool[lexeme].print.with(frontier.key()).with(variant), [&] {
    Expr shorter = frontier.is_root() ? with_short_count(inputs.pool, lexeme) : kNothing;
    if (shorter == kNothing) {
      return make_split(inputs, lexeme, frontier, exit, leaving);
    }
    return extend_to_long_tokens(inputs, split(inputs, shorter, frontier, exit, leaving), lexeme, exit,
                                 leaving);
  });
}

const Groups& groups(const MaskInputs& inputs, Expr lexeme, Frontier frontier) {
  Fingerprint key = inputs.pool[lexeme].print.with(frontier.key());
  return inputs.cache.groups(key, [&] { return make_groups(inputs, lexeme, frontier); });
}

}  // namespace grammarkit
