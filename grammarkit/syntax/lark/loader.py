"""Has lark load a grammar, with `%import`, `%extend` and `%override`, and gives its errors their places."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import regex
from lark import Tree
from lark.exceptions import LarkError, UnexpectedInput, VisitError
from lark.grammar import TOKEN_DEFAULT_PRIORITY
from lark.lexer import Pattern, PatternRE, PatternStr
from lark.load_grammar import (
    Definition,
    Grammar,
    GrammarBuilder,
    PackageResource,
    _parse_grammar,
    stdlib_loader,
)

from grammarkit.errors import GrammarError
from grammarkit.report import MOST_ERRORS, raise_all, suggestion
from grammarkit.syntax.lark import mistakes
from grammarkit.syntax.lark.options import Given
from grammarkit.syntax.lark.outline import Outline
from grammarkit.syntax.source import EBNF_RULE, Source, quoted

# What lark raises for a faulty grammar, on purpose or not.
LARK_FAULTS = (
    LarkError,
    regex.error,
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)

_COST_OF_IMPORTED_CHARACTER = 15
_NAME_IN_MESSAGE = re.compile(r"'(\w+)'|\((\w+) in |Error at (\w+)|: (\w+)$|`(\w+)`|(?:rule|terminal) (\w+)")
_PLACE_IN_MESSAGE = re.compile(r",? at line \d+.*", re.DOTALL)

# What is written in other notations, for a statement that lark cannot parse.
_FOREIGN = (
    (EBNF_RULE, "this looks like EBNF: Lark writes `name: ...`"),
    (
        r"%(?:json|llguidance|regex|lark)\b|^\w+\[|\s<[|\[]",
        "llguidance's additions to Lark are not supported",
    ),
    (r"\{[0-9]+(?:,[0-9]*)?\}", "Lark writes a count as `~2` or `~2..5`"),
    (r"\s'[^']*'", "a string needs double quotes"),
    (r"^[?!]?\w+\s*=", "Lark writes `name: ...`"),
    (
        r"^[?!]?(?:[A-Z]+[a-z]|[a-z]+[A-Z])\w*\s*:",
        "a rule's name is all lower case, and a terminal's all upper case",
    ),
    (r"\s\[\^?\w-\w", "a character class stands in a regex, as `/[a-z]/`"),
)


def describe(fault: BaseException) -> str:
    """One of lark's errors as a short message."""
    while isinstance(fault, VisitError):
        fault = fault.orig_exc
    if isinstance(fault, RecursionError):
        return "terminals or imports are nested too deeply for lark"
    message = " ".join(_PLACE_IN_MESSAGE.sub("", str(fault)).split())[:150]
    if not isinstance(fault, LarkError) or len(fault.args) != 1:
        return f"lark cannot read this: {message or type(fault).__name__}"
    return message[:1].lower() + message[1:]


class _Builder(GrammarBuilder):
    """The given terminals take the place of any others of their names, also inside other terminals."""

    def __init__(self, importer: _Importer, given: Given) -> None:
        super().__init__(False, [importer])
        self._given = given
        self._give()

    def _give(self) -> None:
        for name, value in self._given.items():
            own = self._definitions.get(name)
            priority = own.options if own and own.tree else TOKEN_DEFAULT_PRIORITY
            pattern: Tree[Any] = Tree("value", [Tree("pattern", [_pattern(value)])])
            self._definitions[name] = Definition(True, Tree("expansions", [pattern]), (), priority)  # type: ignore[no-untyped-call]

    def _define(self, name: str, *args: Any, override: bool = False) -> None:
        is_given = name in self._given
        super()._define(name, *args, override=override or is_given)  # type: ignore[no-untyped-call]
        if is_given:
            self._give()

    def do_import(self, *args: Any, **kwargs: Any) -> None:
        given = {name: self._definitions.pop(name) for name in self._given}
        super().do_import(*args, **kwargs)
        self._definitions = given | self._definitions
        self._give()

    def validate(self) -> None:
        """lark stops at the first undefined name. The reader reports them all."""


def _pattern(value: Sequence[str] | str) -> Pattern:
    """Texts are a choice as lark would write it, longest first."""
    if isinstance(value, str):
        return PatternRE(f"(?:{value})")
    if len(value) == 1:
        return PatternStr(value[0])
    return PatternRE(f"(?:{'|'.join(map(re.escape, sorted(value, key=len, reverse=True)))})")


class Imports(NamedTuple):
    """Where relative imports are read from, and the texts that have been read, by path."""

    folder: Path
    texts: dict[str, str]


