"""What a request asks for, as it arrives from a host: a kind and a text."""

from __future__ import annotations

import hashlib
import json
import re
from typing import Literal, NamedTuple

from grammarkit.errors import GrammarError
from grammarkit.grammar import Grammar
from grammarkit.hosts._serving.settings import Settings
from grammarkit.syntax.source import EBNF_RULE

Kind = Literal["json", "json_object", "regex", "choice", "grammar", "structural_tag"]


class Constraint(NamedTuple):
    kind: Kind
    text: str

    def digest(self) -> bytes:
        """A short key, so that no cache holds on to a text of megabytes."""
        return hashlib.sha256(f"{self.kind}:{self.text}".encode("utf-8", "surrogatepass")).digest()

    def grammar(self, settings: Settings) -> Grammar:
        """Raises `GrammarError`. Needs no vocabulary."""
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
            case "grammar":  # Hosts use one field for both notations.
                read = (
                    Grammar.from_ebnf if re.search(EBNF_RULE, self.text, re.MULTILINE) else Grammar.from_lark
                )
                return read(self.text, limits=limits)


def _read_choices(text: str) -> list[str]:
    try:
        choices = json.loads(text)
    except (ValueError, RecursionError):
        choices = None
    if not isinstance(choices, list) or not all(isinstance(choice, str) for choice in choices):
        raise GrammarError("`choice` must be a list of strings")
    return choices
