#include "masks/walk.hpp"

#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/open_key.hpp"
#include "expressions/parse.hpp"
#include "masks/horizon.hpp"
#include "masks/narrower.hpp"
#include "masks/parse_walk.hpp"
#include "masks/pieces.hpp"
#include "masks/regroup.hpp"
#include "masks/rivals.hpp"

namespace grammarkit {
namespace {

class Walk {
 public:
  Walk(const MaskInputs& inputs, WalkMemo& memo, Detail detail, bool is_beside_runs = false)
      : inputs_(inputs),
        pool_(inputs.pool),
        memo_(memo),
        is_detailed_(detail == Detail::Detailed),
        is_beside_runs_(is_beside_runs) {}

  // `exit` covers the bytes that may follow the expression.
  Advance advance(Expr expr, Frontier frontier, Exit exit) {
    const Node& node = pool_[expr];
    if (expr == kEmpty || node.is_dead() ||
        (!frontier.is_root() && !inputs_.cache.meets(frontier, node.first))) {
      return {};
    }
    bool lacks_runs = is_beside_runs_ && frontier.is_root();
    bool is_common = pool_.is_common(expr) && !is_detailed_ && !lacks_runs;
    if (const Advance* known =
            is_common ? inputs_.cache.advance(common_key(expr, frontier, exit)) : nullptr) {
      return *known;
    }
    KeyPair key{frontier.key(),
                uint64_t{expr} * 16 + static_cast<uint64_t>(exit) * 4 + lacks_runs * 2u + is_detailed_};
    if (const Advance* const* known = memo_.advances.find(key)) {
      return **known;
    }
    Descent descent(pool_.meter);
    size_t first_piece = memo_.open_pieces.size();
    size_t first_leaving = memo_.open_leaving.size();
    add_node(expr, frontier, exit);
    Advance result{close_pieces(first_piece), close_leaving(first_leaving)};
    memo_.advances.insert(key, memo_.store<Advance>(pool_, {&result, 1}).data());
    if (is_common && !memo_.has_loose_texts) {
      inputs_.cache.keep_advance(common_key(expr, frontier, exit), result);
    }
    return result;
  }

 private:
  Fingerprint common_key(Expr expr, Frontier frontier, Exit exit) const {
    return pool_.common_print(expr).with(frontier.key()).with(static_cast<uint64_t>(exit));
  }

  void add_node(Expr expr, Frontier frontier, Exit exit) {
    const Node& node = pool_[expr];
    switch (node.kind()) {
      case Kind::Nothing:
      case Kind::Empty:
        return;
      case Kind::Bytes:
        return is_one_byte(expr) ? add_byte(node.first.least(), kEmpty, frontier, exit)
                                 : add_lexeme(expr, frontier, exit);
      case Kind::Concat: {
        const auto& [left, right] = node.concat();
        add_sequence(left, right, frontier, exit);
        return pool_[left].nullable ? add_node_once(right, frontier, exit) : void();
      }
      case Kind::Alt:
        pool_.meter.spend(node.alt().count);
        for (uint32_t index = 0; index < node.alt().count; ++index) {
          add_node_once(pool_.option(node.alt(), index), frontier, exit);
        }
        return;
      case Kind::Repeat:
        return add_rounds(expr, frontier, exit);
      case Kind::Call:
        return add_node_once(pool_.body(node.call()), frontier, exit);
      case Kind::Token:
        return frontier.is_root() ? add_piece({pool_.token_classes[node.token().token_class].ids.view()})
                                  : void();
      case Kind::Lexeme:
        return add_lexeme(node.wrapper().inside, frontier, exit);
      case Kind::Character:
      case Kind::Dfa:
      case Kind::Except:
      case Kind::Multiples:
      case Kind::Stretches:
        return add_lexeme(expr, frontier, exit);
      case Kind::Words:
        return add_words(expr, frontier, exit);
      case Kind::Members:
        return add_node(next_entry(pool_, expr), frontier, exit);
      case Kind::OpenKey:
        return add_open_key(expr, frontier, exit);
      case Kind::Items:
        return pool_.item_states[node.items().state].is_stand_in()
                   ? add_unknown(node, frontier)
                   : add_node(next_item(pool_, expr), frontier, exit);
      case Kind::OpenItem:
        return add_open_item(expr, frontier, exit);
      case Kind::Parse:
        return add_steps(node.parse(), frontier, exit);
      case Kind::Unknown:
        return add_unknown(node, frontier);
    }
  }

