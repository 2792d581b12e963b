// Finishing within a number of tokens.
//
// The invariant: a matcher with a budget always has a plan, a list of tokens that finishes its output in
// time. A token is allowed if a plan can be made after it: the shortest text that then finishes the output,
// spelled in the fewest tokens. Counting that text in bytes is quick and safe, but three times too high to
// refuse a token by. If no token is allowed so, the first of the present plan is, and so no mask is empty.
//
// The invariant passes from step to step: after the plan's first token, its rest is a plan, and any other
// token was allowed for having one. Nothing here needs a plan to be the best. A token may be refused although
// a longer text would have taken fewer tokens, or although leaving a run of characters (masks/regroup.hpp)
// would have been shorter than staying in it.
//
// Planning for each token would be too slow, so the tokens of a `Piece` are judged together. What finishes
// the output after one of them has three parts, and only the first differs among them:
//
//     the ending of the piece's `head`   +   its `rest`   +   the shortest text of the stack below
//
// In a JSON string, nearly all tokens leave the ending `"`, and those that stop after a backslash leave `""`.
// Each ending is spelled once, in front of the other two parts, which the speller remembers. Sorting the
// tokens by their endings takes a pass over the vocabulary, so it is left out where even the dearest fits.
//
// Where keys must differ, a shared ending is made up without knowing the key that a token writes. It is wrong
// for a token that it would turn into a used key, or into one that the text after it counts on. Those few
// tokens are found from the keys, and really read. A list that owes many keys makes them many, and then each
// is priced by the key that it writes (`Speller::Exchange`).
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
  Planner(Arena& arena, const MaskInputs& inputs, std::vector<TokenId> avoided, uint64_t room);

  // Whether `plan` is sure to find one. This is quick, since it does not list the tokens.
  bool has_plan(const Stack* stack);
  std::optional<Plan> plan(const Stack* stack);

  // Sets the bits of the tokens after which a plan fits. `contributions` come from a detailed walk of
  // `stack`.
  void allow_fitting(const StackRef& stack, std::span<const Contribution> contributions, MaskRow row);

  // The plan for whose sake `allow_fitting` allowed a token. In an ambiguous grammar, `plan` may find
  // another.
  std::optional<Plan> plan_behind(TokenId id, const StackRef& stack,
                                  std::span<const Contribution> contributions);

 private:
  // Nothing stands for a text with more bytes than could fit, which is not spelled.
  using Ending = std::optional<Suffix>;

  bool may_fit(Length bytes) const;
  bool fits(Ending ending) const { return ending && speller_.cost(*ending) <= room_; }
  Ending spell(Expr expr, Ending after);
  Ending spell(const Stack* stack);
  std::optional<std::pair<TokenId, Suffix>> first_token(const Stack* stack);

  Expr lexeme_of(const Piece& piece) const;
  Expr shared_lexeme(const Piece& piece);
  Length saving(const Piece& piece);
  const Speller::Exchange* exchange_for(const Piece& piece, Ending rest);
  template <typename Test>
  bool any_way_in(TokenId id, const Piece& piece, Test&& test);
  Ending ending_after(std::string_view text, const Piece& piece, Ending rest);
  bool fits_after(TokenId id, const Piece& piece, Ending rest);
  Ending ending_after(TokenId id, const Piece& piece, Ending rest);
  Length dearest_ending(Expr lexeme, Ending after);
  Ending after_lexeme(const Piece& piece, Ending rest);
  template <typename Visit>
  void for_each_ending(const Piece& piece, Ending rest, Visit&& visit);
  std::vector<TokenId> clashing_tokens(const Piece& piece, Ending rest);
  void allow_by_endings(const Piece& piece, Ending rest, std::span<const TokenId> lacking, MaskRow row);
  bool all_fit(const Piece& piece, const Stack* below, Ending& rest);
  bool allow_lacking(const Piece& piece, Ending rest, bool is_first_reading, MaskRow row);

  Arena& arena_;
  MaskInputs inputs_;
  Pool& pool_;
  Speller& speller_;
  uint64_t room_;
  FlatMap<KeyPair, Length> dearest_;  // by the arguments of `dearest_ending`
  std::map<std::pair<Expr, Suffix>, std::optional<Speller::Exchange>> exchanges_;
};

}  // namespace grammarkit
