"""Gathers schemas, regexes and grammars into one pool, and their faults into one report."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import repeat
from typing import Any

from grammarkit.core import NOTHING, Expr, Pool
from grammarkit.errors import GrammarError, GrammarWarning, LimitError, limit_error, restated, warnings_beside
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import spend
from grammarkit.limits import Limits
from grammarkit.options import SchemaOptions
from grammarkit.report import Report
from grammarkit.schema import build_in_style
from grammarkit.tags.entry import Entry
from grammarkit.tags.shared import Key, Shared, key_of, recall, shared
from grammarkit.tags.styles import Setting, Style

_PUNCTUATION_PER_VALUE = 2


class _Names:
    """Pairs up each part's expressions and names only when they are read, which is for a dump."""

    def __init__(self) -> None:
        self.lists: list[tuple[list[Expr], list[str]]] = []

    def __iter__(self) -> Iterator[tuple[Expr, str]]:
        return (pair for lists in self.lists for pair in zip(*lists, strict=True) if pair[0] != NOTHING)


class Assembly:
    """One tag or list of tools on its way to a grammar. Its parts share the limits of one grammar.

    A part that comes again under the same key is built, paid for and copied only once.
    """

    def __init__(self, limits: Limits, options: SchemaOptions) -> None:
        # An undeclared argument would break the call, so objects are closed, as in XGrammar's strict mode.
        self.options = options._replace(extra_keys=bool(options.extra_keys))
        self.limits = limits
        self.pool = Pool(limits)
        self.report = Report(relax=options.unsupported == "warn")
        self._names = _Names()
        settings = key_of(None, (tuple(self.options), vars(limits)))
        self._settings = settings and hashlib.sha256(settings[1]).digest()
        self._parts: dict[Key, Shared] = {}
        self._copies: dict[Pool, Expr] = {}

    def key(self, kind: Hashable, source: object) -> Key | None:
        """For a part that depends on nothing else but the limits and options. `kind` is small."""
        return key_of((self._settings, kind), source) if self._settings else None

    def known(self, kind: Hashable, sources: Sequence[bytes]) -> list[tuple[Key, Shared | None]]:
        """For many sources at once: each one's key, and its part if that is kept.

        There are none if the options are not plain data.
        """
        if not self._settings:
            return []
        keys: list[Key] = list(zip(repeat((self._settings, kind)), sources))
        self._parts |= recall([key for key in keys if key not in self._parts])
        return list(zip(keys, map(self._parts.get, keys), strict=True))

    def schema(
        self,
        source: Entry,
        style: Style,
        setting: Setting,
        subject: str = "",
        key: Key | None = None,
        **overrides: Any,
    ) -> Shared | None:
        """A caller that has a `key` for all these arguments spares the making of one."""
        options = self.options._replace(whitespace=setting.whitespace, **overrides)
        key = key or self.key(style, (source.value, setting[1:], overrides))
        build = partial(build_in_style, source.value, self.limits, options, partial(style.lower, setting))
        return self.part(source, key, build, subject)

    def part(
        self, source: Entry, key: Key | None, build: Callable[[], Built], subject: str = ""
    ) -> Shared | None:
        """What another front end makes of `source`. Its messages get a place, and begin with `subject`."""
        part = key and self._parts.get(key)
        try:
            if not part:
                part = shared(key, self.limits, build)
                if key:
                    self._parts[key] = part
            warnings = part.warnings
        except LimitError as error:
            raise restated(error, *_placed(error, source, subject)) from None
        except GrammarError as error:
            for fault in error.errors:
                self.report.fail(restated(fault, *_placed(fault, source, subject)))
            part, warnings = None, warnings_beside(error)
        for warning in warnings:
            self.report.warn(*_placed(warning, source, subject), warning.hint)
        return part

    def include(self, part: Shared | None) -> Expr:
        """`None` is a part that had a fault."""
        if part is None:
            return NOTHING
        if (root := self._copies.get(part.pool)) is None:
            root, *named = self.pool.include_with_parts(part.pool, part.root, part.named)
            self._names.lists.append((named, part.names))
            self._copies[part.pool] = root
        return root

    @contextmanager
    def carrying_on(self) -> Iterator[None]:
        """Records a fault and goes on after the block, so that all are found. A limit stops the work."""
        try:
            yield
        except GrammarError as error:
            if isinstance(error, LimitError) or len(error.errors) > 1:  # or the report is full
                raise
            self.report.fail(error)

    def finish(self, root: Expr) -> Built:
        self.report.raise_errors()
        return Built(self.pool, root, self.report.warnings, self._names)


def _placed(fault: GrammarError | GrammarWarning, source: Entry, subject: str) -> tuple[str, str]:
    """The message and pointer of something found inside `source`."""
    inside = fault.location
    if isinstance(inside, str) and inside.startswith("#") and isinstance(source.value, Mapping):
        return subject + fault.message, source.pointer + inside[1:]
    place = "" if inside in (None, "#") else f"{inside}: "
    return subject + place + fault.message, source.pointer


def as_plain_data(source: Any) -> Any:
    """The fields of a pydantic object, such as XGrammar's `StructuralTag` or MCP's `Tool`."""
    is_model = hasattr(source, "model_dump") and not isinstance(source, type)
    return source.model_dump(by_alias=True) if is_model else source


def check_size(source: object, limits: Limits) -> None:
    """Bounds the size that plain data would have as text. It may share its parts, or even contain itself."""
    size = 0
    pending = [source]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            size += len(value)
        elif isinstance(value, dict | list | tuple | Mapping):
            parts = value if isinstance(value, list | tuple) else [*value, *value.values()]
            size += _PUNCTUATION_PER_VALUE * len(parts)
            spend(len(parts))
            pending += parts
        if size > limits.source_size:
            raise limit_error("source_size", size, limits.source_size)
