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

// Those that the row lacks, until there are `most` or a few more.
std::vector<TokenId> tokens_outside(TokenView tokens, MaskRow row, uint64_t most) {
  std::vector<TokenId> ids;
  for (size_t index = 0; index < tokens.data.size() && ids.size() < most; ++index) {
    if (tokens.is_bitmap) {
      for (uint32_t bits = tokens.data[index] & ~row[index]; bits != 0; bits &= bits - 1) {
        ids.push_back(static_cast<TokenId>(index * 32) + static_cast<TokenId>(std::countr_zero(bits)));
      }
    } else if (!is_allowed(row, tokens.data[index])) {
      ids.push_back(tokens.data[index]);
    }
  }
  return ids;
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

const Speller::Exchange* Planner::exchange_for(const Piece& piece, Ending rest) {
  if (pool_[piece.head].kind() != Kind::OpenKey || !rest || !may_fit(pool_[piece.head].shortest)) {
    return nullptr;
  }
  auto [found, is_new] = exchanges_.try_emplace({piece.head, *rest});
  if (is_new) {
    found->second = speller_.exchange(pool_[piece.head].open_key(), *rest);
  }
  return found->second ? &*found->second : nullptr;
}

// A token can have entered the head at several of its bytes. Tests what it has from each of those on.
template <typename Test>
bool Planner::any_way_in(TokenId id, const Piece& piece, Test&& test) {
  std::string_view text = inputs_.index.text(id);
  Place place = kRoot;
  for (size_t start = 0; start < text.size(); ++start) {
    place = inputs_.index.trie().child(place, static_cast<uint8_t>(text[start]));
    if (inputs_.cache.has(piece.frontier, place) && test(text.substr(start))) {
      return true;
    }
  }
  return false;
}

// What finishes the output once the head has read the text, found by really reading it.
Planner::Ending Planner::ending_after(std::string_view text, const Piece& piece, Ending rest) {
  if (pool_[piece.head].kind() != Kind::OpenKey) {
    return spell(derive(pool_, piece.head, text), rest);
  }
  if (exchange_for(piece, rest)) {
    const Node::OpenKey& key = pool_[piece.head].open_key();
    if (EndedKey ended = end_key(pool_, key, text); ended.joint != kNothing) {
      return spell(ended.joint, spell(further_after(pool_, key, ended.key), rest));
    }
  }
  return spell(derive_likely(pool_, piece.head, text), rest);
}

// The same after one token of the piece, if that fits.
Planner::Ending Planner::ending_after(TokenId id, const Piece& piece, Ending rest) {
  Ending ending;
  auto test = [&](std::string_view text) { return fits(ending = ending_after(text, piece, rest)); };
  return any_way_in(id, piece, test) ? ending : std::nullopt;
}

// Whether `ending_after` finds one.
bool Planner::fits_after(TokenId id, const Piece& piece, Ending rest) {
  const Speller::Exchange* exchange = exchange_for(piece, rest);
  if (!exchange) {
    return ending_after(id, piece, rest).has_value();
  }
  const Node::OpenKey& key = pool_[piece.head].open_key();
  const MemberSpec& spec = *pool_.member_states[key.state].spec;
  return any_way_in(id, piece, [&](std::string_view text) {
    EndedKey ended = end_key(pool_, key, text);
    std::span spares = spec.spares_with(ended.key);
    Length relief = spares.empty() ? 0 : exchange->relief[spares[0]];
    if (ended.joint == kNothing || relief == kEndless) {
      return fits(ending_after(text, piece, rest));
    }
    Ending ending = spell(ended.joint, relief == 0 ? exchange->likely : exchange->full);
    bool has_room =
        ending && speller_.cost(*ending) < kEndless - 1 && speller_.cost(*ending) <= room_ + relief;
    INVARIANT(has_room == fits(ending_after(text, piece, rest)));
    return has_room;
  });
}

// No token leaves a lexeme with an ending that costs more, `after` included. What a token leaves is the rest
// of one part and then the parts that follow it, so this goes by the lexeme's structure, not by the tokens.
Length Planner::dearest_ending(Expr lexeme, Ending after) {
  const Node& node = pool_[lexeme];
  if (!after || !may_fit(node.shortest)) {
    return kEndless;
  }
  if (const Length* known = dearest_.find({lexeme, *after})) {
    return *known;
  }
  Descent descent(pool_.meter);
  uint64_t horizon = inputs_.index.longest();
  Length most = 0;
  if (node.kind() == Kind::Concat) {
    Expr parts = lexeme;
    for (Length passed = 0; passed <= horizon && parts != kEmpty;) {
      const Node& chain = pool_[parts];
      auto [part, others] = chain.kind() == Kind::Concat ? chain.concat() : Node::Concat{parts, kEmpty};
      most = std::max(most, dearest_ending(part, spell(others, after)));
      passed = plus(passed, pool_[part].shortest);
      parts = others;
    }
  } else if (node.kind() == Kind::Alt || node.kind() == Kind::Lexeme) {
    for (Expr child : pool_.children(lexeme)) {
      most = std::max(most, dearest_ending(child, after));
    }
  } else if (node.kind() == Kind::Repeat) {
    const Node::Repeat& repeat = node.repeat();
    uint64_t owed = count_down(repeat.low);
    most = plus(dearest_ending(repeat.item, kNoText),
                speller_.dearest_rounds(repeat.item, owed - std::min(owed, horizon), owed, *after));
  } else {
    most = plus(node.longest, speller_.cost(*after));
  }
  dearest_.insert({lexeme, *after}, most);
  return most;
}

// What follows the lexeme of a split piece.
Planner::Ending Planner::after_lexeme(const Piece& piece, Ending rest) {
  const Node& head = pool_[piece.head];
  return head.kind() == Kind::OpenKey ? spell(likely_after(pool_, head.open_key()), rest) : rest;
}

// Calls `visit(tokens, ending)` for each group of a split piece's tokens whose shared ending fits.
template <typename Visit>
void Planner::for_each_ending(const Piece& piece, Ending rest, Visit&& visit) {
  rest = after_lexeme(piece, rest);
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
std::vector<TokenId> Planner::clashing_tokens(const Piece& piece, Ending rest) {
  Expr lexeme = lexeme_of(piece);
  Expr used = has_sparse_exclusions(pool_, lexeme) ? pool_[lexeme].except().removed : kNothing;
  Expr rivals = kNothing;
  if (exchange_for(piece, rest)) {  // Pricing all spares costs less than listing those that are owed.
    const Node::OpenKey& key = pool_[piece.head].open_key();
    rivals = derive(pool_, pool_.member_states[key.state].spec->spare_keys, key_text(pool_, key.text));
  } else if (lexeme != piece.head) {
    rivals = rival_keys(pool_, piece.head);
  }
  std::vector<TokenId> ids;
  for (Expr finite : {used, rivals}) {
    if (finite != kNothing) {
      collect_clashes(inputs_, shared_lexeme(piece), finite, piece.frontier, ids);
    }
  }
  sort_distinct(ids);
  return ids;
}

// Of a split piece. `lacking` are its tokens that no other piece has allowed, if they are known to be few.
void Planner::allow_by_endings(const Piece& piece, Ending rest, std::span<const TokenId> lacking,
                               MaskRow row) {
  std::vector<TokenId> refused = clashing_tokens(piece, rest);
  std::erase_if(refused, [&](TokenId id) {
    if (!is_allowed(row, id) && fits_after(id, piece, rest)) {
      allow(row, id);
    }
    return is_allowed(row, id);
  });
  Expr lexeme = shared_lexeme(piece);
  Ending after = after_lexeme(piece, rest);
  if (dearest_ending(lexeme, after) <= room_) {
    piece.tokens.add_to(row);
  } else if (lacking.empty()) {
    for_each_ending(piece, rest, [&](TokenView tokens, Suffix) { tokens.add_to(row); });
  } else {
    for (TokenId id : lacking) {
      if (fits(spell(derive(pool_, lexeme, inputs_.index.text(id)), after))) {
        allow(row, id);
      }
    }
  }
  for (TokenId id : refused) {
    forbid(row, id);
  }
}

// The cheap ways: the whole way counted in bytes; then only the head's part of it so counted, and the rest
// spelled. Returns true if that allows all the tokens. If not, `rest` is what follows the head.
bool Planner::all_fit(const Piece& piece, const Stack* below, Ending& rest) {
  if (plus(piece.worst, shortest_of(below)) <= room_) {
    return true;
  }
  rest = spell(piece.rest, spell(below));
  if (!rest || piece.worst >= kEndless - 1) {
    return false;
  }
  Length total = plus(piece.worst - pool_[piece.rest].shortest, speller_.cost(*rest));
  return total <= room_ || total <= room_ + saving(piece);
}

// The dear ways, for the tokens that no other piece has allowed. Returns true if there are none.
//
// Reading a few tokens costs less than sorting the vocabulary by its endings. But that is done only once, so
// it is the better way where several readings share the tokens.
bool Planner::allow_lacking(const Piece& piece, Ending rest, bool is_first_reading, MaskRow row) {
  constexpr size_t kFewTokens = 4096;
  std::vector<TokenId> ids = tokens_outside(piece.tokens, row, piece.is_split ? kFewTokens : kUnbounded);
  if (!piece.is_split) {
    for (TokenId id : ids) {
      if (fits_after(id, piece, rest)) {
        allow(row, id);
      }
    }
  } else if (!ids.empty()) {
    bool are_few =
        is_first_reading && piece.tokens.is_bitmap && piece.frontier.is_root() && ids.size() < kFewTokens;
    allow_by_endings(piece, rest, std::span(ids).first(are_few ? ids.size() : 0), row);
  }
  return ids.empty();
}

void Planner::allow_fitting(const StackRef& stack, std::span<const Contribution> contributions, MaskRow row) {
  // The readings of an ambiguous output share their sets of tokens.
  auto key_of = [](const Piece& piece) { return reinterpret_cast<uintptr_t>(piece.tokens.data.data()); };
  FlatMap<uint64_t, bool> done;
  FlatMap<uint64_t, bool> seen;
  std::vector<std::pair<const Piece*, Suffix>> dear;
  for (const Contribution& contribution : contributions) {
    for (const Piece& piece : contribution.pieces) {
      if (piece.is_doubtful || done.find(key_of(piece))) {
        continue;
      }
      if (Ending rest; all_fit(piece, contribution.below(), rest)) {
        piece.tokens.add_to(row);
        done.insert(key_of(piece), true);
      } else if (rest && piece.head != kNothing) {
        dear.emplace_back(&piece, *rest);
      }
    }
  }
  // The nearer a reading is to its end, the more it spares the others.
  std::ranges::stable_sort(dear, {}, [&](const auto& each) {
    return plus(pool_[each.first->head].shortest, speller_.cost(each.second));
  });
  for (auto [piece, rest] : dear) {
    if (!done.find(key_of(*piece)) && allow_lacking(*piece, rest, seen.insert(key_of(*piece), true), row)) {
      done.insert(key_of(*piece), true);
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
      if (!ending && piece.is_split && !std::ranges::binary_search(clashing_tokens(piece, rest), id)) {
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
