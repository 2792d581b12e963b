"""Has lark build its LALR table, within the limits."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from itertools import product
from math import prod
from typing import Any, NamedTuple

from lark.common import ParserConf
from lark.grammar import Rule as LarkRule
from lark.lexer import TerminalDef
from lark.load_grammar import Grammar
from lark.parsers.lalr_analysis import LALR_Analyzer, Shift

from grammarkit.errors import GrammarError
from grammarkit.expressions.meter import spend
from grammarkit.syntax.lark.loader import LARK_FAULTS, describe
from grammarkit.syntax.lark.outline import Outline
from grammarkit.syntax.source import quoted
from grammarkit.syntax.tree import Choice, Node, Repeat, Rule, fold

END = "$END"

_COST_OF_ALTERNATIVE = 150
_UNROLLED = 50  # lark writes out a count below this, and makes rules for the factors of any other
_MADE_RULE = re.compile(r"__(\w+?)_(?:star|plus|repeat)\w*|(\w+)\{.*")


class Production(NamedTuple):
    name: str
    symbols: tuple[str, ...]


class State(NamedTuple):
    shifts: dict[str, int]
    reductions: dict[str, Production]
    begun: frozenset[tuple[str, ...]]
    """What has been read of each rule that the state is inside."""


class Table(NamedTuple):
    states: list[State]
    """It starts in the first, and `END` leads to the last."""
    terminals: list[TerminalDef]
    ignored: frozenset[str]
    productions: list[Production]


def written_name(rule: str) -> str:
    """The rule in the source from which lark made this one."""
    made = _MADE_RULE.fullmatch(rule)
    return written_name(made[1] or made[2]) if made else rule


def build_table(
    outline: Outline, grammar: Grammar, rules: Mapping[str, Rule], start: str, kept: Collection[str]
) -> Table:
    """`rules` are the grammar's own, as read. lark drops unused terminals, but for those that are `kept`."""
    for rule in rules.values():
        outline.source.spend(_COST_OF_ALTERNATIVE * _alternatives(rule.body), rule.offset)
    try:
        terminals, plain_rules, ignored = grammar.compile([start], set(kept))
        optional = {terminal.name for terminal in terminals if terminal.pattern.min_width == 0}
        plain_rules = list(
            dict.fromkeys(each for r in plain_rules for each in _with_and_without(r, optional))
        )
        analyzer = _Analyzer(plain_rules, start)
        analyzer.compute_lalr()  # type: ignore[no-untyped-call]
    except GrammarError:
        raise
    except LARK_FAULTS as fault:
        raise _refusal(outline, fault, start) from None
    return Table(_states(analyzer, start), terminals, frozenset(ignored), list(map(_production, plain_rules)))


def _alternatives(body: Node) -> int:
    """About how many lark writes out: it multiplies out every group and option."""
    made = 0

    def count(node: Node, parts: list[int]) -> int:
        nonlocal made
        if not isinstance(node, Repeat):
            return min(sum(parts) if isinstance(node, Choice) else prod(parts), 2**63)
        if node.high is not None and node.high < _UNROLLED:
            return min(sum(parts[0] ** times for times in range(node.low, node.high + 1)), 2**63)
        made += 2 * parts[0] if node.high is None else parts[0] ** 5 + 20 * node.high.bit_length()
        return 2 if node.low == 0 else 1

    return fold(body, count) + made


def _with_and_without(rule: LarkRule, optional: Collection[str]) -> Iterator[LarkRule]:
    """lark refuses a terminal that may be empty. Here it is one that may be left out."""
    choices = [[[symbol], []] if symbol.name in optional else [[symbol]] for symbol in rule.expansion]
    spend(_COST_OF_ALTERNATIVE * (prod(map(len, choices)) - 1))
    for chosen in product(*choices):
        symbols = [symbol for part in chosen for symbol in part]
        yield LarkRule(rule.origin, symbols, rule.order, rule.alias, copy(rule.options))


class _Analyzer(LALR_Analyzer):
    """Pays for its work. A table can have exponentially many states."""

    def __init__(self, rules: list[LarkRule], start: str) -> None:
        self._expansions: dict[Any, Any] = {}
        super().__init__(ParserConf(rules, {}, [start]))

    def expand_rule(self, source_rule: Any, rules_by_origin: Any = None) -> Any:
        key = (source_rule, rules_by_origin is None)
        if key not in self._expansions:
            self._expansions[key] = super().expand_rule(source_rule, rules_by_origin)
            spend(2 * len(self._expansions[key]))
        spend(5 + len(self._expansions[key]) // 4)
        return self._expansions[key]

    def compute_reads_relations(self) -> None:
        spend(sum(20 + len(each.closure) * len(each.transitions) // 16 for each in self.lr0_itemsets))
        super().compute_reads_relations()  # type: ignore[no-untyped-call]


def _production(rule: LarkRule) -> Production:
    return Production(str(rule.origin.name), tuple(str(symbol.name) for symbol in rule.expansion))


def _states(analyzer: _Analyzer, start: str) -> list[State]:
    """Numbered in the order of their symbols, since lark's numbers differ from run to run."""
    table: Any = analyzer.parse_table
    numbers = {table.start_states[start]: 0}
    productions: dict[LarkRule, Production] = {}
    states = []
    for own, items in (found := [(table.start_states[start], analyzer.lr0_start_states[start])]):
        begun = (tuple(symbol.name for symbol in item.rule.expansion[: item.index]) for item in items.kernel)
        state = State({}, {}, frozenset(begun))
        targets = {symbol.name: target for symbol, target in items.transitions.items()}
        for name, (action, operand) in sorted(table.states[own].items()):
            if action is not Shift:
                if operand not in productions:
                    productions[operand] = _production(operand)
                state.reductions[name] = productions[operand]
                continue
            if numbers.setdefault(operand, len(found)) == len(found):
                found.append((operand, targets[name]))
            state.shifts[name] = numbers[operand]
        spend(len(table.states[own]))
        states.append(state)
    last = states[numbers[table.end_states[start]]]
    last.reductions.pop(END, None)
    last.shifts[END] = len(states)
    return [*states, State({}, {}, frozenset())]


def _refusal(outline: Outline, fault: BaseException, start: str) -> GrammarError:
    conflicts = sorted(
        (sorted({written_name(name) for name in re.findall(r"\t- <(.+?) :", rules)}), terminal)
        for terminal, rules in re.findall(
            r"Reduce/Reduce collision in \w+\('(.+?)'\)(.*?)(?:\n\n|$)", str(fault), re.S
        )
    )
    if not conflicts:
        twice = re.search(r"defined twice: \s*\* <(.+?) :", str(fault))
        name = written_name(twice[1]) if twice else start
        return outline.source.error(describe(fault), outline.place(name) or 0)
    names, terminal = conflicts[0]
    before = "the end" if terminal == END else quoted(terminal)
    return outline.source.error(
        f"the grammar is not LALR(1): before {before}, lark cannot choose between two ways to end "
        + " or ".join(map(quoted, names)),
        _first_place(outline, names),
        "give one rule a priority, as in `name.2:`, or leave `lexer` at its default",
    )


def _first_place(outline: Outline, names: Sequence[str]) -> int:
    return min((place for name in names if (place := outline.place(name)) is not None), default=0)
