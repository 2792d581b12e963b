"""YAML files, read as the JSON that they stand for.

PyYAML follows YAML 1.1, where `no` is false, `12:30` is 750 and `2024-01-31` is a date: an `enum` would
change without a word. Here plain scalars are read as YAML 1.2 does, and every key as a string.

Values are built straight from the parser's events. PyYAML's own tree of nodes takes several times as long,
and is built by recursion, which in C overflows the stack on a deep file.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import yaml

from grammarkit.errors import GrammarError, Position, limit_error
from grammarkit.files.data import Data
from grammarkit.limits import Limits
from grammarkit.pointers import Steps, members_of

_TAG = "tag:yaml.org,2002:"
_COLLECTION_TAGS = {None, "!", *(_TAG + name for name in ("map", "seq", "set", "omap", "pairs"))}
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_BARE_REFERENCE = r"(?<=\$ref:) +#(?![^/\n])"
_MISTAKES = (
    (_BARE_REFERENCE, "a reference that begins with # needs quotes, or it is a comment"),
    (r"^ *\t", "a line is indented with a tab, and only spaces may indent"),
    (r"(?:^|(?<=[:-]))\u00a0", "a no-break space stands where a space belongs"),
    (r"^```", "this is a Markdown code fence"),
    (r"\{\{-|\{\{ *(?:[.$]|(?:if|include|end) )", "this is a template, which has to be rendered first"),
)
# What libyaml refuses and PyYAML's slow parser reads, such as "\ud83d\ude00" or `[a:]`.
_ONLY_LIBYAML = re.compile(
    "Unicode character escape|tab character where|unexpected ':'|unknown directive|nesting depth"
)
_CHARACTERS_PER_REPORT = 100_000
_MERGE = object()  # the key `<<`


def parse_yaml(text: str, limits: Limits) -> Any:
    return YamlData(text, limits).value


class YamlData(Data):
    """`progress` is told now and then how many characters have been read."""

    def __init__(self, text: str, limits: Limits, progress: Callable[[int], None] | None = None) -> None:
        try:
            try:
                builder = _Builder(text, limits, getattr(yaml, "CBaseLoader", yaml.BaseLoader), progress)
            except yaml.MarkedYAMLError as error:
                if not _ONLY_LIBYAML.search(error.problem or ""):
                    raise
                builder = _Builder(text, limits, yaml.BaseLoader, progress)
        except yaml.MarkedYAMLError as error:
            raise _syntax_error(text, error) from None
        except yaml.reader.ReaderError as error:
            position = Position.at(text, text.find(chr(error.character)))
            raise GrammarError(f"invalid YAML: {error.reason}", position) from None
        except GrammarError:
            raise
        except (ValueError, LookupError, AttributeError):
            raise GrammarError("invalid YAML: a scalar cannot be read as its type") from None
        self.text = text
        self._builder = builder
        self._known: dict[int, dict[str, tuple[int, Any]]] = {}
        self.is_stream = len(builder.documents) > 1
        self.value = builder.documents if self.is_stream else next(iter(builder.documents), None)

    def repeated_keys(self) -> Iterator[tuple[Steps, int]]:
        return ((steps if self.is_stream else steps[1:], offset) for steps, offset in self._builder.repeated)

    def _top(self) -> tuple[int, Any]:
        return self._builder.first_offset, self.value

    def _members(self, part: Any) -> Mapping[str, tuple[int, Any]]:
        if not isinstance(part, dict | list):
            return {}
        if id(part) not in self._known:
            offsets = self._builder.offsets[id(part)]
            self._known[id(part)] = {step: (offsets[step], value) for step, value in members_of(part)}
        return self._known[id(part)]


class _Open:
    """A mapping or sequence that is being read."""

    __slots__ = ("anchor", "key", "merged", "offset", "offsets", "size", "value")

    def __init__(self, value: Any, anchor: str | None, offset: int, size: int) -> None:
        self.value = value
        self.anchor = anchor
        self.offset = offset
        self.size = size  # of all before it
        self.offsets: dict[str, int] = {}
        self.key: Any = None  # of the value that comes next
        self.merged: list[dict[str, Any]] = []


class _Builder:
    def __init__(
        self, text: str, limits: Limits, parser: Any, progress: Callable[[int], None] | None
    ) -> None:
        self.documents: list[Any] = []  # but for empty ones
        self.offsets: dict[int, dict[str, int]] = {}  # by the identity of a collection, and the step into it
        self.repeated: list[tuple[Steps, int]] = []
        self.first_offset = 0
        self._text = text
        self._limits = limits
        self._open = [_Open(self.documents, None, 0, 0)]
        self._anchors: dict[str, tuple[Any, int] | _Open] = {}  # a value and its size, once it is whole
        self._size = 0  # roughly the characters so far, with aliases written out
        self._read(parser(text).get_event, progress)
        self.offsets[id(self.documents)] = self._open[0].offsets

    def _read(self, next_event: Callable[[], Any], progress: Callable[[int], None] | None) -> None:
        reported = document_offset = 0
        while (kind := type(event := next_event())) is not yaml.StreamEndEvent:
            offset, inside = event.start_mark.index, self._open[-1]
            if kind is yaml.ScalarEvent:
                self._size += len(event.value) + 1
                if event.anchor is not None:
                    self._anchors[event.anchor] = _scalar(event), len(event.value) + 1
                if inside.key is None and type(inside.value) is dict:
                    is_merge = event.value == "<<" and event.implicit[0]
                    self._take_key(inside, _MERGE if is_merge else event.value, offset)
                elif inside.key == "$ref" and not event.value and self._is_bare_reference(inside):
                    raise self._error("a reference is missing", offset)
                else:
                    self._add(inside, _scalar(event), offset)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._begin({} if kind is yaml.MappingStartEvent else [], event, offset)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self._end()
                if progress and offset > reported + _CHARACTERS_PER_REPORT:
                    progress(reported := offset)
            elif kind is yaml.AliasEvent:
                self._add(inside, self._aliased(event.anchor, offset), offset)
            elif kind is yaml.DocumentStartEvent:
                document_offset = offset
            elif kind is yaml.DocumentEndEvent:
                last = str(len(self.documents) - 1)
                if self.documents[-1] is None:
                    self.documents.pop()
                elif last == "0":
                    self.first_offset = inside.offsets[last]
                else:
                    inside.offsets[last] = document_offset

    def _is_bare_reference(self, inside: _Open) -> bool:
        """To YAML, `$ref: #/a` is null, which the loose dialect would take for no reference."""
        return bool(re.compile(_BARE_REFERENCE).match(self._text, inside.offsets["$ref"] + len("$ref:")))

    def _take_key(self, inside: _Open, key: Any, offset: int) -> None:
        inside.key = key
        if key in inside.value:
            path = (str(len(one.value)) if one.key is None else str(one.key) for one in self._open)
            self.repeated.append((tuple(path), offset))
        inside.offsets[key] = offset

    def _add(self, inside: _Open, value: Any, offset: int) -> None:
        if type(inside.value) is list:
            inside.offsets[str(len(inside.value))] = offset
            inside.value.append(value)
        elif inside.key is None:  # An alias or a collection stands where a key belongs.
            if isinstance(value, dict | list):
                raise self._error("a key is not a scalar", offset, "put a text that begins with { in quotes")
            self._take_key(inside, str(value), offset)
        else:
            if inside.key is not _MERGE:
                inside.value[inside.key] = value
            else:
                inside.merged += reversed(value) if isinstance(value, list) else [value]
                if not all(isinstance(one, dict) for one in inside.merged):
                    raise self._error("`<<` takes a mapping or a list of them", offset)
            inside.key = None

    def _begin(self, value: Any, event: Any, offset: int) -> None:
        if event.tag not in _COLLECTION_TAGS:
            raise self._error(f"the tag {event.tag!r:.100} is not known", offset)
        if len(self._open) > self._limits.nesting:
            raise limit_error("nesting", len(self._open), self._limits.nesting)
        self._open.append(_Open(value, event.anchor, offset, self._size))
        self._size += 1
        if event.anchor is not None:
            self._anchors[event.anchor] = self._open[-1]

    def _end(self) -> None:
        done = self._open.pop()
        if done.merged:  # Its own keys win, and then those of the first in a list.
            value: dict[str, Any] = {}
            offsets: dict[str, int] = {}
            for one in done.merged:
                value |= one
                offsets |= self.offsets[id(one)]
            done.value, done.offsets = value | done.value, offsets | done.offsets
        self.offsets[id(done.value)] = done.offsets
        if done.anchor is not None:
            self._anchors[done.anchor] = done.value, self._size - done.size
        self._add(self._open[-1], done.value, done.offset)

    def _aliased(self, anchor: str, offset: int) -> Any:
        known = self._anchors.get(anchor)
        if known is None:
            raise self._error(f"there is no anchor {anchor!r:.100}", offset, "put a text with * in quotes")
        if isinstance(known, _Open):
            position = Position.at(self._text, known.offset)
            raise GrammarError("a YAML alias stands inside its own anchor", position, "use $ref")
        self._size += known[1]
        if self._size > self._limits.source_size:
            raise limit_error("source_size", self._size, self._limits.source_size)
        return known[0]

    def _error(self, cause: str, offset: int, hint: str | None = None) -> GrammarError:
        known = _known_mistake(self._text, offset)
        return known or GrammarError(f"invalid YAML: {cause}", Position.at(self._text, offset), hint)


def _scalar(event: Any) -> Any:
    if event.implicit[0]:
        return _plain(event.value)
    if event.tag in (None, "!"):
        return event.value
    if event.tag == _TAG + "int":
        return _integer(event.value)
    node = yaml.ScalarNode(event.tag, event.value, event.start_mark, event.end_mark)
    return yaml.constructor.SafeConstructor().construct_object(node)


@lru_cache(maxsize=1024)
def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return _integer(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def _integer(text: str) -> int:
    return int(text, 0 if text.startswith(("0o", "0x")) else 10)


def _syntax_error(text: str, error: yaml.MarkedYAMLError) -> GrammarError:
    cause = "invalid YAML: " + ", ".join(filter(None, [error.context, error.problem]))
    if error.problem_mark is None:
        return GrammarError(cause)
    offset = error.problem_mark.index
    return _known_mistake(text, offset) or GrammarError(cause, Position.at(text, offset))


def _known_mistake(text: str, offset: int) -> GrammarError | None:
    """The parser often notices a stray character only on the next line, so the one before is searched too."""
    start = text.rfind("\n", 0, max(0, text.rfind("\n", 0, offset))) + 1
    for pattern, cause in _MISTAKES:
        if found := re.compile(pattern, re.MULTILINE).search(text, start, offset + 12):
            return GrammarError(f"invalid YAML: {cause}", Position.at(text, found.start()))
    return None