  // Through the memo, since other nodes may share this one.
  void add_node_once(Expr expr, Frontier frontier, Exit exit) {
    if (is_one_byte(expr)) {
      return add_byte(pool_[expr].first.least(), kEmpty, frontier, exit);
    }
    Advance part = advance(expr, frontier, exit);
    memo_.open_pieces.insert(memo_.open_pieces.end(), part.pieces.begin(), part.pieces.end());
    memo_.open_leaving.insert(memo_.open_leaving.end(), part.leaving.begin(), part.leaving.end());
  }

  void add_piece(const Piece& piece) {
    if (!piece.tokens.empty()) {
      memo_.open_pieces.push_back(piece);
    }
  }

  void add_leaving(Frontier frontier, Exit exit) {
    if (inputs_.cache.meets(frontier, exit_bytes(exit))) {
      memo_.open_leaving.push_back(frontier);
    }
  }

  // Following one byte is quicker than remembering it.
  bool is_one_byte(Expr expr) const {
    return pool_[expr].kind() == Kind::Bytes && pool_[expr].first.is_single();
  }

  void add_byte(uint8_t byte, Expr next, Frontier frontier, Exit exit) {
    if (std::optional<Followed> followed = inputs_.cache.follow(frontier, byte)) {
      add_piece(followed_by({{followed->ended}}, next));
      add_continuation(next, followed->rest, exit);
    }
  }

  Exit exit_before(Expr next, Exit exit) const {
    return std::max(exit_for(pool_[next].first), pool_[next].nullable ? exit : Exit::None);
  }

  Piece followed_by(Piece piece, Expr next) {
    piece.worst = plus(piece.worst, pool_[next].shortest);
    piece.rest = is_detailed_ ? pool_.concat(piece.rest, next) : kEmpty;
    return piece;
  }

  // The tokens that have just left something go on into `next`, or past it.
  void add_continuation(Expr next, Frontier frontier, Exit exit) {
    add_node_once(next, frontier, exit);
    if (pool_[next].nullable) {
      add_leaving(frontier, exit);
    }
  }

  void add_sequence(Expr first, Expr second, Frontier frontier, Exit exit) {
    if (is_one_byte(first)) {
      return add_byte(pool_[first].first.least(), second, frontier, exit);
    }
    Advance head = advance(first, frontier, exit_before(second, exit));
    for (const Piece& piece : head.pieces) {
      add_piece(followed_by(piece, second));
    }
    for (Frontier leaving : head.leaving) {
      add_continuation(second, leaving, exit);
    }
  }

  void add_rounds(Expr loop, Frontier frontier, Exit exit) {
    const auto& [item, low, high] = pool_[loop].repeat();
    Runs runs = runs_of(pool_, loop, inputs_.index.longest());
    if (runs.run == kNothing) {
      return add_sequence(item, pool_.repeat(item, count_down(low), count_down(high)), frontier, exit);
    }
    if (runs.is_ambiguous) {
      // Following all readings would take the cube of a token's length. But they add few tokens to the run's,
      // and those are among the few that the grammar could take at all, so they are left in doubt.
      memo_.has_loose_texts = true;
      if (Expr loose = loose_texts(pool_, inputs_.root); loose != runs.run) {
        add_piece({.tokens = split_lexeme(loose, frontier, Exit::None, Leaving::IfNeeded).first.tokens,
                   .is_doubtful = true});
      }
      return add_leaving(add_split(runs.run, frontier, exit, Leaving::IfNeeded).leaving, exit);
    }
    // After a run comes no other.
    Expr other_round = pool_.concat(runs.others, pool_.repeat(item, 0, kUnbounded));
    Expr after_run = pool_.alt(kEmpty, other_round);
    const Split& found = add_split(runs.run, frontier, exit_before(after_run, exit), Leaving::IfNeeded);
    add_continuation(after_run, found.leaving, exit);
    add_node_once(other_round, found.unsettled, exit);
  }

