#include "masks/split.hpp"

#include "masks/horizon.hpp"
#include "masks/sweep.hpp"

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

// Where a word may follow one of the slices' openers, the tokens that start with it are split apart, to use
// their own slices. Returns what the lexeme takes of those that go on after it, and adds the others to
// `leaving`. Returns null if no slice could fit there; the caller then walks those tokens with the rest.
const Split* split_after(const MaskInputs& inputs, State start, uint8_t opener, Exit exit, Leaving mode,
                         bool is_running, std::vector<Place>& leaving) {
  const Trie& trie = inputs.index.trie();
  Frontier rests{nullptr, trie.child(kRoot, opener)};
  LocalDfa& dfa = inputs.shared.dfa;
  State state = dfa.next(start, opener);
  if (rests.empty() || !dfa.first(state).has(Slice::kInEveryClass)) {
    return nullptr;
  }
  const Split& found = split(inputs, dfa.expr(state), rests, exit, mode);
  inputs.cache.for_each_place(is_running ? found.unsettled : rests, [&](Place place) {
    if (dfa.accepts(state) && exit_bytes(exit).has(trie.byte(place))) {
      leaving.push_back(place);
    }
  });
  for (Frontier part : found.leaving) {
    inputs.cache.for_each_place(part, [&](Place place) { leaving.push_back(place); });
  }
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
  for (Frontier part : split.leaving) {
    INVARIANT(!inputs.cache.meets(part, ~exit_bytes(exit)));
    inputs.cache.for_each_place(frontier.set ? Frontier() : part,
                                [&](Place place) { INVARIANT(!inputs.cache.has(frontier, place)); });
  }
}

Split make_split(const MaskInputs& inputs, Expr lexeme, Frontier frontier, Exit exit, Leaving mode) {
  LocalDfa& dfa = inputs.shared.dfa;
  State start = dfa.state_of(lexeme);
  std::vector<Place> leaving;
  bool is_running = mode != Leaving::Always && runs_on(dfa, start, exit);
  const auto [slice, run] = mode == Leaving::BesideRuns
                                ? std::pair(&inputs.index.slices().front(), RunMeter::Run())
                                : fitting_slice(inputs, start, frontier, exit, is_running);
  Length worst = std::max(dfa.shortest(start), run.worst);
  std::vector<TokenView> parts;
  if (run.characters > 0) {
    parts.push_back(
        {run.settled & Slice::kLongRun ? slice->all_runs : slice->bitmaps[run.characters - 1], true});
  }
  ByteSet split_apart;
  for (uint8_t opener : Slice::kOpeners) {
    bool is_left = frontier.is_root() && !(slice && slice->first.has(opener));
    if (const Split* part =
            is_left ? split_after(inputs, start, opener, exit, mode, is_running, leaving) : nullptr) {
      split_apart.add(opener);
      parts.push_back(part->inside.view());
      worst = std::max(worst, part->worst);
    }
  }

  const Trie& trie = slice ? slice->others : inputs.index.trie();
  Sweep sweep(trie, dfa, inputs.pool.meter, exit, is_running);
  std::vector<Place> unsettled;
  auto visit = [&](Place place) {
    if (sweep.run(place, start, !split_apart.has(trie.byte(place))) && is_running) {
      unsettled.push_back(place);
    }
  };
  if (slice) {
    sweep.skip_settled(*slice, run.settled);
    for (Place place = trie.first_child(kRoot); place != trie.end_child(kRoot); ++place) {
      visit(place);
    }
  } else {
    inputs.cache.for_each_place(frontier, visit);
  }
  for (Place place : sweep.leaving) {
    leaving.push_back(slice ? slice->origins[place] : place);
  }
  // The root stays as it is, since slices and whole tokens start only there.
  bool knows_unsettled = is_running && !slice && !frontier.is_root();
  if (frontier.set) {  // its places can lie below one another
    sort_distinct(leaving);
  }

  parts.push_back({sweep.inside()});
  Split result{TokenSet(parts),
               {inputs.cache.frontier(leaving)},
               knows_unsettled ? inputs.cache.frontier(unsettled) : frontier,
               std::max(worst, sweep.worst())};
  if constexpr (kValidates) {
    validate(inputs, result, lexeme, frontier, exit);
  }
  return result;
}

