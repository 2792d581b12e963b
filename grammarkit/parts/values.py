"""The value that a split's marks describe, for a whole text or for one that still grows.

Only the leaves whose values are asked for are parsed, so a validator does not run for a part that is dropped.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from grammarkit.expressions.markers import markers_in
from grammarkit.expressions.token_labels import letters_of
from grammarkit.limits import Limits
from grammarkit.parts.marks import Mark, marked
from grammarkit.parts.splitting import Marks, Mismatch, Splitter
from grammarkit.parts.text import build_text
from grammarkit.parts.tree import Labels, Leaf, Literal, Part, Reader, bottom_up
from grammarkit.pointers import escape

NO_VALUE: Any = object()


class _Open:
    """A mark that is not closed yet, with the values that were finished inside it."""

    def __init__(self, mark: Mark, size: int) -> None:
        self.mark = mark
        self.size = size + 1  # of this one and all around it
        self.value: Any = NO_VALUE
        if mark.kind == "columns":
            self.value, self.size = {name: [] for name in mark.detail}, size + len(mark.detail)
        elif mark.kind in ("dict", "list"):
            self.value = {} if mark.kind == "dict" else []

    def copy(self) -> Any:
        if self.mark.kind == "columns":
            return {name: column.copy() for name, column in self.value.items()}
        return self.value.copy() if self.mark.kind in ("dict", "list") else self.value

    def with_last(self, value: Any, last: Any) -> Any:
        """`value`, which is its own or a copy, with one more value inside."""
        match self.mark.kind:
            case "dict":
                value.update(last)
            case "list":
                value.append(last)
            case "columns":
                for name, item in last.items():
                    value[name].append(item)
            case "key":
                return {self.mark.detail: last}
            case _:
                return last
        return value


class Builder:
    """Puts a value together from marks, and from the values of the texts between them.

    A finished value is never touched again, so the partial ones share it, and copy only what is open.
    """

    def __init__(self) -> None:
        self._open = [_Open(Mark("optional"), 0)]

    def add(self, mark: Mark) -> bool:
        """A mark that neither opens nor closes a text. Says whether the partial value has grown."""
        if mark.kind != "close":
            self._open.append(_Open(mark, self.size))
            return self._open[-1].value is not NO_VALUE
        value = self._open.pop().value
        self.put(None if value is NO_VALUE else value)
        return value is NO_VALUE

    def put(self, value: Any) -> None:
        top = self._open[-1]
        top.value = top.with_last(top.value, value)
        top.size += 1

    @property
    def size(self) -> int:
        """About as many entries as `value` copies."""
        return self._open[-1].size

    @property
    def is_whole(self) -> bool:
        return self._open[0].value is not NO_VALUE

    @property
    def is_at_root(self) -> bool:
        return len(self._open) == 1

    def value(self, last: Any = NO_VALUE) -> Any:
        """So far, with `last` for a text that is open. `NO_VALUE` if there is nothing to show."""
        for one in reversed(self._open):
            last = one.copy() if last is NO_VALUE else one.with_last(one.copy(), last)
        return last

    def pointer(self, is_in_text: bool) -> str:
        """Of the text that is open, or else of the innermost value."""
        steps: list[str] = []
        columns: list[dict[str, list[Any]]] = []  # whose entry the next key names
        for one in self._open:
            if one.mark.kind == "columns":
                columns.append(one.value)
            elif one.mark.kind == "key":
                steps += [escape(one.mark.detail), *(str(len(each[one.mark.detail])) for each in columns)]
                columns = []
            elif one.mark.kind == "list" and (is_in_text or one is not self._open[-1]):
                steps.append(str(len(one.value)))
        return "".join(f"/{step}" for step in steps)


def value_of(marks: Marks, text: str, tidy: Callable[[str], str] = str) -> Any:
    """`tidy` may rewrite the text of each typed leaf."""
    builder, passed = Builder(), iter(marks)
    for mark, start in passed:
        if not mark.is_of_text:
            builder.add(mark)
            continue
        _, end = next(passed)
        if isinstance(mark.detail, Reader):
            builder.put(mark.detail.read(text, start)[0])
        else:
            builder.put(mark.detail.parse(tidy(text[start:end])) if mark.detail else text[start:end])
    return builder.value()


class Parser:
    """Takes the texts that the tree's grammar has written.

    Special tokens may keep such a text from matching. The end token is not in it, and may have been written
    for the last marker. And a token that a leaf asks for by itself has no letters that the leaf would take.
    """

    def __init__(self, root: Part, limits: Limits) -> None:
        self._root = root
        self._limits = limits
        self._is_text = not root.names and not root.is_typed

    def parse(self, text: str, tidy: Callable[[str], str] = str) -> Any:
        if self._is_text:
            return text
        for split in self._splits(text):
            if not isinstance(split, Mismatch):
                return value_of(split, text, tidy)
        raise ValueError("the text cannot be shared out among the parts of the grammar")

    @cached_property
    def for_pieces(self) -> Splitter | None:
        """One whose splits `parse` keeps to, if there is one."""
        is_plain = isinstance(self._root, Leaf) and not isinstance(self._root, Labels)
        if self._is_text and (is_plain or self._unspelt):
            return Splitter(marked(self._any_text), self._limits)
        return None if self._unspelt else self._by_letters

    @property
    def grows_at_its_end(self) -> bool:
        """The lists of several names in one repeat do not: they grow side by side."""
        parts = self.for_pieces.first if self.for_pieces else ()
        return not any(isinstance(one, Mark) and one.kind == "columns" and one.detail[1:] for one in parts)

    def _splits(self, text: str) -> Iterator[Marks | Mismatch]:
        yield self._by_letters.split(text)
        yield from (self._by_letters.split(text + marker) for marker in self._markers)
        if self._unspelt:
            lax = Splitter(marked(self._root, dict.fromkeys(self._unspelt, self._any_text)), self._limits)
            yield from (lax.split(text + marker) for marker in ["", *self._markers])

    @cached_property
    def _by_letters(self) -> Splitter:
        return Splitter(marked(self._root), self._limits)

    @cached_property
    def _any_text(self) -> Leaf:
        return Leaf(build_text([], self._limits), self._limits)

    @cached_property
    def _tokens(self) -> dict[Part, list[list[str] | None]]:
        """The letters of the tokens that each part names."""
        found: dict[Part, list[list[str] | None]] = {}
        for part in bottom_up(self._root, lambda part: part.parts):
            if isinstance(part, Leaf):
                found[part] = [letters_of(label) for label in part.built.pool.token_labels()]
            elif isinstance(part, Literal):
                found[part] = [markers_in(part.text)]
        return found

    @cached_property
    def _unspelt(self) -> list[Part]:
        return [part for part, tokens in self._tokens.items() if None in tokens]

    @cached_property
    def _markers(self) -> list[str]:
        """The later ones first, which are likelier to end a text."""
        groups = (letters or () for tokens in reversed(self._tokens.values()) for letters in tokens)
        return list(dict.fromkeys(marker for letters in groups for marker in letters))