  Length longest_way_on(const Node& node) const {
    const Node::Words& range = node.words();
    Length after = 0;
    for (uint64_t index = range.low; index < range.high; ++index) {
      after = std::max(after, pool_.word_lists[range.list].items[index].after);
    }
    return plus(node.longest, after);
  }

  void add_words(Expr words, Frontier frontier, Exit exit) {
    std::vector<TokenId> inside;
    follow_words(pool_[words].words(), frontier, exit, inside);
    add_piece({.tokens = {memo_.store<TokenId>(pool_, inside)},
               .worst = longest_way_on(pool_[words]),
               .head = words,
               .frontier = frontier});
  }

  // Goes down the words and the trie together. It makes nodes only where a token may go on after a word.
  void follow_words(Node::Words range, Frontier frontier, Exit exit, std::vector<TokenId>& inside) {
    Descent descent(pool_.meter);
    const WordList& list = pool_.word_lists[range.list];
    while (range.low < range.high && !frontier.empty()) {
      auto byte = static_cast<uint8_t>(list.items[range.low].text[range.depth]);
      WordStep step = step_words(list, range, byte);
      range.low = step.longer.high;
      std::optional<Followed> followed = inputs_.cache.follow(frontier, byte);
      if (!followed) {
        continue;
      }
      inside.insert(inside.end(), followed->ended.begin(), followed->ended.end());
      if (step.ended && inputs_.cache.meets(followed->rest, first_after(list, *step.ended, exit))) {
        add_continuation(after_word(pool_, list, *step.ended), followed->rest, exit);
      }
      follow_words(step.longer, followed->rest, exit, inside);
    }
  }

  // Holds every byte that may follow a word.
  ByteSet first_after(const WordList& list, const WordList::Item& word, Exit exit) const {
    if (!list.member_state) {
      return exit_bytes(exit);
    }
    const MemberSpec& spec = *pool_.member_states[*list.member_state].spec;
    const Node& tail = pool_[spec.tail(word.entry)];
    const Node& separator = pool_[spec.separator];
    ByteSet further = exit_bytes(exit) | separator.first | (separator.nullable ? spec.first : ByteSet());
    return tail.nullable ? tail.first | further : tail.first;
  }

  std::pair<Piece, const Split&> split_lexeme(Expr lexeme, Frontier frontier, Exit exit, Leaving leaving) {
    Expr nearby = lexeme;
    Length hidden = 0;  // by how much the true state's texts can be longer than those of the shared one
    if (has_sparse_exclusions(pool_, lexeme)) {
      const auto& [whole, removed] = pool_[lexeme].except();
      nearby = drop_distant_exclusions(inputs_, lexeme, frontier);
      // Going up through the ways to finish, a stride at a time, one is soon longer than any exclusion.
      hidden = plus(pool_[removed].longest, pool_[whole].stride);
    }
    Expr shared = clamp_counters(pool_, nearby, inputs_.index.longest(), Clamp::Both);
    const Split& found = split(inputs_, shared, frontier, exit,
                               is_beside_runs_ && frontier.is_root() ? Leaving::BesideRuns : leaving);
    Length worst = plus(found.worst, hidden);
    if (found.worst > 0 && shared != nearby) {
      worst = plus(worst, hidden_by_clamping(pool_, nearby, inputs_.index.longest()));
    }
    return {{.tokens = found.inside.view(),
             .worst = worst,
             .is_split = true,
             .head = lexeme,
             .frontier = frontier},
            found};
  }

  const Split& add_split(Expr lexeme, Frontier frontier, Exit exit, Leaving leaving) {
    auto [piece, found] = split_lexeme(lexeme, frontier, exit, leaving);
    add_piece(piece);
    return found;
  }

