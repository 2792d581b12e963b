// An LR parser with its lexer, as tables. `syntax/lark/machine.py` makes them, and parse.hpp runs them.
//
// The lexer is in a *mode*, which is all that the text so far means to the next terminal: after a name, "no
// letter may follow". The parser's state and the mode pick a *menu* of moves. A move reads a lexeme, hands a
// terminal to the parser unless the text is ignored, and leads to another mode. The lexemes are cut so that
// a text has just the moves that the real lexer would make, so nothing here compares matches.
#pragma once

#include <span>
#include <vector>

#include "base/containers.hpp"

namespace grammarkit {

struct ParseTable {
  using State = uint32_t;  // the parser starts in state 0, and the lexer in mode 0
  using Mode = uint32_t;
  static constexpr uint32_t kNone = ~uint32_t{0};

  // What a move has to do with the column of the line that is being begun.
  enum class Column : uint8_t {
    Unused,
    Advance,    // adds its `width`
    Deeper,     // only past the column of the innermost block, and opens a block there
    Shallower,  // only before that column
    Level,      // only at that column; the line has then begun
  };

  struct Move {
    uint32_t lexeme;    // a number, since each pool has its own expressions
    uint32_t terminal;  // or `kNone`
    Mode mode;
    Column column;
    uint32_t width;
  };
  struct Menu {
    Mode mode;
    std::vector<Move> moves;
    bool counts_columns;  // its moves use the column, and those of any other menu do not
  };
  struct Rule {
    uint32_t symbol;
    uint32_t length;
  };
  // At most one of the two is not `kNone`. The symbol of a rule is shifted as a terminal is.
  struct Action {
    State shift = kNone;
    uint32_t reduce = kNone;
  };

  const Action& action(State state, uint32_t symbol) const {
    return actions[size_t{state} * symbols + symbol];
  }
  // A pair that was not given has menu 0, which is empty.
  uint32_t menu_number(State state, Mode mode) const {
    const uint32_t* found = menu_numbers.find({lexers[state] + uint64_t{1}, mode});
    return found ? *found : 0;
  }
  const Menu& menu(State state, Mode mode) const { return menus[menu_number(state, mode)]; }

  uint32_t symbols = 0;
  uint32_t modes = 1;
  std::vector<Action> actions;
  std::vector<Rule> rules;
  std::vector<uint32_t> lexers;  // of each state
  std::vector<Menu> menus = {Menu{}};
  FlatMap<KeyPair, uint32_t> menu_numbers;  // by lexer plus one, and mode
  State accepting = 0;                      // entered by the terminal that ends the text
  // The terminals that open and close a block, or `kNone`. Each rule has as many of one as of the other.
  uint32_t indent = kNone;
  uint32_t dedent = kNone;
};

// The stacks of all the parsers of one pool, interned: equal stacks are one cell. Cell 0 is no stack.
struct ParseStacks {
  struct Cell {
    uint32_t below = 0;
    ParseTable::State state = 0;
    uint32_t column = 0;   // of the innermost block
    uint32_t outside = 0;  // the cell on which that block was opened
  };

  std::vector<Cell> cells = {Cell{}};
  FlatMap<KeyPair, uint32_t> numbers;  // of the cells
  FlatMap<KeyPair, uint32_t> nodes;    // by cell, mode and column; dead ends too
  FlatMap<KeyPair, int64_t> costs;     // by cell and `Ways`
};

}  // namespace grammarkit
