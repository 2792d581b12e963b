r"""Expressions as text for people to read. The layout is no promise.

    root = '[' (number (',' number)*)? ']'
    number = <'-'? [0-9]+>

It is EBNF, with `<...>` round a lexeme. Expressions are a graph, which written out could be exponentially
long. So a node gets a line of its own if the source named it, if it is a rule or a list of entries, or if it
is both shared and long; those that have no name are `_1`, `_2` and so on. Equal parts of a source are one
node, and so have one line, with the other names in a remark.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count, filterfalse, groupby
from typing import TYPE_CHECKING, Any

from grammarkit.core import EMPTY, NOTHING, Expr, Pool
from grammarkit.expressions.built import Built, Names
from grammarkit.expressions.notation import bytes_shown, class_shown, code_points, counts_shown, text_shown
from grammarkit.expressions.ranges import merged, size
from grammarkit.expressions.token_labels import label_shown
from grammarkit.limits import Limits

if TYPE_CHECKING:
    from grammarkit.core import DfaNode, ItemsNode, MembersNode, MultiplesNode, Node

_LARGEST_REPEATED = 12  # leaves in a part that is written out at each of its uses
_DEEPEST = 8  # brackets in one line, which also bounds the recursion here
_MOST_WORDS = 50
_ROOMY = Limits(nodes=2**62, arena_bytes=2**62)
_LONGEST_EXAMPLE = 40
_PLAIN_NAME = re.compile(r"(?!_\d)[^\W\d][\w.-]*")

# How tightly a form binds. It gets brackets where it stands in a tighter one.
_CHOICE, _SERIES, _ATOM = range(3)


def dump(built: Built) -> str:
    """The root first, then each line after the first that uses it."""
    roots = [built.root, *(expr for expr, _ in built.names)]
    own_name = next((name for expr, name in built.names if expr == built.root), "root")
    listing = Listing(built.pool, roots, [(built.root, own_name), *built.all_names])
    lines = list(listing.lines([built.root]))
    if merged_away := list(listing.lines(roots)):
        lines += ["# Merged into the lines above:", *merged_away]
    return "\n".join(lines)


class Listing:
    """Writes the expressions that some roots reach."""

    def __init__(self, pool: Pool, roots: Sequence[Expr], names: Names, mark: str = "_") -> None:
        """`mark` begins the labels of what has no name. The others depend on `names` alone."""
        self._pool = pool.copy(_ROOMY)  # Reading a class of characters adds nodes.
        self._nodes: dict[Expr, Node] = {}
        self._names: dict[Expr, dict[str, None]] = defaultdict(dict)
        self._apart: dict[Expr, Expr] = {}  # the line by whose label each node is written, if not in place
        self._labels: dict[Expr, str] = {}
        self._unnamed = (f"{mark}{number}" for number in count(1))
        self._mentioned: set[Expr] = set()
        self._unwritten: deque[Expr] = deque()
        self._characters = partial(code_points, self._pool, {})
        for expr, name in names:
            self._names[expr][name] = None
        taken: Counter[str] = Counter()
        for expr, (name, *_) in self._names.items():
            taken[name] += 1
            self._labels[expr] = _name_shown(name) + (f"~{taken[name]}" if taken[name] > 1 else "")
        self._choose_lines(self._count_uses(roots))

    def shown(self, expr: Expr) -> str:
        """An expression in one line. `lines` then has those that it refers to."""
        return self._use(expr, _CHOICE)

    def lines(self, roots: Iterable[Expr] = (), *, named_too: bool = True) -> Iterator[str]:
        """The lines of the roots and of all that has been referred to, but for those that came before."""
        yield from self._pending_lines(named_too)
        for root in roots:
            self._label(self._apart.get(root, root))
            yield from self._pending_lines(named_too)

    def _pending_lines(self, named_too: bool) -> Iterator[str]:
        while self._unwritten:
            expr = self._unwritten.popleft()
            if named_too or expr not in self._names:
                yield from self._definition(expr)

    def _count_uses(self, roots: Sequence[Expr]) -> Counter[Expr]:
        uses: Counter[Expr] = Counter()
        pending = list(roots)
        while pending:
            if (expr := pending.pop()) not in self._nodes:
                self._nodes[expr] = self._pool.describe(expr)
                children = _children(self._nodes[expr])
                uses.update(children)
                pending += children
        return uses

    def _choose_lines(self, uses: Counter[Expr]) -> None:
        """In ascending order children come first. Only a rule's body may not, and a rule has a line."""
        for expr in self._names.keys() & self._nodes.keys() - {NOTHING, EMPTY}:
            self._apart[expr] = expr
        for expr in sorted(self._apart):
            node = self._nodes[expr]
            if node["kind"] == "lexeme":  # Inside a larger lexeme it is unwrapped, but keeps its name.
                self._apart.setdefault(node["inside"], expr)
        sizes: dict[Expr, tuple[int, int]] = {}  # the leaves and brackets of what is written in place
        for expr, node in sorted(self._nodes.items()):
            parts = [sizes.get(child, (1, 0)) for child in _children(node)]
            leaves = sum(leaves for leaves, _ in parts) or (
                len(node["texts"]) if node["kind"] == "words" else 1
            )
            depth = max((depth for _, depth in parts), default=0) + (node["kind"] != "concat")
            is_repeated = uses[expr] > 1 and leaves > _LARGEST_REPEATED
            if is_repeated or depth > _DEEPEST or node["kind"] in ("call", "members", "items"):
                self._apart.setdefault(expr, expr)
            if expr not in self._apart:
                sizes[expr] = leaves, depth

    def _label(self, expr: Expr) -> str:
        if expr not in self._mentioned:
            self._mentioned.add(expr)
            self._labels[expr] = self._labels.get(expr) or next(self._unnamed)
            self._unwritten.append(expr)
        return self._labels[expr]

    def _definition(self, expr: Expr) -> Iterator[str]:
        node, label = self._nodes[expr], self._labels[expr]
        aliases = list(self._names.get(expr, ()))[1:]
        remark = f"  # also {', '.join(map(_name_shown, aliases))}" if aliases else ""
        if node["kind"] == "members":
            yield f"{label} = {self._terms_of_list(node)}{remark}"
            yield from (f"    {entry}" for entry in self._entries(node))
        elif node["kind"] == "items":
            amount = f"{_amount(node)} items with different values"
            yield f"{label} = {amount}, joined by {self._use(node['separator'], _SERIES)}{remark}"
            yield from (f"    {move}" for move in self._moves(node))
        elif node["kind"] == "lexeme" and self._apart.get(node["inside"]) == expr:
            yield f"{label} = <{self._form(node['inside'])[0]}>{remark}"
        else:
            yield f"{label} = {self._form(expr)[0]}{remark}"

    def _use(self, expr: Expr, binding: int) -> str:
        if expr in self._apart:
            return self._label(self._apart[expr])
        text, own = self._form(expr)
        return text if own >= binding else f"({text})"

    def _form(self, expr: Expr) -> tuple[str, int]:
        """A node written out, and how tightly that binds."""
        node = self._nodes[expr]
        match node["kind"]:
            case "nothing" | "empty":
                return "''" if expr == EMPTY else "nothing", _ATOM
            case "bytes" if not node["members"].isascii():
                return bytes_shown(node["members"]), _ATOM
            case "bytes" | "character":
                return self._class([expr]), _ATOM
            case "concat":
                return self._series([node["left"], node["right"]])
            case "alt":
                text, binding = self._choice([option for option in node["options"] if option != EMPTY])
                if EMPTY in node["options"]:
                    return (text if binding == _ATOM else f"({text})") + "?", _SERIES
                return text, binding
            case "repeat":
                return self._use(node["item"], _ATOM) + counts_shown(node["low"], node["high"]), _SERIES
            case "call":
                return self._use(node["body"], _CHOICE), _CHOICE
            case "lexeme":
                return f"<{self._use(node['inside'], _CHOICE)}>", _ATOM
            case "token":
                return label_shown(node["label"]), _ATOM
            case "words":
                return self._words(node["texts"], node["tails"])
            case "dfa":
                return self._dfa(expr, node), _ATOM
            case "except":
                return (
                    f"{self._use(node['whole'], _SERIES)} but not {self._use(node['removed'], _SERIES)}",
                    _CHOICE,
                )
            case "multiples":
                return _multiples(node), _ATOM
            case "stretches":
                counts = (
                    ""
                    if node["low"] < 2 and node["high"] is None
                    else counts_shown(node["low"], node["high"])
                )
                return f"{'rest of ' * node['begun']}quote({node['bytes']:,} bytes){counts}", _ATOM
            case "open_key":
                rest = self._series([node["rest"], node["tail"]])[0]
                return f"(in the key {text_shown(node['text'])}) {rest} ...", _SERIES
            case "open_item":
                rest = self._use(node["rest"], _SERIES)
                return f"(in the item {text_shown(node['text'])}) {rest} ...", _SERIES
            case "parse":
                return f"parser(in {node['state']} of {node['states']:,} states)", _ATOM
            case "unknown":
                return f"unknown({bytes_shown(node['members'])})", _ATOM
            case "members" | "items":
                return self._label(expr), _ATOM

    def _series(self, parts: list[Expr], before: bytes = b"") -> tuple[str, int]:
        """Neighbouring characters are joined into one text."""
        items: list[Any] = [before] if before else []
        pending = parts[::-1]
        while pending:
            node = self._nodes[expr := pending.pop()]
            if node["kind"] == "concat" and expr not in self._apart:
                pending += node["right"], node["left"]
            elif expr != EMPTY:
                items.append(self._single(expr) or self._use(expr, _SERIES))
        runs = ((kind, list(run)) for kind, run in groupby(items, type))
        shown = [text_shown(b"".join(run)) if kind is bytes else " ".join(run) for kind, run in runs]
        return " ".join(shown), _SERIES if len(shown) > 1 or isinstance(items[0], str) else _ATOM

    def _single(self, expr: Expr) -> bytes | None:
        """The one text of a byte, character or word that is written in place."""
        node = self._nodes[expr]
        texts = []
        if node["kind"] == "words" and node["tails"] is None:
            texts = node["texts"]
        elif node["kind"] in ("bytes", "character"):
            texts = self._pool.texts(expr, 2)
        return texts[0] if len(texts) == 1 and expr not in self._apart else None

    def _choice(self, options: list[Expr]) -> tuple[str, int]:
        """The options that are single characters come first, as one class."""
        if len(options) == 1 and options[0] not in self._apart:
            return self._form(options[0])
        classes = list(filter(self._characters_in_place, options))
        shown = [self._class(classes)] if classes else []
        shown += [self._use(option, _CHOICE) for option in filterfalse(self._characters_in_place, options)]
        return " | ".join(shown), _CHOICE if len(shown) > 1 else _ATOM

    def _class(self, classes: list[Expr]) -> str:
        ranges = merged(span for expr in classes for span in self._characters(expr))
        return repr(chr(ranges[0][0])) if size(ranges) == 1 else class_shown(ranges)

    def _characters_in_place(self, expr: Expr) -> bool:
        node = self._nodes[expr]
        is_class = node["kind"] == "character" or (node["kind"] == "bytes" and node["members"].isascii())
        return is_class and expr not in self._apart

    def _words(self, texts: list[bytes], tails: list[Expr] | None) -> tuple[str, int]:
        if tails is None:
            shown = list(map(text_shown, texts[:_MOST_WORDS]))
        else:
            pairs = zip(texts[:_MOST_WORDS], tails, strict=False)
            shown = [self._series([tail], text)[0] + " ..." for text, tail in pairs]
        if len(texts) > _MOST_WORDS:
            shown.append(f"and {len(texts) - _MOST_WORDS:,} more")
        return " | ".join(shown), _ATOM if len(shown) == 1 and tails is None else _CHOICE

    def _dfa(self, expr: Expr, node: DfaNode) -> str:
        states = f"{node['states']:,} state{'s' * (node['states'] != 1)}"
        facts = [f"in {node['state']} of {states}" if node["state"] else states]
        facts += ["may be empty"] * self._pool.is_nullable(expr)
        if node["counted"]:
            facts.append(f"length {counts_shown(node['low'], node['high'])}")
        if self._pool.shortest(expr) <= _LONGEST_EXAMPLE:
            texts = self._pool.texts(expr, 128)  # enough to reach the letters of a wide class
            example = max(texts, key=lambda text: (text[-1:].islower(), text[-1:].isalnum(), bool(text)))
            facts.append(f"such as {text_shown(example[:_LONGEST_EXAMPLE])}")
        return f"dfa({', '.join(facts)})"

    def _terms_of_list(self, node: MembersNode) -> str:
        order = "this" if node["ordered"] else "any"
        terms = [
            f"{_amount(node)} entries in {order} order",
            *["no key twice"] * (node["distinct"] and bool(node["others"])),
            *["under a condition on which are present"] * node["conditional"],
            *["not counting those that come again"] * node["repeats"],
            f"joined by {self._use(node['separator'], _SERIES)}",
        ]
        return ", ".join(terms)

    def _entries(self, node: MembersNode) -> Iterator[str]:
        for key, tail, is_required in node["entries"]:
            role = "never" if tail == NOTHING else "required" if is_required else "optional"
            entry = text_shown(key) if tail in (EMPTY, NOTHING) else self._series([tail], key)[0]
            yield f"{role:<9}{entry}"
        remark = "  # but no key that is declared" * (bool(node["entries"]) or node["begun"])
        for other_key, tail, marks in node["others"]:
            role = f"witness {marks} " if marks else "other"
            yield f"{role:<9}{self._series([other_key, tail])[0]}{remark}"

    def _moves(self, node: ItemsNode) -> Iterator[str]:
        for number, (moves, may_end) in enumerate(node["stages"][node["stage"] :], node["stage"]):
            ways = [f"{self._use(item, _SERIES)}, then {after}" for item, after in moves]
            ways += ["the end"] * (may_end and number > 0)
            yield f"stage {number}: {'; or '.join(ways) or 'nothing'}"