  void add_lexeme(Expr lexeme, Frontier frontier, Exit exit) {
    const Node& node = pool_[lexeme];
    if (!node.counted || !multiplies_counts(pool_, lexeme)) {
      return add_leaving(
          add_split(lexeme, frontier, exit, is_detailed_ ? Leaving::Always : Leaving::IfNeeded).leaving,
          exit);
    }
    std::vector<Expr> parts = pool_.children(lexeme);
    for (Expr& part : parts) {
      part = is_one_byte(part) ? part : pool_.wrap(Kind::Lexeme, part);
    }
    add_node(node.kind() == Kind::Alt ? pool_.alt(parts) : pool_.concat(parts[0], parts[1]), frontier, exit);
  }

  // What remains after a token depends on the text of the key, so the key is the head of all that end in its
  // list. Those that end after the key need no detail of their own.
  void add_open_key(Expr expr, Frontier frontier, Exit exit) {
    const Node::OpenKey& key = pool_[expr].open_key();
    Expr after = certain_after(pool_, key);
    Expr wider = frontier.is_root() && !is_detailed_ ? wider_rest(pool_, key) : kNothing;
    auto [piece, found] =
        split_lexeme(wider ? wider : key.rest, frontier, exit_before(after, exit), Leaving::IfNeeded);
    Frontier leaving = wider ? leaving_narrower(inputs_, key.rest, found.leaving, after) : found.leaving;
    piece.tokens = wider ? TokenView() : piece.tokens;
    piece.worst = plus(piece.worst, pool_[after].shortest);
    piece.head = expr;
    add_piece(piece);
    size_t first_beyond = memo_.open_pieces.size();
    Walk(inputs_, memo_, Detail::Plain).add_continuation(after, leaving, exit);
    for (Piece& beyond : std::span(memo_.open_pieces).subspan(first_beyond)) {
      beyond = {beyond.tokens, beyond.worst, beyond.is_doubtful, false, expr,
                frontier,      kEmpty,       beyond.is_suspect};
    }
  }

  // Like any sequence, as if the value were no rival. A token that gets into the next item meets a stand-in.
  void add_open_item(Expr expr, Frontier frontier, Exit exit) {
    const Node::OpenItem& open = pool_[expr].open_item();
    Expr after = likely_after(pool_, *pool_.open_items[open.item].opening);
    size_t first_piece = memo_.open_pieces.size();
    add_sequence(open.rest, after, frontier, exit);
    Suspects suspects = find_suspects(inputs_, memo_, expr, frontier, pool_[after].first | exit_bytes(exit),
                                      is_detailed_ ? Detail::Detailed : Detail::Plain);
    for (Piece& piece : std::span(memo_.open_pieces).subspan(first_piece)) {
      piece.worst = is_detailed_ ? piece.worst : std::max(piece.worst, suspects.worst);
    }
    add_piece(
        {.tokens = {memo_.store<TokenId>(pool_, suspects.ids)}, .is_doubtful = true, .is_suspect = true});
    if (pool_[open.rest].nullable) {
      add_node_once(after_item(pool_, expr), frontier, exit);
    }
  }

  void add_steps(const Node::Parse& from, Frontier frontier, Exit exit) {
    if (!is_detailed_ && !menu_of(pool_, from).counts_columns) {
      return add_parse(inputs_, memo_, std::bind_front(&Walk::advance, this), from, frontier, exit);
    }
    auto is_met = [&](const ByteSet& first) {
      return frontier.is_root() || inputs_.cache.meets(frontier, first);
    };
    for_each_step(pool_, from, is_met, [&](Expr lexeme, Expr next) {
      if (lexeme == kEmpty) {
        add_node_once(next, frontier, exit);
      } else if (is_one_byte(lexeme) && menu_of(pool_, from).counts_columns) {
        add_blank(pool_[lexeme].first.least(), next, frontier, exit);
      } else {
        add_sequence(lexeme, next, frontier, exit);
      }
    });
  }

  // As `add_byte`, but past the memo: a token may cross a hundred columns, and each would keep all the rest.
  void add_blank(uint8_t blank, Expr next, Frontier frontier, Exit exit) {
    Descent descent(pool_.meter);
    if (std::optional<Followed> followed = inputs_.cache.follow(frontier, blank)) {
      add_piece(followed_by({{followed->ended}}, next));
      if (!followed->rest.empty()) {
        add_node(next, followed->rest, exit);
        pool_[next].nullable ? add_leaving(followed->rest, exit) : void();
      }
    }
  }

