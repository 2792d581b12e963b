#include "matching/planner.hpp"

#include "masks/horizon.hpp"

namespace grammarkit {

std::optional<Plan> Planner::plan(const StackRef& stack) {
  Text text;
  if (!arena_.stepper.append_shortest(stack, longest_text(), text)) {
    return std::nullopt;
  }
  Speller speller(inputs_.index.trie(), avoided_);
  speller.prepend(text);
  return speller.cost() <= room_ ? std::optional(speller.tokens()) : std::nullopt;
}

// The speller of the shortest text of `below`; null if that is too long.
Speller* Planner::speller_for(const Stack* below) {
  auto [found, is_new] = endings_.try_emplace(below, Ending{{inputs_.index.trie(), avoided_}, std::nullopt});
  Ending& ending = found->second;
  Text text;
  // The stack that is being walked keeps `below` alive, so this reference need not own it.
  if (is_new && arena_.stepper.append_shortest(StackRef(StackRef(), below), longest_text(), text)) {
    ending.speller.prepend(text);
    ending.size = text.size();
  }
  if (!ending.size) {
    return nullptr;
  }
  ending.speller.shorten(*ending.size);
  return &ending.speller;
}

// The speller of all that follows the piece's lexeme; null if that is too long.
Speller* Planner::spell_rest(const Piece& piece, const Stack* below, Text& rest) {
  Speller* speller = speller_for(below);
  if (!speller || !append_shortest(inputs_.pool, piece.rest, longest_text(), rest)) {
    return nullptr;
  }
  speller->prepend(rest);
  return speller;
}

const Endings& Planner::endings_of(const Piece& piece) {
  Expr lexeme = piece.lexeme;
  if (has_sparse_exclusions(inputs_.pool, lexeme)) {
    lexeme = drop_distant_exclusions(inputs_, lexeme, piece.frontier);
  }
  // A text that cannot fit is not spelled. The bound is rounded up, so that budgets share cache entries.
  constexpr size_t kShortEnding = 4096;
  size_t most = piece.worst <= kShortEnding ? kShortEnding : std::bit_ceil(longest_text());
  return endings(inputs_, clamp_counters(inputs_.pool, lexeme, inputs_.index.longest(), Clamp::Upper),
                 piece.frontier, most);
}

// Appends the tokens of the frontier whose rest occurs in the text.
void Planner::collect_substrings(const Text& text, Frontier frontier, std::vector<TokenId>& ids) {
  for (size_t start = 0; start < text.size(); ++start) {
    Frontier rest = frontier;
    for (size_t index = start; index < text.size() && text[index] < kFirstToken; ++index) {
      std::optional<Followed> followed = inputs_.cache.follow(rest, static_cast<uint8_t>(text[index]));
      if (!followed) {
        break;
      }
      ids.insert(ids.end(), followed->ended.begin(), followed->ended.end());
      rest = followed->rest;
    }
  }
}

// From cheap to dear: the whole way counted in bytes; then only the lexeme's part of it so counted, and the
// rest spelled; then each ending spelled.
void Planner::allow_piece(const Piece& piece, const Stack* below, MaskRow row,
                          std::vector<TokenId>& doubtful) {
  if (piece.is_doubtful) {
    piece.tokens.for_each([&](TokenId id) { doubtful.push_back(id); });
    return;
  }
  if (plus(piece.worst, shortest_of(below)) <= room_) {
    piece.tokens.add_to(row);
    return;
  }
  Text rest;
  Speller* speller = spell_rest(piece, below, rest);
  if (!speller) {
    return;
  }
  if (piece.lexeme == kNothing) {
    return speller->cost() <= room_ ? piece.tokens.add_to(row) : void();
  }
  // The shared endings do not hold for a token that heads for an excluded key, or for one that `rest` uses.
  if (has_sparse_exclusions(inputs_.pool, piece.lexeme)) {
    collect_prefixes(inputs_, inputs_.pool[piece.lexeme].except().removed, piece.frontier, doubtful);
  }
  if (piece.rest_has_keys) {
    collect_substrings(rest, piece.frontier, doubtful);
  }
  Length within = piece.worst - inputs_.pool[piece.rest].shortest;
  if (piece.worst < kEndless - 1 && plus(within, speller->cost()) <= room_) {
    piece.tokens.add_to(row);
    return;
  }
  size_t after_lexeme = speller->size();
  for (const auto& [text, tokens] : endings_of(piece)) {
    speller->shorten(after_lexeme);
    speller->prepend(text);
    if (speller->cost() <= room_) {
      tokens.view().add_to(row);
    }
  }
}

void Planner::allow_fitting(const StackRef& stack, std::span<const Contribution> contributions, MaskRow row) {
  std::vector<TokenId> doubtful;
  for (const Contribution& contribution : contributions) {
    for (const Piece& piece : contribution.pieces) {
      allow_piece(piece, contribution.below(), row, doubtful);
    }
  }
  // Last, since this overrules what was found for the groups that they are also in.
  sort_distinct(doubtful);
  for (TokenId id : doubtful) {
    StackRef next = arena_.read_token(stack, inputs_.index, id);
    if (next && (next->shortest <= room_ || plan(next))) {
      allow(row, id);
    } else {
      forbid(row, id);
    }
  }
}

std::optional<Plan> Planner::plan_behind(TokenId id, std::span<const Contribution> contributions) {
  for (const Contribution& contribution : contributions) {
    for (const Piece& piece : contribution.pieces) {
      Text rest;
      Speller* speller = !piece.is_doubtful && piece.tokens.has(id)
                             ? spell_rest(piece, contribution.below(), rest)
                             : nullptr;
      if (!speller) {
        continue;
      }
      if (piece.lexeme == kNothing) {
        if (speller->cost() <= room_) {
          return speller->tokens();
        }
        continue;
      }
      size_t after_lexeme = speller->size();
      for (const auto& [text, tokens] : endings_of(piece)) {
        if (tokens.view().has(id)) {
          speller->shorten(after_lexeme);
          speller->prepend(text);
          if (speller->cost() <= room_) {
            return speller->tokens();
          }
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace grammarkit