// What a split says of the short tokens. The places that stay lie within their reach.
Split without_long_tokens(const MaskInputs& inputs, const Split& whole) {
  TokenView all = whole.inside.view();
  std::vector<uint32_t> short_ones(all.data.begin(), all.data.end());
  if (all.is_bitmap) {
    for (TokenId id : inputs.index.long_tokens().trie.tokens_below(kRoot)) {
      all.has(id) ? forbid(short_ones, id) : void();
    }
  } else {
    std::erase_if(short_ones,
                  [&](TokenId id) { return inputs.index.text(id).size() > LongTokens::kMostBytesOfOthers; });
  }
  std::vector<Place> leaving;
  for (Frontier part : whole.leaving) {
    inputs.cache.for_each_place(part, [&](Place place) {
      if (inputs.index.trie().depth(place) <= LongTokens::kMostBytesOfOthers) {
        leaving.push_back(place);
      }
    });
  }
  return {TokenSet({{short_ones, all.is_bitmap}}), {inputs.cache.frontier(leaving)}, kAllTokens, whole.worst};
}

// `base` is of a lexeme that differs from this one only beyond the reach of the short tokens, so each count
// of `.{0,90}` walks no others.
Split with_long_tokens(const MaskInputs& inputs, const Split& base, Expr lexeme, Exit exit, Leaving mode) {
  LocalDfa& dfa = inputs.shared.dfa;
  const auto& [trie, origins] = inputs.index.long_tokens();
  State start = dfa.state_of(lexeme);
  Length worst = plus(base.worst, hidden_by_clamping(inputs.pool, lexeme, LongTokens::kMostBytesOfOthers));
  Sweep sweep(trie, dfa, inputs.pool.meter, exit, mode != Leaving::Always && runs_on(dfa, start, exit));
  for (Place place = trie.first_child(kRoot); place != trie.end_child(kRoot); ++place) {
    sweep.run(place, start);
  }
  for (Place& place : sweep.leaving) {
    place = origins[place];
  }
  return {TokenSet({base.inside.view(), {sweep.inside()}}),
          {base.leaving[0], inputs.cache.frontier(sweep.leaving)},
          kAllTokens,
          std::max(worst, sweep.worst())};
}

Groups make_groups(const MaskInputs& inputs, Expr lexeme, Frontier frontier) {
  LocalDfa dfa(inputs.pool);  // of its own, in which each state has its origin before it
  State start = dfa.state_of(lexeme, {1, 0});
  Sweep sweep(inputs.index.trie(), dfa, inputs.pool.meter, Exit::None, false);
  inputs.cache.for_each_place(frontier, [&](Place place) { sweep.run(place, start); });
  std::vector<std::vector<TokenId>> by_state(dfa.size());
  for (size_t index = 0; index < sweep.inside().size(); ++index) {
    by_state[sweep.endings()[index]].push_back(sweep.inside()[index]);
  }
  Groups all;
  for (State state = start; state < dfa.size(); ++state) {
    auto [parent, byte] = dfa.origin(state);
    all.push_back({parent - start, byte, TokenSet({{by_state[state]}})});
  }
  return all;
}

}  // namespace

const Split& split(const MaskInputs& inputs, Expr lexeme, Frontier frontier, Exit exit, Leaving leaving) {
  INVARIANT(frontier.is_root() || leaving != Leaving::BesideRuns);
  LocalDfa& dfa = inputs.shared.dfa;
  if (leaving == Leaving::Always && !runs_on(dfa, dfa.state_of(lexeme), exit)) {
    leaving = Leaving::IfNeeded;  // which the cache is likelier to have
  }
  uint64_t variant = static_cast<uint64_t>(exit) * 3 + static_cast<uint64_t>(leaving);
  auto key_of = [&](Expr expr) { return inputs.pool[expr].print.with(frontier.key()).with(variant); };
  return inputs.cache.split(key_of(lexeme), [&] {
    constexpr uint64_t kNear = LongTokens::kMostBytesOfOthers;
    bool has_long = frontier.is_root() && inputs.index.longest() > kNear;
    Expr nearby = has_long ? clamp_counters(inputs.pool, lexeme, kNear, Clamp::Both) : lexeme;
    if (nearby == lexeme) {
      return make_split(inputs, lexeme, frontier, exit, leaving);
    }
    const Split& base = inputs.cache.split(key_of(nearby).with(kNear), [&] {
      return without_long_tokens(inputs, split(inputs, nearby, frontier, exit, leaving));
    });
    return with_long_tokens(inputs, base, lexeme, exit, leaving);
  });
}

const Groups& groups(const MaskInputs& inputs, Expr lexeme, Frontier frontier) {
  Fingerprint key = inputs.pool[lexeme].print.with(frontier.key());
  return inputs.cache.groups(key, [&] { return make_groups(inputs, lexeme, frontier); });
}

}  // namespace grammarkit
