// One step of a walk (walk.hpp): what an expression makes of the tokens of a frontier.
#pragma once

#include "expressions/words.hpp"
#include "masks/walk.hpp"

namespace grammarkit {

// Each `add_` method appends to the memo's open pieces and frontiers, which `advance` then closes.
class Walk {
 public:
  Walk(const MaskInputs& inputs, WalkMemo& memo, Detail detail, bool is_beside_runs = false)
      : inputs_(inputs),
        pool_(inputs.pool),
        memo_(memo),
        is_detailed_(detail == Detail::Detailed),
        is_beside_runs_(is_beside_runs) {}

  // `exit` covers the bytes that may follow the expression.
  Advance advance(Expr expr, Frontier frontier, Exit exit);

 private:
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

  void add_leaving(const Split& split, Exit exit) {
    for (Frontier part : split.leaving) {
      add_leaving(part, exit);
    }
  }

  // Following one byte is quicker than remembering it.
  bool is_one_byte(Expr expr) const {
    return pool_[expr].kind() == Kind::Bytes && pool_[expr].first.is_single();
  }

  Exit exit_before(Expr next, Exit exit) const {
    return std::max(exit_for(pool_[next].first), pool_[next].nullable ? exit : Exit::None);
  }

  Piece followed_by(Piece piece, Expr next) {
    piece.worst = plus(piece.worst, pool_[next].shortest);
    piece.rest = is_detailed_ ? pool_.concat(piece.rest, next) : kEmpty;
    return piece;
  }

  // advance.cpp
  Fingerprint common_key(Expr expr, Frontier frontier, Exit exit) const;
  void add_node(Expr expr, Frontier frontier, Exit exit);
  void add_node_once(Expr expr, Frontier frontier, Exit exit);
  void add_byte(uint8_t byte, Expr next, Frontier frontier, Exit exit);
  void add_continuation(Expr next, Frontier frontier, Exit exit);
  void add_sequence(Expr first, Expr second, Frontier frontier, Exit exit);
  void add_rounds(Expr loop, Frontier frontier, Exit exit);
  std::pair<Piece, const Split&> split_lexeme(Expr lexeme, Frontier frontier, Exit exit, Leaving leaving);
  const Split& add_split(Expr lexeme, Frontier frontier, Exit exit, Leaving leaving);
  void add_lexeme(Expr lexeme, Frontier frontier, Exit exit);
  std::span<const Frontier> close_leaving(size_t first);
  std::span<const Piece> close_pieces(size_t first);

  // advance_lists.cpp
  Length longest_way_on(const Node& node) const;
  void add_words(Expr words, Frontier frontier, Exit exit);
  void follow_words(Node::Words range, Frontier frontier, Exit exit, std::vector<TokenId>& inside);
  ByteSet first_after(const WordList& list, const WordList::Item& word, Exit exit) const;
  void add_open_key(Expr expr, Frontier frontier, Exit exit);
  void add_open_item(Expr expr, Frontier frontier, Exit exit);
  void add_steps(const Node::Parse& from, Frontier frontier, Exit exit);
  void add_blank(uint8_t blank, Expr next, Frontier frontier, Exit exit);
  void add_unknown(const Node& node, Frontier frontier);

  const MaskInputs& inputs_;
  Pool& pool_;
  WalkMemo& memo_;
  bool is_detailed_;
  bool is_beside_runs_;  // another reading allows all the tokens of the widest slice
};

}  // namespace grammarkit
