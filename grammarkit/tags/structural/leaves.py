"""Lowers the format types that hold no other format."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from grammarkit.core import Expr
from grammarkit.errors import UnsupportedError
from grammarkit.expressions.dispatch import free_text
from grammarkit.expressions.markers import marked_text
from grammarkit.expressions.meter import spend
from grammarkit.expressions.token_labels import Token, token_expr
from grammarkit.report import brief
from grammarkit.tags.assembly import Assembly, Style, json_values
from grammarkit.tags.entry import Entry
from grammarkit.tags.qwen_xml import xml_parameters


class Ends(NamedTuple):
    """What closes the nearest enclosing tag. Free text may not hold `texts`, nor free tokens `tokens`."""

    texts: tuple[str, ...] = ()
    tokens: tuple[Token, ...] = ()


class Leaves:
    """The method for a format type is named `_lower_<type>`."""

    def __init__(self, assembly: Assembly) -> None:
        self._assembly = assembly
        self._pool = assembly.pool
        self._report = assembly.report
        self._limits = assembly.limits
        self._free_texts: dict[tuple[frozenset[str], int | None], Expr] = {}
        self._other_tokens: dict[frozenset[Token], Expr] = {}

    def _lower_const_string(self, entry: Entry, ends: Ends) -> Expr:
        return marked_text(self._pool, entry.field("value").text())

    def _lower_json_schema(self, entry: Entry, ends: Ends, default_style: str = "json") -> Expr:
        options = self._assembly.options
        whitespace = options.whitespace
        most_blanks = entry.bound("max_whitespace_cnt")
        if most_blanks is not None and (most_blanks == 0 or whitespace not in ("compact", "spaced")):
            whitespace = min(most_blanks, 2**32)
        key_order = "any" if entry.optional("any_order", False).flag() else options.key_order
        style = self._style(entry.optional("style", default_style), whitespace)
        if (excludes := entry.optional("excludes", [])).texts():
            self._report.unsupported("`excludes` cannot be enforced inside a schema", excludes.pointer)
        return self._assembly.schema(
            entry.field("json_schema"), style, whitespace=whitespace, key_order=key_order
        )

    def _style(self, name: Entry, whitespace: str | int) -> Style:
        if name.text() == "json":
            return json_values
        if name.value == "qwen_xml":
            return partial(xml_parameters, whitespace=whitespace, limits=self._limits)
        raise UnsupportedError(
            f"the style {brief(name.value)} is not supported", name.pointer, "use json or qwen_xml"
        )

    def _lower_qwen_xml_parameter(self, entry: Entry, ends: Ends) -> Expr:
        return self._lower_json_schema(entry, ends, "qwen_xml")

    def _lower_regex(self, entry: Entry, ends: Ends) -> Expr:
        from grammarkit.syntax.regex import build_regex

        pattern = entry.field("pattern")
        return self._assembly.include(pattern, partial(build_regex, pattern.text(empty=False), self._limits))

    def _lower_grammar(self, entry: Entry, ends: Ends) -> Expr:
        source, syntax = entry.field("grammar"), entry.optional("syntax", "ebnf")
        text = source.text(empty=False)
        if syntax.value == "ebnf":
            from grammarkit.syntax.ebnf import build_ebnf

            return self._assembly.include(source, partial(build_ebnf, text, "root", self._limits))
        if syntax.value == "lark":
            from grammarkit.syntax.lark import build_lark

            return self._assembly.include(source, partial(build_lark, text, "start", self._limits))
        raise syntax.mismatch("`ebnf` or `lark`")

    def _lower_any_text(self, entry: Entry, ends: Ends) -> Expr:
        if entry.bound("max_tokens") is not None:
            reason = "`max_tokens` cannot be enforced on text; `max_chars` can, and so can `any_tokens`"
            self._report.unsupported(reason, entry.field("max_tokens").pointer)
        return self._free_text(self._excludes(entry, ends), entry.bound("max_chars"))

    def _free_text(self, excludes: list[str], max_chars: int | None = None) -> Expr:
        spend(sum(map(len, excludes)))  # A tag's ends come here once for each free text inside it.
        if (key := (frozenset(excludes), max_chars)) not in self._free_texts:
            texts = free_text(self._pool, excludes, self._limits, max_chars=max_chars)
            self._free_texts[key] = self._pool.lexeme(texts)
        return self._free_texts[key]

    def _lower_token(self, entry: Entry, ends: Ends) -> Expr:
        token = entry.field("token")
        return token_expr(self._pool, [token.token()], location=token.pointer)

    def _lower_exclude_token(self, entry: Entry, ends: Ends) -> Expr:
        excludes = [*entry.optional("exclude_tokens", []).tokens(), *ends.tokens]
        spend(len(excludes))
        # Each such set costs a pass over the vocabulary, so equal ones share the location of the first.
        if (key := frozenset(excludes)) not in self._other_tokens:
            self._other_tokens[key] = token_expr(self._pool, excludes, negated=True, location=entry.pointer)
        return self._other_tokens[key]

    def _lower_any_tokens(self, entry: Entry, ends: Ends) -> Expr:
        return self._pool.repeat(self._lower_exclude_token(entry, ends), 0, entry.bound("max_tokens"))

    def _excludes(self, entry: Entry, ends: Ends) -> list[str]:
        return [*entry.optional("excludes", []).texts(), *ends.texts]
