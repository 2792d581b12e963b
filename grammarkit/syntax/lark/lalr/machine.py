"""Joins lark's table and its lexers into the core's parser (`core/expressions/parse_table.hpp`).

The states that expect the same terminals share a lexer. Starting from the first, each lexer gets a menu for
every mode in which the text can reach it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import NamedTuple, TypeVar

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.errors import GrammarWarning
from grammarkit.expressions.meter import spend
from grammarkit.syntax.lark.lalr.indentation import LineBreaks, check_balance, with_brackets
from grammarkit.syntax.lark.lalr.scanner import Between, Scanner
from grammarkit.syntax.lark.lalr.table import END, Production, State, Table
from grammarkit.syntax.lark.options import Indentation
from grammarkit.syntax.lark.outline import Outline
from grammarkit.syntax.rules.guards import Guards, TooManyStates
from grammarkit.syntax.source import quoted

Key = TypeVar("Key", bound=Hashable)

# Declared terminals that are read beside the lexer's, as no rivals of theirs: a text may be read as both.
# Each makes its texts, which may be very many since they are not explored, and the guard that they leave.
Beside = Mapping[str, Callable[[Pool], tuple[Expr, Expr]]]

_COST_OF_MOVE = 3
_MOST_LASTING_STATES = 5000  # explored under lasting guards, before those are given up


class _Column(IntEnum):
    UNUSED, ADVANCE, DEEPER, SHALLOWER, LEVEL = range(5)


@dataclass(frozen=True)
class _LastLine:
    """Inside a line break, after its last line feed."""

    rest: Expr
    then: Between
    after_run: bool = False


@dataclass(frozen=True)
class _LineStart:
    """A block has been opened or closed, and the line is yet to begin."""

    then: Between
    may_close: bool


# `None` is the end of the text, where the open blocks close.
_Mode = Between | _LastLine | _LineStart | None


class _Move(NamedTuple):
    texts: Expr
    terminal: str | None
    mode: _Mode
    column: _Column = _Column.UNUSED
    width: int = 0


class _Lexer(NamedTuple):
    expected: frozenset[str]
    in_brackets: bool


class _Numbers(dict[Key, int]):
    def __missing__(self, key: Key) -> int:
        return self.setdefault(key, len(self))


_Menus = dict[tuple[_Lexer, _Mode], list[_Move]]


class _TooManyGuards(Exception):
    """Its argument is a terminal that leaves a lasting one."""


def build_parser(
    pool: Pool,
    outline: Outline,
    table: Table,
    *,
    contextual: bool,
    indentation: Indentation | None,
    beside: Beside,
) -> tuple[Expr, list[GrammarWarning]]:
    copies = [(state, False) for state in table.states]
    if indentation:
        check_balance(outline, table, indentation)
        copies = with_brackets(table.states, indentation)
    nonterminals = {name for name, _ in table.productions}
    states = [
        (s, _Lexer(frozenset({*s.shifts, *s.reductions} - nonterminals), inside)) for s, inside in copies
    ]

    guards = Guards(pool, outline.source.limits)
    moves = _Moves(pool, guards, outline, table, contextual, indentation, beside)
    try:
        return _numbered(pool, states, _menus(states, moves, guards), indentation), []
    except _TooManyGuards as error:
        name = str(error)
    guards.forbid_lasting()
    message = (
        f"lark takes some texts for {quoted(name)} only because no closing mark comes anywhere later, "
        "as when a string is never closed; such texts are left out"
    )
    root = _numbered(pool, states, _menus(states, moves, guards), indentation)
    return root, [outline.source.warning(message, outline.place(name) or 0)]


def _menus(states: Sequence[tuple[State, _Lexer]], moves: _Moves, guards: Guards) -> _Menus:
    following: dict[str, dict[_Lexer, None]] = defaultdict(dict)  # the lexers that read on after a terminal
    for state, _ in states:
        for symbol, target in state.shifts.items():
            following[symbol][states[target][1]] = None
    menus: _Menus = {}
    pending: list[tuple[_Lexer, _Mode]] = [(states[0][1], Between())]
    handed_on: set[tuple[str, _Mode]] = set()
    cause, allowance = None, _MOST_LASTING_STATES
    for lexer, mode in pending:
        if (lexer, mode) in menus:
            continue
        is_lasting, explored = isinstance(mode, Between) and guards.lasts(mode.guard), guards.explored
        guards.most_explored = explored + allowance if is_lasting else None
        try:
            menus[lexer, mode] = moves.of(lexer, mode)
        except TooManyStates:
            raise _TooManyGuards(cause or "%ignore") from None
        allowance -= (guards.explored - explored) * is_lasting
        spend(_COST_OF_MOVE * (1 + len(menus[lexer, mode])))
        for _, terminal, after, _, _ in menus[lexer, mode]:
            if terminal is None:
                pending.append((lexer, after))
            elif (terminal, after) not in handed_on:
                handed_on.add((terminal, after))
                pending += [(next_lexer, after) for next_lexer in following[terminal]]
            if not cause and isinstance(after, Between) and guards.lasts(after.guard):
                cause = terminal
    return menus


def _numbered(
    pool: Pool, states: Sequence[tuple[State, _Lexer]], menus: _Menus, indentation: Indentation | None
) -> Expr:
    lexemes, symbols, rules = _Numbers[Expr](), _Numbers[str](), _Numbers[Production]()
    lexers, modes = _Numbers[_Lexer](), _Numbers[_Mode]({Between(): 0})
    rows = [
        (
            lexers[lexer],
            [(symbols[name], target) for name, target in state.shifts.items()],
            [(symbols[name], rules[rule]) for name, rule in state.reductions.items()],
        )
        for state, lexer in states
    ]

    def numbered(move: _Move) -> tuple[int, int | None, int, int, int]:
        terminal = None if move.terminal is None else symbols[move.terminal]
        return lexemes[move.texts], terminal, modes[move.mode], int(move.column), move.width

    lists = [
        (lexers[lexer], modes[mode], list(map(numbered, moves))) for (lexer, mode), moves in menus.items()
    ]
    lengths = [(symbols[name], len(body)) for name, body in rules]
    blocks = (symbols[indentation.indent], symbols[indentation.dedent]) if indentation else None
    accepting = next(state.shifts[END] for state, _ in states if END in state.shifts)
    spend(len(rows) * len(symbols) // 50)
    return pool.parser(list(lexemes), len(symbols), lengths, rows, accepting, len(modes), lists, blocks)


class _Moves:
    def __init__(
        self,
        pool: Pool,
        guards: Guards,
        outline: Outline,
        table: Table,
        contextual: bool,
        indentation: Indentation | None,
        beside: Beside,
    ) -> None:
        self._pool = pool
        self._beside = {name: make(pool) for name, make in beside.items()}
        self._outline = outline
        self._indentation = indentation
        self._guards = guards
        self._scanner = Scanner(pool, self._guards, outline, table.terminals, table.ignored)
        self._newline = {indentation.newline} if indentation else set()
        self._all = None if contextual else frozenset(terminal.name for terminal in table.terminals)
        self._always = table.ignored | self._newline
        tab_width = indentation.tab_width if indentation else 0
        line_break = self._scanner.texts(self._newline)
        self._first_of_break = guards.first(line_break)
        self._breaks = LineBreaks(pool, guards, line_break, tab_width)
        self._lexeme = cache(self._guards.lexeme)
        self._heads = cache(self._breaks.heads)
        self._runs = cache(lambda rest: list(self._breaks.runs(rest)))
        self._in_line_break = cache(self._find_in_line_break)

    def of(self, lexer: _Lexer, mode: _Mode) -> list[_Move]:
        if isinstance(mode, _LastLine | _LineStart):
            moves = self._in_line_break(mode)
        else:
            moves = [] if mode is None else list(self._tokens(lexer, mode))
            if mode is None or self._guards.may_end(mode.guard):
                moves.append(_Move(EMPTY, END, None))
                moves += [_Move(EMPTY, self._indentation.dedent, None)] if self._indentation else []
        return [move for move in moves if move.terminal is None or move.terminal in lexer.expected]

    def _tokens(self, lexer: _Lexer, at: Between) -> Iterator[_Move]:
        rivals = self._all or lexer.expected | self._always
        wanted = lexer.expected | self._newline if lexer.in_brackets else lexer.expected
        options = defaultdict(list)
        for texts, name, after in self._scanner.tokens(rivals, wanted, at):
            options[None if lexer.in_brackets and name in self._newline else name, after].append(texts)
        for name in sorted(self._beside.keys() & wanted):
            texts, follow = self._beside[name]
            for guard, part in self._guards.cut(texts, at.guard, NOTHING, follow).items():
                options[name, Between(guard)].append(part)
        rests = []
        for (name, after), parts in options.items():
            if name not in self._newline:
                yield from (_Move(self._lexeme(texts), name, after) for texts in parts)
                continue
            for head, rest in self._heads(self._pool.alt(parts)):
                rests.append(rest)
                yield _Move(self._pool.lexeme(head), name, _LastLine(rest, after))
        newline = next((name for name, _ in options if name in self._newline), None)
        is_free = not self._guards.first(at.guard) & self._first_of_break  # Else the guard may be to blame.
        if newline and is_free and not any(map(self._pool.is_nullable, rests)):
            raise self._outline.source.unsupported(
                f"{quoted(newline)} must take a line feed and any number of spaces, or of tabs, after it",
                self._outline.place(newline) or 0,
                r"write it as `/(\r?\n[\t ]*)+/`",
            )

    def _find_in_line_break(self, mode: _LastLine | _LineStart) -> list[_Move]:
        assert self._indentation
        then = mode.then
        level = _Move(EMPTY, None, then, _Column.LEVEL)
        dedent = _Move(EMPTY, self._indentation.dedent, _LineStart(then, True), _Column.SHALLOWER)
        if isinstance(mode, _LineStart):
            return [level, dedent] if mode.may_close else [level]
        indent = _Move(EMPTY, self._indentation.indent, _LineStart(then, False), _Column.DEEPER)
        moves = [level, dedent, indent] if self._pool.is_nullable(mode.rest) else []
        for blank, rest, width in self._breaks.blanks(mode.rest):
            moves.append(_Move(blank, None, _LastLine(rest, then), _Column.ADVANCE, width))
        for run, rest in () if mode.after_run else self._runs(mode.rest):
            moves.append(_Move(self._pool.lexeme(run), None, _LastLine(rest, then, True), _Column.ADVANCE))
        return moves
