// The advances of the nodes that go by a list: of words, of used keys or values, or of a parser's steps.
#include "expressions/items.hpp"
#include "expressions/members.hpp"
#include "expressions/open_key.hpp"
#include "expressions/parse.hpp"
#include "masks/advance.hpp"
#include "masks/narrower.hpp"
#include "masks/parse_walk.hpp"
#include "masks/rivals.hpp"

namespace grammarkit {

Length Walk::longest_way_on(const Node& node) const {
  const Node::Words& range = node.words();
  Length after = 0;
  for (uint64_t index = range.low; index < range.high; ++index) {
    after = std::max(after, pool_.word_lists[range.list].items[index].after);
  }
  return plus(node.longest, after);
}

void Walk::add_words(Expr words, Frontier frontier, Exit exit) {
  std::vector<TokenId> inside;
  follow_words(pool_[words].words(), frontier, exit, inside);
  add_piece({.tokens = {memo_.store<TokenId>(pool_, inside)},
             .worst = longest_way_on(pool_[words]),
             .head = words,
             .frontier = frontier});
}

// Goes down the words and the trie together. It makes nodes only where a token may go on after a word.
void Walk::follow_words(Node::Words range, Frontier frontier, Exit exit, std::vector<TokenId>& inside) {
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
ByteSet Walk::first_after(const WordList& list, const WordList::Item& word, Exit exit) const {
  if (!list.member_state) {
    return exit_bytes(exit);
  }
  const MemberSpec& spec = *pool_.member_states[*list.member_state].spec;
  const Node& tail = pool_[spec.tail(word.entry)];
  const Node& separator = pool_[spec.separator];
  ByteSet further = exit_bytes(exit) | separator.first | (separator.nullable ? spec.first : ByteSet());
  return tail.nullable ? tail.first | further : tail.first;
}

// What remains after a token depends on the text of the key, so the key is the head of all that end in its
// list. Those that end after the key need no detail of their own.
void Walk::add_open_key(Expr expr, Frontier frontier, Exit exit) {
  const Node::OpenKey& key = pool_[expr].open_key();
  Expr after = certain_after(pool_, key);
  Expr wider = frontier.is_root() && !is_detailed_ ? wider_rest(pool_, key) : kNothing;
  auto [piece, found] =
      split_lexeme(wider ? wider : key.rest, frontier, exit_before(after, exit), Leaving::IfNeeded);
  piece.tokens = wider ? TokenView() : piece.tokens;
  piece.worst = plus(piece.worst, pool_[after].shortest);
  piece.head = expr;
  add_piece(piece);
  size_t first_beyond = memo_.open_pieces.size();
  for (Frontier leaving : found.leaving) {
    Walk(inputs_, memo_, Detail::Plain)
        .add_continuation(after, wider ? leaving_narrower(inputs_, key.rest, leaving, after) : leaving, exit);
  }
  for (Piece& beyond : std::span(memo_.open_pieces).subspan(first_beyond)) {
    beyond = {beyond.tokens, beyond.worst, beyond.is_doubtful, false, expr,
              frontier,      kEmpty,       beyond.is_suspect};
  }
}

// Like any sequence, as if the value were no rival. A token that gets into the next item meets a stand-in.
void Walk::add_open_item(Expr expr, Frontier frontier, Exit exit) {
  const Node::OpenItem& open = pool_[expr].open_item();
  Expr after = likely_after(pool_, *pool_.open_items[open.item].opening);
  size_t first_piece = memo_.open_pieces.size();
  add_sequence(open.rest, after, frontier, exit);
  Suspects suspects = find_suspects(inputs_, memo_, expr, frontier, pool_[after].first | exit_bytes(exit),
                                    is_detailed_ ? Detail::Detailed : Detail::Plain);
  for (Piece& piece : std::span(memo_.open_pieces).subspan(first_piece)) {
    piece.worst = is_detailed_ ? piece.worst : std::max(piece.worst, suspects.worst);
  }
  add_piece({.tokens = {memo_.store<TokenId>(pool_, suspects.ids)}, .is_doubtful = true, .is_suspect = true});
  if (pool_[open.rest].nullable) {
    add_node_once(after_item(pool_, expr), frontier, exit);
  }
}

void Walk::add_steps(const Node::Parse& from, Frontier frontier, Exit exit) {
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
void Walk::add_blank(uint8_t blank, Expr next, Frontier frontier, Exit exit) {
  Descent descent(pool_.meter);
  if (std::optional<Followed> followed = inputs_.cache.follow(frontier, blank)) {
    add_piece(followed_by({{followed->ended}}, next));
    if (!followed->rest.empty()) {
      add_node(next, followed->rest, exit);
      pool_[next].nullable ? add_leaving(followed->rest, exit) : void();
    }
  }
}

void Walk::add_unknown(const Node& node, Frontier frontier) {
  const Trie& trie = inputs_.index.trie();
  memo_.ids.clear();
  inputs_.cache.for_each_place(frontier, [&](Place place) {
    if (node.first.has(trie.byte(place))) {
      trie.collect(place, memo_.ids);
    }
  });
  add_piece({.tokens = {memo_.store<TokenId>(pool_, memo_.ids)}, .is_doubtful = true});
}

}  // namespace grammarkit
