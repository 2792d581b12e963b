"""`dialect="loose"`: the keywords of one subschema, as the tool that wrote them meant them.

    {"type": "INTEGER", "format": "uint8", "nullable": true, "one_of": null}

is read as the keywords

    {"type": "integer", OR_NULL: true, "allOf": [Implied({"minimum": 0, "maximum": 255})]}

No document is copied or changed. A subschema is read when something reaches it, so whatever a reference
leads to is read loosely, and data and the names of properties never are. Its spellings are settled first, and
then each keyword's `Meaning`. The standard dialect asks for the same meanings, to say where they would help.
"""

from __future__ import annotations

from functools import cache
from typing import Any

from grammarkit.errors import GrammarError
from grammarkit.report import Report, brief
from grammarkit.schema.dialects import ASSERTIONS, REREAD, with_loose_hint
from grammarkit.schema.reading.loose.meaning import Ambiguous, Meaning
from grammarkit.schema.reading.loose.openapi import OPENAPI
from grammarkit.schema.reading.loose.serialisers import SERIALISERS, meaning_of_value
from grammarkit.schema.reading.loose.type_names import meaning_of_type
from grammarkit.schema.values.terms import Implied, Subschema

_READERS = {"type": meaning_of_type, **SERIALISERS, **OPENAPI}
_LONGEST_WORD = 30
# The standard dialect warns that it ignores these. Of the other two, one is not enforced here either, and one
# allows what the standard does.
FOREIGN_WORDS = frozenset({*_READERS, "x-nullable", "property_ordering"}).difference(
    ASSERTIONS, ("x-kubernetes-validations", "x-kubernetes-preserve-unknown-fields")
)


def loosened(source: Subschema, report: Report) -> dict[str, Any]:
    """Warns of each keyword that it reads otherwise than the standard, and fails for the ambiguous."""
    written, spellings = _respelt(source, report)
    source.spellings = spellings
    keywords: dict[str, Any] = {}
    overriding: dict[str, Any] = {}
    implied = []
    for word, value in written.items():
        try:
            meaning = _meaning(word, written, source) or Meaning(None, {word: value})
        except Ambiguous as doubt:
            message = f"`{source.spelt(word)}` is ambiguous: {doubt.cause}"
            report.fail(GrammarError(message, source.pointer(word), doubt.hint))
            continue
        for name, meant in meaning.keywords.items():
            (keywords if name == word else overriding)[name] = meant
            spellings.setdefault(name, spellings[word])
        implied += [Implied(meaning.implied, word)] if meaning.implied else []
        _warn(source, word, meaning, report)
    keywords |= overriding
    if implied and isinstance(branches := keywords.get("allOf", ()), list | tuple):
        keywords["allOf"] = [*branches, *implied]
    return keywords


def loose_hint(source: Subschema, word: str, hint: str | None = None) -> str | None:
    """For a fault or a warning at one keyword: the hint, and that the loose dialect helps, if it does."""
    if source.scope.is_loose or word not in source.raw:
        return hint
    value = source.raw[word]
    standard = _standard_word(word, value)
    if standard != word and word not in FOREIGN_WORDS:
        return with_loose_hint(hint)
    written = source.raw if standard == word else {**source.raw, standard: value}
    try:
        meaning = _meaning(standard, written, source)
    except Ambiguous:
        return hint
    if meaning is None or not meaning.is_enforced:
        return hint
    # A foreign word has no effect at all, even where its standard spelling would need no warning.
    return with_loose_hint(hint) if meaning.sentence or (standard != word and meaning.keywords) else hint


def _meaning(word: str, written: dict[str, Any], source: Subschema) -> Meaning | None:
    reader = _READERS.get(word)
    return meaning_of_value(word, written) or (reader and reader(written, source))


def _warn(source: Subschema, word: str, meaning: Meaning, report: Report) -> None:
    spelt, sentence = source.spelt(word), meaning.sentence
    if report.is_full or (sentence is None and spelt == word):
        return
    if not meaning.is_enforced:
        report.warn(f"not enforced: {sentence}", source.pointer(word), "validate it after generation")
        return
    clauses = [f"stands for `{word}`"] * (spelt != word) + ([sentence] if sentence else [])
    report.warn(f"{REREAD}`{spelt}` {', and '.join(clauses)}", source.pointer(word))


def _respelt(source: Subschema, report: Report) -> tuple[dict[str, Any], dict[str, str]]:
    """Its keywords and their spellings, by standard name. Of two spellings, the one that is set counts."""
    written: dict[str, Any] = {}
    spellings: dict[str, str] = {}
    for spelt, value in source.raw.items():
        word = _standard_word(spelt, value)
        if written.get(word) is None:
            written[word], spellings[word] = value, spelt
        elif value is not None and value != written[word]:
            message = f"`{spelt}` is ambiguous: `{spellings[word]}` says {brief(written[word])} instead"
            report.fail(GrammarError(message, source.pointer(spelt), "remove one of them"))
    return written, spellings


def _standard_word(word: Any, value: object) -> Any:
    """The keyword that differs from this word only in case, hyphens and underscores, or else the word."""
    if word in ASSERTIONS or not isinstance(word, str) or len(word) > _LONGEST_WORD or word[:1] == "_":
        return word
    meant = _by_letters().get(_letters(word), word)
    # Gemini writes `ref`, which other tools use for all sorts of things.
    may_refer = value is None or (isinstance(value, str) and value[:1] == "#")
    return meant if meant != "$ref" or may_refer else word


@cache
def _by_letters() -> dict[str, str]:
    words = (*ASSERTIONS, "contentEncoding", "propertyOrdering")
    return {_letters(word): word for word in words} | {"ref": "$ref", "xnullable": "nullable"}


def _letters(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")
