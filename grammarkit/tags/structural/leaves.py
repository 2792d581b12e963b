"""Lowers the format types that hold no other format."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from grammarkit.core import Expr
from grammarkit.errors import UnsupportedError
from grammarkit.expressions.built import Built
from grammarkit.expressions.dispatch import free_text
from grammarkit.expressions.markers import marked_text
from grammarkit.expressions.meter import spend
from grammarkit.expressions.token_labels import Token, other_markers, token_expr
from grammarkit.report import brief, suggestion
from grammarkit.tags.assembly import Assembly
from grammarkit.tags.entry import Entry
from grammarkit.tags.shared import Key, Shared
from grammarkit.tags.styles import MIMO, STYLES, Setting, Style
from grammarkit.tags.styles.elements import Elements

# MiMo's tags ask for `qwen_xml`, but its readers drop no line breaks. Only this end tells it from Qwen.
_END_OF_MIMO = "</function></tool_call>"


class PlaceNeededError(Exception):
    """A part that is built apart, to be shared, would hold its place in the tag."""


class Ends(NamedTuple):
    """What closes the nearest enclosing tag. Free text may not hold `texts`, nor free tokens `tokens`."""

    texts: tuple[str, ...] = ()
    tokens: tuple[Token, ...] = ()


class Leaves:
    """The method for a format type is named `_lower_<type>`."""

    def __init__(self, assembly: Assembly, *, is_apart: bool = False) -> None:
        self._is_apart = is_apart
        self._assembly = assembly
        self._pool = assembly.pool
        self._report = assembly.report
        self._limits = assembly.limits
        self._free_texts: dict[tuple[frozenset[str], int | None], Expr] = {}
        self._other_tokens: dict[frozenset[Token], Expr] = {}

    def _lower_const_string(self, entry: Entry, ends: Ends) -> Expr:
        return marked_text(self._pool, entry.field("value").text())

    def _lower_json_schema(self, entry: Entry, ends: Ends) -> Expr:
        return self._assembly.include(self._schema(entry, ends))

    def _schema(
        self, entry: Entry, ends: Ends, default_style: str = "json", key: Key | None = None
    ) -> Shared | None:
        options = self._assembly.options
        whitespace = options.whitespace
        most_blanks = entry.bound("max_whitespace_cnt")
        if most_blanks is not None and (most_blanks == 0 or whitespace not in ("compact", "spaced")):
            whitespace = min(most_blanks, 2**32)
        key_order = "any" if entry.optional("any_order", False).flag() else options.key_order
        style = _style(entry.optional("style", default_style), ends)
        excludes = tuple(entry.optional("excludes", []).texts())
        closers = ends.texts if isinstance(style, Elements) else ()
        setting = Setting(self._limits, whitespace, excludes, closers)
        return self._assembly.schema(entry.field("json_schema"), style, setting, key=key, key_order=key_order)

    def _lower_qwen_xml_parameter(self, entry: Entry, ends: Ends) -> Expr:
        return self._assembly.include(self._schema(entry, ends, "qwen_xml"))

    def _lower_regex(self, entry: Entry, ends: Ends) -> Expr:
        from grammarkit.syntax.regex import build_regex

        return self._text_of(entry.field("pattern"), "regex", partial(build_regex, limits=self._limits))

    def _text_of(self, source: Entry, notation: str, build: Callable[[str], Built]) -> Expr:
        text, assembly = source.text(empty=False), self._assembly
        return assembly.include(assembly.part(source, assembly.key(notation, text), partial(build, text)))

    def _lower_grammar(self, entry: Entry, ends: Ends) -> Expr:
        source, syntax = entry.field("grammar"), entry.optional("syntax", "ebnf")
        if syntax.value == "ebnf":
            from grammarkit.syntax.ebnf import build_ebnf

            return self._text_of(
                source, "ebnf", lambda text: build_ebnf(text, "root", self._limits, markers=True)
            )
        if syntax.value == "lark":
            from grammarkit.syntax.lark import build_lark

            return self._text_of(source, "lark", lambda text: build_lark(text, "start", self._limits))
        raise syntax.mismatch("`ebnf` or `lark`")

    def _lower_any_text(self, entry: Entry, ends: Ends) -> Expr:
        if entry.bound("max_tokens") is not None:
            reason = "`max_tokens` cannot be enforced on text; `max_chars` can, and so can `any_tokens`"
            self._report.unsupported(reason, entry.field("max_tokens").pointer)
        pool, excludes = self._pool, self._excludes(entry, ends)
        text = self._free_text(excludes, entry.bound("max_chars"))
        if entry.has("max_chars"):
            return text
        marker = other_markers(pool, [*excludes, *ends.tokens])
        return pool.concat([text, pool.repeat(pool.concat([marker, text]), 0, None)])

    def _place(self, entry: Entry) -> str:
        """For a token, which may turn out to be missing only once there is a vocabulary."""
        if self._is_apart:
            raise PlaceNeededError
        return entry.pointer

    def _free_text(self, excludes: list[str], max_chars: int | None = None) -> Expr:
        spend(sum(map(len, excludes)))  # A tag's ends come here once for each free text inside it.
        if (key := (frozenset(excludes), max_chars)) not in self._free_texts:
            texts = free_text(self._pool, excludes, self._limits, max_chars=max_chars)
            self._free_texts[key] = self._pool.lexeme(texts)
        return self._free_texts[key]

    def _lower_token(self, entry: Entry, ends: Ends) -> Expr:
        token = entry.field("token")
        return token_expr(self._pool, [token.token()], location=self._place(token))

    def _lower_exclude_token(self, entry: Entry, ends: Ends) -> Expr:
        excludes = [*entry.optional("exclude_tokens", []).tokens(), *ends.tokens]
        spend(len(excludes))
        # Each such set costs a pass over the vocabulary, so equal ones share the location of the first.
        if (key := frozenset(excludes)) not in self._other_tokens:
            self._other_tokens[key] = token_expr(
                self._pool, excludes, negated=True, location=self._place(entry)
            )
        return self._other_tokens[key]

    def _lower_any_tokens(self, entry: Entry, ends: Ends) -> Expr:
        return self._pool.repeat(self._lower_exclude_token(entry, ends), 0, entry.bound("max_tokens"))

    def _excludes(self, entry: Entry, ends: Ends) -> list[str]:
        return [*entry.optional("excludes", []).texts(), *ends.texts]


def _style(name: Entry, ends: Ends) -> Style:
    if name.text() not in STYLES:
        hint = suggestion(name.value, STYLES) or f"use {', '.join(STYLES)}"
        raise UnsupportedError(f"the style {brief(name.value)} is not supported", name.pointer, hint)
    return MIMO if name.value == MIMO.name and _END_OF_MIMO in ends.texts else STYLES[name.value]