def _amount(node: MembersNode | ItemsNode) -> str:
    low, high = max(node["low"], 1), node["high"]
    amount = f"{low} or more" if high is None else f"{low}" if low == high else f"{low} to {high}"
    return amount + " further" * node["begun"]


def _children(node: Node) -> list[Expr]:
    """Those that are written. The bytes of a character are not."""
    match node["kind"]:
        case "concat":
            return [node["left"], node["right"]]
        case "alt":
            return node["options"]
        case "repeat":
            return [node["item"]]
        case "call":
            return [node["body"]]
        case "lexeme":
            return [node["inside"]]
        case "words":
            return node["tails"] or []
        case "except":
            return [node["whole"], node["removed"]]
        case "open_key":
            return [node["rest"], node["tail"]]
        case "open_item":
            return [node["rest"]]
        case "items":
            return [node["separator"], *(item for moves, _ in node["stages"] for item, _ in moves)]
        case "members":
            others = (expr for key, tail, _ in node["others"] for expr in (key, tail))
            return [node["separator"], *(tail for _, tail, _ in node["entries"]), *others]
        case (
            "nothing"
            | "empty"
            | "bytes"
            | "character"
            | "token"
            | "dfa"
            | "multiples"
            | "stretches"
            | "parse"
            | "unknown"
        ):
            return []


def _multiples(node: MultiplesNode) -> str:
    numbers = (node["step"], node["low"], node["high"], *node["avoided"])
    step, low, high, *avoided = (f"{number}e-{node['scale']}".removesuffix("e-0") for number in numbers)
    steps = ", not of ".join([step, *avoided])
    return f"{'rest of ' * node['begun']}multiple(of {steps}, from {low} to {high})"


def _name_shown(name: str) -> str:
    return name if _PLAIN_NAME.fullmatch(name) else f"`{repr(name)[1:-1]}`"
