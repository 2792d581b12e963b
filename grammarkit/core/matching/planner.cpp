#include "matching/planner.hpp"

#include "expressions/open_key.hpp"
#include "masks/horizon.hpp"
#include "masks/pieces.hpp"

namespace grammarkit {
namespace {

Speller& speller_for(Arena& arena, const TokenIndex& index, std::vector<TokenId> avoided) {
  std::erase_if(avoided, [&](TokenId id) { return index.text(id).empty(); });
  std::shared_ptr<Speller>& speller = arena.spellers[avoided];
  if (!speller) {
    speller = std::make_shared<Speller>(arena.pool, index.trie(), std::move(avoided));
  }
  return *speller;
}

// Appends the tokens of the frontier that the lexeme's shortest text after them turns into a text of
// `finite`.
void collect_clashes(const MaskInputs& inputs, Expr lexeme, Expr finite, Frontier frontier,
                     std::vector<TokenId>& ids) {
  Pool& pool = inputs.pool;
  Descent descent(pool.meter);
  (pool[finite].first & pool[lexeme].first).for_each([&](uint8_t byte) {
    std::optional<Followed> followed = inputs.cache.follow(frontier, byte);
    Expr state = followed ? derive(pool, lexeme, byte) : kNothing;
    if (state == kNothing) {
      return;
    }
    Expr contested = derive(pool, finite, byte);
    Expr ending = state;
    Expr left = contested;
    while (left != kNothing && !pool[ending].nullable) {
      uint8_t next = next_byte(pool, ending);
      ending = derive(pool, ending, next);
      left = derive(pool, left, next);
    }
    if (pool[left].nullable) {
      ids.insert(ids.end(), followed->ended.begin(), followed->ended.end());
    }
    collect_clashes(inputs, state, contested, followed->rest, ids);
  });
}

}  // namespace

Planner::Planner(Arena& arena, const MaskInputs& inputs, std::vector<TokenId> avoided, uint64_t room)
    : arena_(arena),
      inputs_(inputs),
      pool_(inputs.pool),
      speller_(speller_for(arena, inputs.index, std::move(avoided))),
      room_(std::min<uint64_t>(room, kEndless - 3)) {}

// One token more than the room, so that a stack may also be spelled before its next token.
bool Planner::may_fit(Length bytes) const {
  return bytes < kEndless - 1 && bytes <= (room_ + 1) * std::max<size_t>(inputs_.index.longest(), 1);
}

Planner::Ending Planner::spell(Expr expr, Ending after) {
  return after && may_fit(pool_[expr].shortest) ? Ending(speller_.spell(expr, *after)) : std::nullopt;
}

Planner::Ending Planner::spell(const Stack* stack) {
  return may_fit(shortest_of(stack)) ? Ending(speller_.spell(stack)) : std::nullopt;
}

bool Planner::has_plan(const Stack* stack) { return stack->shortest <= room_ || fits(spell(stack)); }

std::optional<Plan> Planner::plan(const Stack* stack) {
  Ending text = spell(stack);
  return text ? speller_.tokens(*text, room_) : std::nullopt;
}

// The first token of the stack's own shortest text, if the rest of that fits.
std::optional<std::pair<TokenId, Suffix>> Planner::first_token(const Stack* stack) {
  Ending text = spell(stack);
  auto first = text ? speller_.first_token(*text) : std::nullopt;
  return first && fits(first->second) ? first : std::nullopt;
}

Expr Planner::lexeme_of(const Piece& piece) const {
  return pool_[piece.head].kind() == Kind::OpenKey ? pool_[piece.head].open_key().rest : piece.head;
}

// It has the same shortest texts as the piece's lexeme, but for those that clash with an exclusion.
Expr Planner::shared_lexeme(const Piece& piece) {
  Expr lexeme = lexeme_of(piece);
  if (has_sparse_exclusions(pool_, lexeme)) {
    lexeme = drop_distant_exclusions(inputs_, lexeme, piece.frontier);
  }
  return clamp_counters(pool_, lexeme, inputs_.index.longest(), Clamp::Upper);
}

// Where the head is a key, `worst` counts all that its list then owes, in bytes.
Length Planner::saving(const Piece& piece) {
  const Node& head = pool_[piece.head];
  std::optional<uint32_t> state;
  if (head.kind() == Kind::OpenKey) {
    state = head.open_key().state;
  } else if (head.kind() == Kind::Words) {
    state = pool_.word_lists[head.words().list].member_state;
  }
  return state && may_fit(piece.worst) ? speller_.saving(*state) : 0;
}

// What finishes the output after one token of the piece, found by really reading it, if that fits. A token
// can have entered the head at several of its bytes.
Planner::Ending Planner::ending_after(TokenId id, const Piece& piece, Ending rest) {
  std::string_view text = inputs_.index.text(id);
  Place place = kRoot;
  for (size_t start = 0; start < text.size(); ++start) {
    place = inputs_.index.trie().child(place, static_cast<uint8_t>(text[start]));
    if (!inputs_.cache.has(piece.frontier, place)) {
      continue;
    }
    Expr state = derive(pool_, piece.head, text.substr(start));
    if (Ending ending = spell(state, rest); fits(ending)) {
      return ending;
    }
  }
  return std::nullopt;
}

// Calls `visit(tokens, ending)` for each group of a split piece's tokens whose shared ending fits.
template <typename Visit>
void Planner::for_each_ending(const Piece& piece, Ending rest, Visit&& visit) {
  if (const Node& head = pool_[piece.head]; head.kind() == Kind::OpenKey) {
    rest = spell(likely_after(pool_, head.open_key()), rest);
  }
  Expr lexeme = shared_lexeme(piece);
  std::vector<Expr> states;
  for (const TokenGroup& group :
       groups(inputs_, within_reach(pool_, lexeme, inputs_.index.longest()), piece.frontier)) {
    states.push_back(states.empty() ? lexeme : derive(pool_, states[group.parent], group.byte));
    if (!group.tokens.view().empty()) {
      if (Ending ending = spell(states.back(), rest); fits(ending)) {
        visit(group.tokens.view(), *ending);
      }
    }
  }
}

// Of a split piece: those for which the shared endings do not hold.
std::vector<TokenId> Planner::clashing_tokens(const Piece& piece) {
  Expr lexeme = lexeme_of(piece);
  Expr used = has_sparse_exclusions(pool_, lexeme) ? pool_[lexeme].except().removed : kNothing;
  Expr rivals = lexeme == piece.head ? kNothing : rival_keys(pool_, piece.head);
  std::vector<TokenId> ids;
  for (Expr finite : {used, rivals}) {
    if (finite != kNothing) {
      collect_clashes(inputs_, shared_lexeme(piece), finite, piece.frontier, ids);
    }
  }
  sort_distinct(ids);
  return ids;
}

void Planner::allow_by_endings(const Piece& piece, Ending rest, MaskRow row) {
  std::vector<TokenId> refused = clashing_tokens(piece);
  std::erase_if(refused, [&](TokenId id) {
    if (!is_allowed(row, id) && ending_after(id, piece, rest)) {
      allow(row, id);
    }
    return is_allowed(row, id);
  });
  for_each_ending(piece, rest, [&](TokenView tokens, Suffix) { tokens.add_to(row); });
  for (TokenId id : refused) {
    forbid(row, id);
  }
}

// From cheap to dear: the whole way counted in bytes; then only the head's part of it so counted, and the
// rest spelled; then each ending spelled. Returns true if it is sure to have allowed all the tokens.
bool Planner::allow_piece(const Piece& piece, const Stack* below, MaskRow row) {
  bool all_fit = plus(piece.worst, shortest_of(below)) <= room_;
  Ending rest = all_fit ? std::nullopt : spell(piece.rest, spell(below));
  if (rest && piece.worst < kEndless - 1) {
    Length total = plus(piece.worst - pool_[piece.rest].shortest, speller_.cost(*rest));
    all_fit = total <= room_ || total <= room_ + saving(piece);
  }
  if (all_fit) {
    piece.tokens.add_to(row);
  } else if (rest && piece.is_split) {
    allow_by_endings(piece, rest, row);
  } else if (rest && piece.head != kNothing) {
    piece.tokens.for_each([&](TokenId id) {
      if (!is_allowed(row, id) && ending_after(id, piece, rest)) {
        allow(row, id);
      }
    });
  }
  return all_fit;
}

void Planner::allow_fitting(const StackRef& stack, std::span<const Contribution> contributions, MaskRow row) {
  FlatMap<uint64_t, bool> done;  // the readings of an ambiguous output share their sets of tokens
  for (const Contribution& contribution : contributions) {
    for (const Piece& piece : contribution.pieces) {
      auto tokens = reinterpret_cast<uintptr_t>(piece.tokens.data.data());
      if (!piece.is_doubtful && !done.find(tokens) && allow_piece(piece, contribution.below(), row)) {
        done.insert(tokens, true);
      }
    }
  }
  for (TokenId id : doubtful_tokens(contributions, inputs_.index.size())) {
    StackRef next = arena_.read_token(stack, inputs_.index, id);
    bool has_room = next && has_plan(next.get());
    has_room ? allow(row, id) : forbid(row, id);
  }
  if (auto first = first_token(stack.get())) {
    allow(row, first->first);
  }
}

std::optional<Plan> Planner::plan_behind(TokenId id, const StackRef& stack,
                                         std::span<const Contribution> contributions) {
  if (auto first = first_token(stack.get()); first && first->first == id) {
    return speller_.tokens(first->second, room_);
  }
  for (const Contribution& contribution : contributions) {
    for (const Piece& piece : contribution.pieces) {
      if (piece.is_doubtful || !piece.tokens.has(id)) {
        continue;
      }
      Ending rest = spell(piece.rest, spell(contribution.below()));
      Ending ending = piece.head == kNothing ? rest : ending_after(id, piece, rest);
      if (!ending && piece.is_split && !std::ranges::binary_search(clashing_tokens(piece), id)) {
        for_each_ending(piece, rest,
                        [&](TokenView tokens, Suffix shared) { ending = tokens.has(id) ? shared : ending; });
      }
      if (fits(ending)) {
        return speller_.tokens(*ending, room_);
      }
    }
  }
  return std::nullopt;
}

}  // namespace grammarkit
