"""What a JSON or YAML file holds, and where each part of it stands."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from grammarkit.pointers import Steps


class Data(ABC):
    text: str
    value: Any
    is_stream = False
    """Whether `value` is the list of a YAML file's several documents."""

    def offset_of(self, steps: Steps) -> int:
        """Where a part begins, or else the nearest part that holds it. A member begins with its key."""
        offset, part = self._top()
        for step in steps:
            members = self._members(part)
            if (found := members.get(step) or members.get(unquote(step))) is None:
                break
            offset, part = found
        return offset

    @abstractmethod
    def repeated_keys(self) -> Iterator[tuple[Steps, int]]:
        """The path and offset of each key that hides an earlier one."""

    @abstractmethod
    def _top(self) -> tuple[int, Any]:
        """The offset of the whole, and what `_members` knows it by."""

    @abstractmethod
    def _members(self, part: Any) -> Mapping[str, tuple[int, Any]]:
        """The same for each key or index of a part. A scalar has none."""