@cache
def _common_terminals() -> list[str]:
    return re.findall(r"^[A-Z][A-Z_]*(?= ?:)", stdlib_loader(None, "common.lark")[1], re.MULTILINE)


def advise_import(outline: Outline, name: str) -> str | None:
    """A hint for an undefined name that is, or is close to, a terminal that comes with lark."""
    if name in _common_terminals():
        return f"add `%import common.{name}`"
    imports = (outline.text.rfind("\n", 0, place) + 1 for place in outline.mentions.get(name, [])[:10])
    if any(outline.text.startswith("%import common", start) for start in imports):
        return suggestion(name, _common_terminals())
    return None


def load(outline: Outline, imports: Imports | None, given: Given) -> Grammar:
    """Without `imports`, only the grammars that come with lark can be imported."""
    outline.source.spend(sum(sum(map(len, value)) + len(value) for value in given.values()), None)
    builder = _Builder(_Importer(outline, imports), given)
    try:
        builder.load_grammar(outline.text, str((imports.folder if imports else Path()) / "grammar"))
        return builder.build()
    except GrammarError:
        raise
    except LARK_FAULTS as fault:
        raise_all(islice(_syntax_errors(outline), MOST_ERRORS))
        raise_all(mistakes.in_names(outline, given))
        message = describe(fault)
        names = ("".join(groups) for groups in _NAME_IN_MESSAGE.findall(message))
        name = next((name for name in names if outline.place(name) is not None), "")
        hint = suggestion(name, outline.definitions) if "not defined" in message else None
        raise outline.source.error(message, outline.place(name) or 0, hint) from None


def _syntax_errors(outline: Outline) -> Iterator[GrammarError]:
    for start, end in pairwise([*outline.statements, len(outline.text)]):
        statement = outline.text[start:end].rstrip()
        try:
            _parse_grammar(statement, "")  # type: ignore[no-untyped-call]
        except LarkError as fault:
            cause = fault if isinstance(fault, UnexpectedInput) else fault.__context__
            offset = min(getattr(cause, "pos_in_stream", None) or 0, len(statement))
            message = describe(fault)
            if offset == len(statement) and statement.count("(") > statement.count(")"):
                message = "unclosed parenthesis"
            elif (
                cause is fault
                or message in ("unexpected input", "incorrect type of value")
                or _blames_no_colon(message, statement, offset)
            ):
                message = (
                    f"unexpected {quoted(statement[offset]) if statement[offset:] else 'end of the line'}"
                )
            hint = next((hint for sign, hint in _FOREIGN if re.search(sign, statement[:1000])), None)
            yield outline.source.error(message, start + offset, hint)


def _blames_no_colon(message: str, statement: str, offset: int) -> bool:
    """lark names an error after the sample mistake that is most like it, which may have another cause."""
    return message == "unexpected colon" and not statement.startswith(":", offset)


class _Importer:
    """Finds every imported grammar or raises, so that lark never opens a file by itself."""

    def __init__(self, outline: Outline, imports: Imports | None) -> None:
        self._outline = outline
        self._imports = imports

    def __call__(self, base: str | PackageResource | None, name: str) -> tuple[Any, str]:
        source = self._outline.source
        place = self._outline.place(Path(name).stem) or 0
        if not isinstance(base, str):
            try:
                resource, text = stdlib_loader(base, name)
            except OSError:
                hint = "lark has `common`, `lark`, `python` and `unicode`; `.name` is a file beside this one"
                raise source.error(f"there is no grammar {quoted(name)} to import", place, hint) from None
            source.spend(_COST_OF_IMPORTED_CHARACTER * len(text), place)
            return resource, text
        if self._imports is None:
            message = f"{quoted(name)} cannot be imported into a grammar that is given as text"
            raise source.error(message, place, "load the grammar with `from_file`")
        path = Path(base, name)
        try:
            if str(path) not in self._imports.texts:
                with path.open(encoding="utf-8-sig") as file:
                    self._imports.texts[str(path)] = file.read(source.limits.source_size + 1)
            outline = Outline(Source(self._imports.texts[str(path)], source.limits))
            raise_all(islice(_syntax_errors(outline), 1))
        except GrammarError as error:
            raise source.relocated(error, place, f"in {quoted(name)}, {error.location}: ") from None
        except (OSError, UnicodeError) as error:
            reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
            raise source.error(f"cannot import {quoted(name)}: {reason}", place) from None
        return str(path), outline.text
