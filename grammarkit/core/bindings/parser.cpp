// `Pool.parser`. Every number in the tables is checked, so that faulty ones can only give a wrong language.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "bindings/module.hpp"
#include "expressions/parse.hpp"

namespace grammarkit {
namespace {

using namespace nb::literals;
using Pairs = std::vector<std::pair<uint32_t, uint32_t>>;
using States = std::vector<std::tuple<uint32_t, Pairs, Pairs>>;
using Moves = std::vector<std::tuple<uint32_t, std::optional<uint32_t>, uint32_t, uint8_t, uint32_t>>;
using Menus = std::vector<std::tuple<uint32_t, uint32_t, Moves>>;

uint32_t below(size_t end, uint32_t number) {
  if (number >= end) {
    throw nb::value_error("a number in the parser's tables is out of range");
  }
  return number;
}

void add_menus(ParseTable& table, const Menus& menus, size_t lexemes) {
  using Column = ParseTable::Column;
  for (const auto& [lexer, mode, moves] : menus) {
    ParseTable::Menu menu{below(table.modes, mode), {}, false};
    for (const auto& [lexeme, terminal, next, column, width] : moves) {
      menu.moves.push_back(
          {below(lexemes, lexeme), terminal ? below(table.symbols, *terminal) : ParseTable::kNone,
           below(table.modes, next),
           static_cast<Column>(below(static_cast<size_t>(Column::Level) + 1, column)), width});
      menu.counts_columns |= menu.moves.back().column != Column::Unused;
    }
    table.menu_numbers.insert({lexer + uint64_t{1}, mode}, static_cast<uint32_t>(table.menus.size()));
    table.menus.push_back(std::move(menu));
  }
}

Expr parser_of(Pool& pool, nb::handle lexemes, uint32_t symbols, const Pairs& rules, const States& states,
               uint32_t accepting, uint32_t modes, const Menus& menus,
               std::optional<std::pair<uint32_t, uint32_t>> blocks) {
  std::vector<Expr> exprs;
  for (nb::handle item : lexemes) {
    const Node& node = pool[exprs.emplace_back(expr_from(pool, item))];
    if (!node.regular || (node.nullable && exprs.back() != kEmpty)) {
      throw nb::value_error("a lexeme must be regular, and have the empty text only if it has no other");
    }
  }
  auto table = std::make_shared<ParseTable>();
  pool.meter.spend(states.size() * symbols + modes);
  table->symbols = symbols;
  table->modes = std::max(modes, 1u);
  table->accepting = below(states.size(), accepting);
  table->actions.resize(states.size() * symbols);
  for (auto [symbol, length] : rules) {
    table->rules.push_back({below(symbols, symbol), length});
  }
  for (const auto& [lexer, shifts, reductions] : states) {
    std::span row = std::span(table->actions).subspan(table->lexers.size() * symbols);
    table->lexers.push_back(lexer);
    for (auto [symbol, rule] : reductions) {
      row[below(symbols, symbol)] = {.reduce = below(rules.size(), rule)};
    }
    for (auto [symbol, target] : shifts) {
      row[below(symbols, symbol)] = {.shift = below(states.size(), target)};
    }
  }
  add_menus(*table, menus, exprs.size());
  if (blocks) {
    table->indent = below(symbols, blocks->first);
    table->dedent = below(symbols, blocks->second);
  }
  Expr start = parser_start(pool, std::move(table), std::move(exprs));
  pool.meter.explored += pool.meter.work();
  return start;
}

}  // namespace

void bind_parser(nb::module_&) {
  nb::borrow<nb::class_<Pool>>(nb::type<Pool>())
      .def("parser", task(parser_of), "lexemes"_a, "symbols"_a, "rules"_a, "states"_a, "accepting"_a, "modes"_a,
           "menus"_a, "blocks"_a.none());
}

}  // namespace grammarkit