  void add_unknown(const Node& node, Frontier frontier) {
    const Trie& trie = inputs_.index.trie();
    memo_.ids.clear();
    inputs_.cache.for_each_place(frontier, [&](Place place) {
      if (node.first.has(trie.byte(place))) {
        trie.collect(place, memo_.ids);
      }
    });
    add_piece({.tokens = {memo_.store<TokenId>(pool_, memo_.ids)}, .is_doubtful = true});
  }

  std::span<const Frontier> close_leaving(size_t first) {
    std::span open = std::span(memo_.open_leaving).subspan(first);
    std::ranges::sort(open, {}, &Frontier::key);
    std::span stored = memo_.store<Frontier>(pool_, {open.begin(), std::ranges::unique(open).begin()});
    memo_.open_leaving.resize(first);
    return stored;
  }

  std::span<const Piece> close_pieces(size_t first) {
    std::span open = std::span(memo_.open_pieces).subspan(first);
    if (open.size() > 1) {
      open =
          without_repeats(pool_, is_detailed_ ? open : with_lists_merged(inputs_, memo_, open), is_detailed_);
    }
    std::span stored = memo_.store<Piece>(pool_, open);
    memo_.open_pieces.resize(first);
    return stored;
  }

  const MaskInputs& inputs_;
  Pool& pool_;
  WalkMemo& memo_;
  bool is_detailed_;
  bool is_beside_runs_;  // another reading allows all the tokens of the widest slice
};

}  // namespace

void walk_stack(const MaskInputs& inputs, WalkMemo& memo, const StackRef& stack, Detail detail) {
  memo.contributions.clear();
  memo.open_pieces.clear();
  memo.open_leaving.clear();
  memo.visited.clear();
  memo.worklist.assign(1, {stack.get(), kAllTokens, false});
  auto visit = [&](const Stack* next, Frontier frontier, bool is_in_doubt) {
    if (next && (frontier.is_root() || inputs.cache.meets(frontier, next->first)) &&
        memo.visited.insert({frontier.key(), reinterpret_cast<uintptr_t>(next) + is_in_doubt}, true)) {
      memo.worklist.push_back({next, frontier, is_in_doubt});
    }
  };
  const Stack* widest = detail == Detail::Plain ? reading_of_all_runs(inputs, *stack) : nullptr;
  while (!memo.worklist.empty()) {
    auto [frame, frontier, is_in_doubt] = memo.worklist.back();
    memo.worklist.pop_back();
    inputs.pool.meter.spend(1);
    const Stack* below = frame->below.get();
    // Tokens that an ambiguous loop has left in doubt are followed only to spare reading them. Following them
    // on into further such loops would cost more.
    bool doubts = runs_of(inputs.pool, frame->top, inputs.index.longest()).is_ambiguous;
    visit(frame->other.get(), frontier, is_in_doubt);
    if (doubts && is_in_doubt) {
      continue;
    }
    bool is_lexeme =
        inputs.pool[frame->top].kind() == Kind::Lexeme || inputs.pool[frame->top].kind() == Kind::OpenKey;
    Walk walk(inputs, memo, detail, widest && frame != widest && is_lexeme);
    Advance advance = walk.advance(frame->top, frontier, below ? exit_for(below->first) : Exit::None);
    if (!advance.pieces.empty()) {
      memo.contributions.push_back({advance.pieces, frame, frontier.is_root()});
    }
    for (Frontier leaving : advance.leaving) {
      visit(below, leaving, is_in_doubt || doubts);
    }
    if (inputs.pool[frame->top].nullable) {
      // Whole tokens start at the root, and are not among the doubtful ones.
      visit(below, frontier, is_in_doubt || (doubts && !advance.pieces.empty() && !frontier.is_root()));
    }
  }
  INVARIANT(memo.open_pieces.empty() && memo.open_leaving.empty());
}

Advance plain_advance(const MaskInputs& inputs, WalkMemo& memo, Expr expr, Frontier frontier, Exit exit) {
  return Walk(inputs, memo, Detail::Plain).advance(expr, frontier, exit);
}

}  // namespace grammarkit
