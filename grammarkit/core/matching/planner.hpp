// Finishing within a number of tokens.
//
// The invariant: a matcher with a budget always has a plan, a list of tokens that finishes its output in
// time. The first of them is always allowed, so no mask is empty. Any other token is allowed if a plan can be
// made after it: the shortest text that then finishes the output, spelled in the fewest tokens. Counting that
// text in bytes is quick and safe, but three times too high to refuse a token by.
//
// The invariant passes from step to step: after the plan's first token, its rest is a plan, and any other
// token was allowed for having one. Nothing here needs a plan to be the best. A token may be refused although
// a longer text would have taken fewer tokens.
//
// Planning for each token would be too slow, so the tokens of a `Piece` are judged together. What finishes
// the output after one of them has three parts, and only the first differs among them:
//
//     the ending of their lexeme   +   the piece's `rest`   +   the shortest text of the stack below
//
// In a JSON string, nearly all tokens leave the ending `"`, and those that stop after a backslash leave `""`.
// Each ending is spelled once, in front of the spelling of the other two parts, which is kept.
//
// Where keys must differ, the text after a token is made up without knowing the key that the token writes.
// Tokens for which that is seen to matter are doubtful, and get a plan of their own. That check has a gap:
// under a tight budget, a plan can still count on a key or an item that is already used.
#pragma once

#include <map>

#include "masks/arena.hpp"
#include "matching/speller.hpp"

namespace grammarkit {

using Plan = std::vector<TokenId>;

// Answers questions about one step, under the arena's mutex. A plan fits if it has at most `room` tokens.
class Planner {
 public:
  // Plans do not write bytes with the `avoided` ids.
  Planner(Arena& arena, const MaskInputs& inputs, std::vector<TokenId> avoided, uint64_t room)
      : arena_(arena),
        inputs_(inputs),
        avoided_(std::move(avoided)),
        room_(std::min<uint64_t>(room, kEndless - 2)) {}

  std::optional<Plan> plan(const StackRef& stack);

  // Sets the bits of the tokens after which a plan fits. `contributions` come from a detailed walk of
  // `stack`.
  void allow_fitting(const StackRef& stack, std::span<const Contribution> contributions, MaskRow row);

  // The plan for whose sake `allow_fitting` allowed a token. In an ambiguous grammar, `plan` may find
  // another.
  std::optional<Plan> plan_behind(TokenId id, std::span<const Contribution> contributions);

 private:
  size_t longest_text() const { return room_ * std::max<size_t>(inputs_.index.longest(), 1); }
  Speller* speller_for(const Stack* below);
  Speller* spell_rest(const Piece& piece, const Stack* below, Text& rest);
  const Endings& endings_of(const Piece& piece);
  void allow_piece(const Piece& piece, const Stack* below, MaskRow row, std::vector<TokenId>& doubtful);
  void collect_substrings(const Text& text, Frontier frontier, std::vector<TokenId>& ids);

  // Holds the spelling of a frame's `below`, and in front of it whatever was last tried.
  struct Ending {
    Speller speller;
    std::optional<size_t> size;  // of the text of `below`, if it is short enough to fit
  };

  Arena& arena_;
  MaskInputs inputs_;
  std::vector<TokenId> avoided_;
  uint64_t room_;
  std::map<const Stack*, Ending> endings_;
};

}  // namespace grammarkit
