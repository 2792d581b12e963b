// The texts that an LR parser and its lexer accept from where they stand.
//
// A node is the parser's stack, the lexer's mode and a column. Its texts are those of its *steps*: for each
// move of its menu, the lexeme and then the node that the move leads to. So the rest of the core reads it as
// a choice of sequences, and never sees a parser. A node that cannot finish is `kNothing`, like any other,
// which parse_costs.hpp decides.
#pragma once

#include "expressions/parse_costs.hpp"
#include "expressions/pool.hpp"

namespace grammarkit {

// Tables, with the lexemes that one pool has for them.
struct Parser {
  // What may follow a move into a mode, whatever the state.
  struct Sequel {
    Exit exit = Exit::None;
    bool may_end = false;
  };

  std::shared_ptr<const ParseTable> table;
  std::shared_ptr<ParseCosts> costs;
  std::vector<Expr> lexemes;    // regular; those of ignored text are not nullable
  std::vector<ByteSet> firsts;  // of each menu's lexemes
  std::vector<Sequel> sequels;  // of each mode
};

// The start of a parser. `costs` may be those of the same tables with other lexemes, and are kept if they
// fit.
Expr parser_start(Pool& pool, std::shared_ptr<const ParseTable> table, std::vector<Expr> lexemes,
                  std::shared_ptr<ParseCosts> costs = nullptr);

// The same node in another arena of its grammar.
Expr carry_parse(Pool& target, const Pool& source, Node::Parse node);

const ParseTable::Menu& menu_of(const Pool& pool, const Node::Parse& from);
// The node after a move of its menu, or `kNothing`.
Expr after_move(Pool& pool, const Node::Parse& from, const ParseTable::Move& move);

// Calls `visit(lexeme, next)` for each step whose lexeme is empty or `is_wanted` by its first bytes.
template <typename IsWanted, typename Visit>
void for_each_step(Pool& pool, const Node::Parse& from, IsWanted&& is_wanted, Visit&& visit) {
  for (const ParseTable::Move& move : menu_of(pool, from).moves) {
    Expr lexeme = pool.parsers[from.parser].lexemes[move.lexeme];
    if (lexeme == kEmpty || is_wanted(pool[lexeme].first)) {
      if (Expr next = after_move(pool, from, move)) {
        visit(lexeme, next);
      }
    }
  }
}

Expr derive_parse(Pool& pool, const Node::Parse& from, uint8_t byte);
std::vector<Expr> all_steps(Pool& pool, const Node::Parse& from);
// The first step with a shortest text, which is no longer than the node's `shortest`.
Expr shortest_step(Pool& pool, const Node& node);

// The cost of finishing by one of the ways to pop `cell`, or `kNoWay`.
Cost cost_of_ways(Pool& pool, ParseCosts& costs, uint32_t cell, const Ways& ways);

}  // namespace grammarkit
