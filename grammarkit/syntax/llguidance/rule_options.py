"""The options in brackets after the name of a rule."""

from collections.abc import Callable, Iterator
from itertools import groupby

from grammarkit.errors import GrammarWarning
from grammarkit.report import suggestion
from grammarkit.syntax.llguidance.nodes import Json, Subgrammar, Whole
from grammarkit.syntax.llguidance.scanner import Piece, Statement
from grammarkit.syntax.rules.nodes import EMPTY_TEXT
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Node, Series, Text

_TERMINAL = ("string", "regex", "range", "name", "directive")
# The kinds of piece that each option takes as its value; `None` is no value.
_VALUES: dict[str, tuple[str | None, ...]] = {
    "lazy": (None,),
    "suffix": _TERMINAL,
    "stop": _TERMINAL,
    "max_tokens": ("number",),
    "temperature": ("number",),
    "capture": (None, "string"),
    "stop_capture": ("string",),
}
_WITHOUT_EFFECT = {
    "temperature": "set the temperature where the tokens are sampled",
    "capture": None,
    "stop_capture": None,
}


def with_options(
    source: Source,
    body: Node,
    offset: int,
    pieces: Statement,
    read: Callable[[Statement], Node],
    warnings: list[GrammarWarning],
) -> Node:
    """The body of the rule at `offset`, as the `pieces` in its brackets make it. `read` reads a value."""
    options = {name.written: (name, value) for name, value in _options(source, pieces)}
    for option, hint in _WITHOUT_EFFECT.items():
        if option in options:
            place = options[option][0].offset
            warnings.append(source.warning(f"the rule option `{option}` has no effect", place, hint))
    if "max_tokens" in options:
        name, [value] = options["max_tokens"]
        if value.written == "0":
            return EMPTY_TEXT
        hint = "bound the rule with a count, or the whole output with `max_new_tokens`"
        raise source.unsupported("the rule option `max_tokens` cannot be enforced", name.offset, hint)
    if "stop" in options and "suffix" in options:
        raise source.error("a rule takes only one of `stop` and `suffix`", options["suffix"][0].offset)
    if ending := options.get("stop") or options.get("suffix"):
        name, closer = ending[0], read(ending[1])
        if not isinstance(closer, Text) or closer.value:
            if name.written == "stop":
                return Whole(body, offset, lazy=True, stop=closer)
            return Whole(Series([body, closer]), offset, lazy=True)
        if name.written == "stop":
            message = (
                '`stop=""` needs a sampler that takes back the end token; here that token ends the output'
            )
            warnings.append(source.warning(message, name.offset))
        return Whole(body, offset)
    if "lazy" in options or ("temperature" in options and not isinstance(body, Json | Subgrammar)):
        return Whole(body, offset, lazy="lazy" in options)
    return body


def _options(source: Source, pieces: Statement) -> Iterator[tuple[Piece, Statement]]:
    """Each name, with its value if it has one."""
    for is_comma, run in groupby(pieces, lambda piece: piece.written == ","):
        name, *rest = run
        if is_comma:
            continue
        if name.written not in _VALUES:
            message = f"unknown rule option {quoted(name.written)}"
            raise source.error(message, name.offset, suggestion(name.written, _VALUES))
        if rest and (len(rest) != 2 or rest[0].written != "="):
            raise source.error("expected an option, as `name` or `name=value`", name.offset)
        kinds = _VALUES[name.written]
        if (rest[1].kind if rest else None) not in kinds:
            wanted = (
                "no value" if kinds[-1] is None else "a terminal" if kinds is _TERMINAL else f"a {kinds[-1]}"
            )
            raise source.error(f"the rule option `{name.written}` takes {wanted}", name.offset)
        yield name, rest[1:]
