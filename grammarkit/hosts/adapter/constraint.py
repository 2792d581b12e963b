"""What a request asks for, as it arrives from a host: a kind and a text."""

from __future__ import annotations

import hashlib
import json
import re
from contextlib import suppress
from typing import Literal, NamedTuple, get_args

from grammarkit.errors import GrammarError, Location, restated
from grammarkit.grammar import Grammar
from grammarkit.hosts.adapter.settings import Settings
from grammarkit.pointers import steps_of
from grammarkit.syntax.llguidance.signs import uses_llguidance_syntax
from grammarkit.syntax.source import EBNF_RULE

Kind = Literal["json", "json_object", "regex", "choice", "grammar", "structural_tag"]


class Constraint(NamedTuple):
    """`text` is JSON for a schema, a choice or a tag, and is not read for `"json_object"`."""

    kind: Kind
    text: str

    @property
    def is_ebnf(self) -> bool:
        """Of a `"grammar"`, which is Lark otherwise. Hosts use one field for both notations."""
        return bool(re.search(EBNF_RULE, self.text, re.MULTILINE))

    def digest(self) -> bytes:
        """A short key, so that no cache holds on to a text of megabytes."""
        return hashlib.sha256(f"{self.kind}:{self.text}".encode("utf-8", "surrogatepass")).digest()

    def grammar(self, settings: Settings) -> Grammar:
        """Raises `GrammarError`, which names the tool that it is in. Needs no vocabulary."""
        try:
            return self._read(settings)
        except GrammarError as error:
            if self.kind == "json" and (tool := _tool_around(error.location, self.text)):
                raise restated(error, f"in the tool {tool!r:.200}: {error.message}", error.location) from None
            raise

    def _read(self, settings: Settings) -> Grammar:
        limits, options = settings.limits, settings.options._asdict()
        match self.kind:
            case "json":
                return Grammar.from_json_schema(self.text, limits=limits, **options)
            case "json_object":
                return Grammar.from_json_schema(
                    {"type": "object"}, limits=limits, whitespace=options["whitespace"]
                )
            case "structural_tag":
                return Grammar.from_structural_tag(self.text, limits=limits, **options)
            case "regex":
                return Grammar.from_regex(self.text, limits=limits)
            case "choice":
                return Grammar.from_choices(_read_choices(self.text), limits=limits)
            case "grammar" if self.is_ebnf:
                return Grammar.from_ebnf(self.text, limits=limits)
            case "grammar":
                dialect = settings.lark_dialect
                if dialect == "auto":
                    dialect = "llguidance" if uses_llguidance_syntax(self.text) else "lark"
                return Grammar.from_lark(self.text, dialect=dialect, limits=limits)
        raise ValueError(f"a constraint's kind is one of {', '.join(get_args(Kind))}, not {self.kind!r}")


def _tool_around(location: Location | None, text: str) -> str | None:
    """For a model without a tag, hosts write the tools into one schema, and a pointer gives only a number."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):  # The place need not exist.
        node = json.loads(text)
        for step in steps_of(location) if isinstance(location, str) else ():
            match node:
                case {"properties": {"name": {"enum": [str(name)]}, "parameters": _}}:
                    return name
            node = node[int(step) if isinstance(node, list) else step]
    return None


def _read_choices(text: str) -> list[str]:
    try:
        choices = json.loads(text)
    except (ValueError, RecursionError):
        choices = None
    if not isinstance(choices, list) or not all(isinstance(choice, str) for choice in choices):
        raise GrammarError("`choice` must be a list of strings")
    return choices
