"""Parametric rules: the arguments after `::`, the tests after `%if`, and a plain rule for each value."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from grammarkit.errors import limit_error
from grammarkit.report import suggestion
from grammarkit.syntax.llguidance.nodes import Application, Conditional, Count, Subgrammar, Test, shown
from grammarkit.syntax.rules.nodes import NO_TEXT, references, with_children
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Node, Reference, fold

_BITS = 64
_WORD = re.compile(r"[ \t]*(0[xX][0-9a-fA-F]+|\w+|.?)", re.ASCII)
_COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_ARGUMENTS = ("set_bit", "clear_bit", "bit_and", "bit_or", "incr", "decr")
_FIELD_TESTS = ("bit_set", "bit_clear", "is_ones", "is_zeros")
_TESTS = ("true", "and", "or", "not", *_FIELD_TESTS)
_DEEPEST_TEST = 100
_COST_OF_TERM = 3

_COST_AHEAD = 30  # of a term in the later stages


class ParameterReader:
    """Reads one argument or test, and leaves `offset` behind it."""

    def __init__(self, source: Source, offset: int) -> None:
        self._source = source
        self._start = offset  # of the last word
        self.offset = offset

    def _word(self) -> str:
        match = _WORD.match(self._source.text, self.offset)
        assert match is not None
        self._start, self.offset = match.span(1)
        self._source.spend(_COST_OF_TERM, self._start)
        return match[1]

    def _take(self, wanted: str) -> bool:
        before = self.offset
        if self._word() != wanted:
            self.offset = before
        return self.offset != before

    def _expect(self, wanted: str) -> None:
        if not self._take(wanted):
            raise self._source.error(f"expected `{wanted}` here", self._start)

    def _number(self, most: int = 2**_BITS - 1) -> int:
        word = self._word()
        if not re.fullmatch(r"0[xX][0-9a-fA-F]+|[0-9]{1,30}", word):
            raise self._source.error("expected a number here", self._start)
        value = int(word, 16 if word[1:2] in ("x", "X") else 10)
        if value > most:
            raise self._source.error(f"the number {quoted(word)} may be at most {most}", self._start)
        return value

    def _field(self) -> tuple[int, int]:
        """`_` or `[x:y]`, as the place of its lowest bit and its largest value."""
        if self._take("_"):
            return 0, 2**_BITS - 1
        self._expect("[")
        low = self._number(_BITS - 1)
        self._expect(":")
        high = self._number(_BITS)
        if high <= low:
            raise self._source.error(f"the bits `[{low}:{high}]` are none", self._start)
        self._expect("]")
        return low, 2 ** (high - low) - 1

    def _function(self, what: str, known: Iterable[str]) -> str:
        name = self._word()
        if name not in known:
            message = f"unknown {what} {quoted(name)}" if name else f"the {what} is missing"
            raise self._source.error(message, self._start, suggestion(name, known))
        return name

    def argument(self) -> tuple[Callable[[int], int], bool]:
        """The function, and whether it depends on its parameter."""
        if self._take("_"):
            return int, True
        if self._source.text[self._start : self._start + 1].isdigit():
            constant = self._number()
            return lambda _: constant, False
        name = self._function("argument", _ARGUMENTS)
        self._expect("(")
        function: Callable[[int], int]
        if name in ("incr", "decr"):
            function = partial(_saturating, *self._field(), 1 if name == "incr" else -1)
        elif name in ("set_bit", "clear_bit"):
            bit = 1 << self._number(_BITS - 1)
            function = partial(operator.or_, bit) if name == "set_bit" else partial(operator.and_, ~bit)
        else:
            function = partial(operator.or_ if name == "bit_or" else operator.and_, self._number())
        self._expect(")")
        return function, True

    def test(self, depth: int = 0) -> Test:
        if depth > _DEEPEST_TEST:
            raise self._source.unsupported(f"a test may nest only {_DEEPEST_TEST} levels deep", self.offset)
        name = self._function("test", [*_TESTS, *_COMPARISONS, *(f"bit_count_{c}" for c in _COMPARISONS)])
        if name == "true":
            if self._take("("):
                self._expect(")")
            return Test(lambda _: True, ())
        self._expect("(")
        test = self._logic(name, depth + 1) if name in ("and", "or", "not") else self._comparison(name)
        self._expect(")")
        return test

    def _logic(self, name: str, depth: int) -> Test:
        left = self.test(depth)
        if name == "not":
            opposite = left.counts[0].opposite() if left.counts and len(left.counts) == 1 else None
            return Test(lambda value: not left.holds(value), opposite and (opposite,))
        self._expect(",")
        right = self.test(depth)
        if name == "or":
            return Test(lambda value: left.holds(value) or right.holds(value), None)
        counts = None if left.counts is None or right.counts is None else left.counts + right.counts
        return Test(lambda value: left.holds(value) and right.holds(value), counts)

    def _comparison(self, name: str) -> Test:
        shift, ones = (self._number(_BITS - 1), 1) if name in ("bit_set", "bit_clear") else self._field()
        if name in _FIELD_TESTS:
            relation, bound = "eq", ones if name in ("bit_set", "is_ones") else 0
        else:
            self._expect(",")
            relation, bound = name[-2:], self._number()
        compare, bits, width = _COMPARISONS[relation], ones << shift, ones.bit_length()
        if name.startswith("bit_count"):
            fitting = [count for count in range(width + 1) if compare(count, bound)]
            counts = (Count(bits, fitting[0], fitting[-1]),) if fitting and relation != "ne" else None
            return Test(lambda value: compare((value & bits).bit_count(), bound), counts)
        wanted = bound << shift
        exact = Count(wanted, bound.bit_count(), bound.bit_count()), Count(bits & ~wanted, 0, 0)
        counts_of_eq = tuple(count for count in exact if count.bits) if bound <= ones else None
        return Test(
            lambda value: compare(value >> shift & ones, bound), counts_of_eq if relation == "eq" else None
        )


def _saturating(shift: int, ones: int, step: int, value: int) -> int:
    return value + (step << shift) if 0 <= (value >> shift & ones) + step <= ones else value


def instances(
    source: Source, bodies: Mapping[str, Node], start: str, offsets: Mapping[str, int | None]
) -> dict[str, Node]:
    """The rules that the start needs, with one named `rule::0x5` for each value that a rule is given.

    A body that has such a name already is taken for it.
    """
    wanted: dict[str, tuple[str, int]] = {start: (start, 0)}
    queue = [start]
    made: dict[str, Node] = {}
    terms = 0

    def below(value: int, node: Node) -> Sequence[Node]:
        return () if isinstance(node, Conditional) and not node.test.holds(value) else node.children

    def fill(value: int, node: Node, parts: list[Node]) -> Node:
        nonlocal terms
        terms += 1
        source.spend(_COST_OF_TERM, None)
        if isinstance(node, Conditional):
            source.spend(len(node.written) // 10, node.offset)
            return parts[0] if parts else NO_TEXT
        if isinstance(node, Application):
            return Reference(f"{node.name}::{node.argument(value):#x}")
        return node if isinstance(node, Subgrammar) else with_children(node, parts)

    for name in queue:
        rule, value = wanted[name]
        if value and terms * _COST_AHEAD > source.limits.nodes:
            error = limit_error("nodes", terms * _COST_AHEAD, source.limits.nodes)
            context = f"the parametric rule {shown(rule)} needs a copy for each of too many values: "
            raise source.relocated(error, offsets[rule], context)
        made[name] = fold(
            bodies[name if name in bodies else rule], partial(fill, value), None, partial(below, value)
        )
        for used in references(made[name]):
            if used not in wanted:
                rule, _, argument = used.partition("::")
                wanted[used] = rule, int(argument or "0", 16)
                queue.append(used)
    return made
