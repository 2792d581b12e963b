#include "expressions/parse.hpp"

#include "expressions/derive.hpp"

namespace grammarkit {
namespace {

using Cell = ParseStacks::Cell;
using Column = ParseTable::Column;
constexpr uint32_t kNone = ParseTable::kNone;
constexpr size_t kEntryBytes = 72;  // in a map that is a quarter to a half full

// A stack of any parser ends in a cell of its own, so two parsers share none.
uint32_t add_cell(Pool& pool, const Cell& cell) {
  pool.charge(sizeof(Cell) + kEntryBytes);
  pool.parse_stacks.cells.push_back(cell);
  return static_cast<uint32_t>(pool.parse_stacks.cells.size() - 1);
}

uint32_t intern(Pool& pool, const Cell& cell) {
  KeyPair key{uint64_t{cell.below} << 32 | cell.state, cell.column};
  if (const uint32_t* known = pool.parse_stacks.numbers.find(key)) {
    return *known;
  }
  uint32_t number = add_cell(pool, cell);
  pool.parse_stacks.numbers.insert(key, number);
  return number;
}

uint32_t pop(const Pool& pool, uint32_t cell, uint32_t count) {
  for (; count > 0; --count) {
    cell = pool.parse_stacks.cells[cell].below;
  }
  return cell;
}

// The stack after the parser has taken a terminal, or 0. `column` is that of a block which it opens.
uint32_t shift(Pool& pool, const ParseTable& table, uint32_t stack, uint32_t terminal, uint32_t column) {
  const std::vector<Cell>& cells = pool.parse_stacks.cells;
  auto pushed = [&](uint32_t below, ParseTable::State state) {
    return Cell{below, state, cells[below].column, cells[below].outside};
  };
  // The top is interned only if it stays: most are popped at once, by a rule of one symbol.
  Cell top = cells[stack];
  auto top_number = [&] { return top.below ? intern(pool, top) : stack; };
  while (top.state != kNone) {
    pool.meter.spend(1);
    auto [state, reduce] = table.action(top.state, terminal);
    if (state != kNone) {
      Cell next = pushed(top_number(), state);
      if (terminal == table.indent) {
        next = {next.below, state, column, next.below};
      } else if (terminal == table.dedent) {
        next = {next.below, state, cells[next.outside].column, cells[next.outside].outside};
      }
      return intern(pool, next);
    }
    if (reduce == kNone) {
      break;
    }
    auto [symbol, length] = table.rules[reduce];
    uint32_t below = length == 0 ? top_number() : pop(pool, top.below, length - 1);
    top = pushed(below, below ? table.action(cells[below].state, symbol).shift : kNone);
  }
  return 0;
}

// Whether a shortest text may take the move. Past the block's column, more blanks lead nowhere new.
bool may_be_shortest(const Pool& pool, const Node::Parse& from, const ParseTable::Move& move) {
  return move.width == 0 || from.column <= pool.parse_stacks.cells[from.cell].column;
}

// `first` and `shortest`. The costs of the tables do not know how far a line is indented already, so while
// columns are counted the facts come from the steps. Those end, as each goes right or closes a block.
Facts facts_of(Pool& pool, const Node::Parse& from) {
  const Parser& parser = pool.parsers[from.parser];
  ParseTable::State state = pool.parse_stacks.cells[from.cell].state;
  uint32_t number = parser.table->menu_number(state, from.mode);
  const ParseTable::Menu& menu = parser.table->menus[number];
  Facts facts{.first = parser.firsts[number], .regular = false};
  if (!menu.counts_columns) {
    Onward onward = parser.costs->from_top(pool.meter, state, from.mode);
    if (Cost cost = cost_of_ways(pool, *parser.costs, from.cell, *onward.ways); cost != kNoWay) {
      facts.shortest = saturate(static_cast<uint64_t>(onward.bytes + bytes_of(cost)));
    }
    return facts;
  }
  Descent descent(pool.meter);
  for (const ParseTable::Move& move : menu.moves) {
    const Node& lexeme = pool[parser.lexemes[move.lexeme]];
    const Node& next = pool[may_be_shortest(pool, from, move) ? after_move(pool, from, move) : kNothing];
    facts.shortest = std::min(facts.shortest, plus(lexeme.shortest, next.shortest));
    facts.first |= lexeme.nullable ? next.first : ByteSet();
  }
  return facts;
}

Expr parse_node(Pool& pool, const Node::Parse& at) {
  KeyPair key{uint64_t{at.cell} << 32 | at.mode, at.column};
  if (const Expr* known = pool.parse_stacks.nodes.find(key)) {
    return *known;
  }
  Facts facts = facts_of(pool, at);
  facts.nullable = facts.shortest == 0;
  facts.print = seal(Fingerprint().with(key.first).with(key.second), Kind::Parse);
  Expr node = facts.nullable && facts.first.empty() ? kEmpty : pool.add({at, facts});
  pool.charge(kEntryBytes);
  pool.parse_stacks.nodes.insert(key, node);
  return node;
}

}  // namespace

Cost cost_of_ways(Pool& pool, ParseCosts& costs, uint32_t cell, const Ways& ways) {
  KeyPair key{cell, reinterpret_cast<uintptr_t>(&ways)};
  if (const Cost* known = pool.parse_stacks.costs.find(key)) {
    return *known;
  }
  Descent descent(pool.meter);
  Cost least = kNoWay;
  for (const Way& way : ways) {
    Cost cost = indented(way.cost, pool.parse_stacks.cells[cell].column);
    if (way.symbol == kNone) {
      least = std::min(least, cost);
    } else if (uint32_t below = pop(pool, cell, way.depth + 1)) {
      Onward onward = costs.after(pool.meter, pool.parse_stacks.cells[below].state, way);
      Cost rest = cost_of_ways(pool, costs, below, *onward.ways);
      least = rest == kNoWay ? least : std::min({least, cost + onward.bytes + rest, kNoWay / 4});
    }
  }
  pool.charge(kEntryBytes);
  pool.parse_stacks.costs.insert(key, least);
  return least;
}

Expr parser_start(Pool& pool, std::shared_ptr<const ParseTable> table, std::vector<Expr> lexemes,
                  std::shared_ptr<ParseCosts> costs) {
  std::vector<Length> lengths;
  for (Expr lexeme : lexemes) {
    lengths.push_back(pool[lexeme].shortest);
  }
  if (!costs || costs->lengths() != lengths) {
    costs = std::make_shared<ParseCosts>(table, std::move(lengths));
  }
  Parser parser{table, std::move(costs), std::move(lexemes), {}, std::vector<Parser::Sequel>(table->modes)};
  for (const ParseTable::Menu& menu : table->menus) {
    ByteSet& first = parser.firsts.emplace_back();
    Parser::Sequel& sequel = parser.sequels[menu.mode];
    for (const ParseTable::Move& move : menu.moves) {
      first |= pool[parser.lexemes[move.lexeme]].first;
      sequel.may_end |= parser.lexemes[move.lexeme] == kEmpty;
    }
    sequel.exit = std::max(sequel.exit, menu.counts_columns ? Exit::Any : exit_for(first));
  }
  pool.charge(table->actions.size() * sizeof(ParseTable::Action));
  uint32_t number = pool.parsers.add(std::make_shared<Parser>(std::move(parser)));
  return parse_node(pool, {number, add_cell(pool, {}), 0, 0});
}

Expr carry_parse(Pool& target, const Pool& source, Node::Parse node) {
  const std::vector<Cell>& cells = source.parse_stacks.cells;
  std::vector<uint32_t> stack{node.cell};
  while (cells[stack.back()].below) {
    stack.push_back(cells[stack.back()].below);
  }
  std::map<uint32_t, uint32_t> carried{{0, 0}, {stack.back(), stack.back()}};  // the bottom is frozen
  for (stack.pop_back(); !stack.empty(); stack.pop_back()) {
    const auto& [below, state, column, outside] = cells[stack.back()];
    carried[stack.back()] = intern(target, {carried[below], state, column, carried[outside]});
  }
  node.cell = carried[node.cell];
  return parse_node(target, node);
}

const ParseTable::Menu& menu_of(const Pool& pool, const Node::Parse& from) {
  return pool.parsers[from.parser].table->menu(pool.parse_stacks.cells[from.cell].state, from.mode);
}

Expr after_move(Pool& pool, const Node::Parse& from, const ParseTable::Move& move) {
  uint32_t open = pool.parse_stacks.cells[from.cell].column;
  if ((move.column == Column::Deeper && from.column <= open) ||
      (move.column == Column::Shallower && from.column >= open) ||
      (move.column == Column::Level && from.column != open)) {
    return kNothing;
  }
  const ParseTable& table = *pool.parsers[from.parser].table;
  uint32_t cell =
      move.terminal == kNone ? from.cell : shift(pool, table, from.cell, move.terminal, from.column);
  uint32_t column = move.column == Column::Level ? 0 : plus(from.column, move.width);
  return cell ? parse_node(pool, {from.parser, cell, move.mode, column}) : kNothing;
}

Expr derive_parse(Pool& pool, const Node::Parse& from, uint8_t byte) {
  const Parser& parser = pool.parsers[from.parser];
  const ParseTable::Menu& menu = menu_of(pool, from);
  std::vector<Expr> options;
  for (const ParseTable::Move& move : menu.moves) {
    Expr lexeme = parser.lexemes[move.lexeme];
    if (Expr rest = derive(pool, lexeme, byte)) {
      options.push_back(pool.concat(rest, after_move(pool, from, move)));
    } else if (lexeme == kEmpty && menu.counts_columns) {  // in any other menu it ends the text
      options.push_back(derive(pool, after_move(pool, from, move), byte));
    }
  }
  return pool.alt(options);
}

std::vector<Expr> all_steps(Pool& pool, const Node::Parse& from) {
  std::vector<Expr> steps;
  for_each_step(
      pool, from, [](const ByteSet&) { return true; },
      [&](Expr lexeme, Expr next) { steps.push_back(pool.concat(lexeme, next)); });
  return steps;
}

Expr shortest_step(Pool& pool, const Node& node) {
  Expr parse = pool.find(node.print);
  if (std::optional<Expr> known = pool.recall(parse, kShortestStepTopic)) {
    return *known;
  }
  Length least = kEndless;
  std::pair<Expr, Expr> best;
  for_each_step(
      pool, node.parse(), [](const ByteSet&) { return true; },
      [&](Expr lexeme, Expr next) {
        if (Length length = plus(pool[lexeme].shortest, pool[next].shortest); length < least) {
          least = length;
          best = {lexeme, next};
        }
      });
  INVARIANT(least <= node.shortest);
  return pool.remember(parse, kShortestStepTopic, pool.concat(best.first, best.second));
}

}  // namespace grammarkit
