"""Reads JSON as it arrives, and shows only what no later text can take back.

    {"tags": ["a"], "size": "la       {"tags": ["a"]}                 if "size" is an enum
    {"tags": ["a"], "name": "Zo\\u00   {"tags": ["a"], "name": "Zo"}
    {"tags": ["a"], "age": 3          {"tags": ["a"]}

Each character is read once, but for those of an unfinished number or escape. A finished array or object is
never touched again, so the values that are shown share it, and only the open ones are copied.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol

from grammarkit.decoding.places import Place
from grammarkit.parts.values import NO_VALUE
from grammarkit.pointers import escape

_BLANKS = re.compile(r"[ \t\n\r]*")
_BARE = re.compile(r"[-+.\w]*")  # a number, true, false or null
_HEX = "[0-9a-fA-F]"
# Whole characters of a string. The first half of a surrogate pair waits until it is seen what follows.
_CHARACTERS = re.compile(
    rf'(?:[^"\\\x00-\x1f]+|\\["\\/bfnrt]|\\u(?![dD][89abAB]){_HEX}{{4}}|\\u{_HEX}{{4}}\\u[dD][c-fC-F]{_HEX}{{2}}'
    rf"|\\u{_HEX}{{4}}(?=[^\\]|\\[^u]|\\u[^dD]|\\u.[^c-fC-F]))*"
)
_HALF_ESCAPE = re.compile(rf"(?:\\u{_HEX}{{4}})?(?:\\(?:u{_HEX}{{0,3}})?)?")

_Expected = Literal["a value", "a key", "`:`", "`,` or a closing bracket", "the end"]


class Judge(Protocol):
    """Decides between null and a string that the model could not word freely."""

    weighs_null: bool

    def note_opening(self) -> None: ...

    def odds(self) -> float | None:
        """Against null, of the string whose opening was last noted, as it closes. `None` if null wins."""

    def losers(self, claims: Mapping[str, tuple[str, float]]) -> Iterable[str]:
        """Of the keys of one object, each with its quote and the odds of that, those that become null."""


class _Open:
    """An array or object that has not been closed."""

    def __init__(self, value: list[Any] | dict[str, Any], place: Place | None, around: int) -> None:
        self.value = value
        self.around = around  # the size of the open containers that hold it
        self.place = place
        self.texts: dict[str | int, str] = {}  # of the entries in `value`
        self.claims: dict[str, tuple[str, float]] = {}  # quotes that are not shown until the object closes
        self.key = ""  # the latest
        self.is_new = True  # nothing stands after its opening bracket
        self.closer = "]" if isinstance(value, list) else "}"

    def inner_place(self) -> Place | None:
        if self.place is None:
            return None
        return self.place.of_item(len(self.value)) if self.closer == "]" else self.place.of_key(self.key)

    def with_last(self, last: Any) -> Any:
        """A copy, with an unfinished entry if there is one."""
        if isinstance(self.value, list):
            return self.value.copy() if last is NO_VALUE else [*self.value, last]
        shown = self.value.copy()
        for key in self.claims:
            del shown[key]
        if last is not NO_VALUE and self.key not in self.value:
            shown[self.key] = last
        return shown

    def put(self, value: Any, text: str, omits_null: bool) -> bool:
        """Set the value of the next item or the latest key, and say whether it is there."""
        if isinstance(self.value, list):
            self.texts[len(self.value)] = text
            self.value.append(value)
        elif value is None and omits_null and self.place and self.place.may_omit(self.key):
            self.value.pop(self.key, None)
            self.texts.pop(self.key, None)
            return False
        else:
            self.value[self.key], self.texts[self.key] = value, f"{json.dumps(self.key)}:{text}"
        return True


class JsonReader:
    """Of a key that comes twice, the first value stands, since it may have been shown.

    With a `judge`, the value is tidied: a string may become null, and an optional key that is null goes.
    """

    def __init__(self, root: Place | None, judge: Judge | None = None) -> None:
        self.changes = 0
        """It rises whenever `value()` has grown."""
        self.text: str | None = None
        """Of the value, once that is whole."""
        self._root = root
        self._judge = judge
        self._open: list[_Open] = []
        self._expected: _Expected = "a value"
        self._whole = NO_VALUE
        self._string: list[str] | None = None  # the parts of an open key or string
        self._shows_string = False
        self._is_judged = False
        self._is_listed = False
        self._held = ""  # an unfinished number or escape
        self._characters = 0

    def feed(self, piece: str) -> None:
        """Raises `ValueError` for text that cannot become JSON."""
        text, self._held, at = self._held + piece, "", 0
        self._characters += len(piece)
        while at < len(text):
            at = self._read_between(text, at) if self._string is None else self._read_string(text, at)

    def finish(self) -> str:
        """The text of the value. Raises `ValueError` if there is no whole one."""
        if self._string is None and self._held:
            held, self._held = self._held, ""
            self._add_bare(held, 0, len(held))
        if self.text is None:
            raise ValueError(
                f"the JSON text breaks off after {self._characters:,} characters, in {self.pointer()!r}"
            )
        return self.text

    def value(self) -> Any:
        """What is sure so far, or `NO_VALUE`. It takes time in step with `size`."""
        value = self._whole
        if self._string is not None and self._shows_string:
            value = "".join(self._string)
            self._string = [value]
        for container in reversed(self._open):
            value = container.with_last(value)
        return value

    @property
    def size(self) -> int:
        """The entries that are open, with 64 characters of an open string for one."""
        entries = self._open[-1].around + len(self._open[-1].value) + 1 if self._open else 0
        return entries + len((self._string or [""])[0]) // 64

    @property
    def is_at_string_start(self) -> bool:
        """Whether a string has just opened that is neither a key nor an enum's."""
        return (
            self._string in ([], [""])
            and not self._held
            and self._expected == "a value"
            and not self._is_listed
        )

    def pointer(self, following: str = "") -> str:
        """The JSON pointer of the innermost value that the text `following` would bear on."""
        if self._string is None and self._held:
            is_inside = _BARE.fullmatch(following[:1]) is not None
        else:
            is_first_item = bool(self._open) and self._open[-1].is_new
            is_inside = self._expected == "a value" and not is_first_item
        path = self._open if is_inside else self._open[:-1]
        return "".join(f"/{len(one.value) if one.closer == ']' else escape(one.key)}" for one in path)

    def _read_between(self, text: str, at: int) -> int:
        at = _end_of(_BLANKS, text, at)
        if at == len(text):
            return at
        character, expected = text[at], self._expected
        top = self._open[-1] if self._open else None
        if top and character == top.closer and (top.is_new or expected == "`,` or a closing bracket"):
            self._close()
            return at + 1
        if top:
            top.is_new = False
        if top and character == "," and expected == "`,` or a closing bracket":
            self._expected = "a value" if top.closer == "]" else "a key"
        elif character == ":" and expected == "`:`":
            self._expected = "a value"
        elif character == '"' and expected in ("a key", "a value"):
            self._open_string()
        elif character in "[{" and expected == "a value":
            self._open.append(_Open([] if character == "[" else {}, self._place(), self.size))
            self._expected = "a value" if character == "[" else "a key"
            self.changes += 1
        elif expected == "a value" and (end := _end_of(_BARE, text, at)) > at:
            if end == len(text):
                self._held = text[at:]
            else:
                self._add_bare(text, at, end)
            return end
        else:
            raise self._fault(text, at, expected)
        return at + 1

    def _close(self) -> None:
        top = self._open.pop()
        for key in self._judge.losers(top.claims) if self._judge else ():
            top.key = key
            top.put(None, "null", omits_null=True)
        text = "[{"[top.closer == "}"] + ",".join(top.texts.values()) + top.closer
        self._add(top.value, text, is_quiet=not top.claims)

    def _open_string(self) -> None:
        self._string, self._shows_string, self._is_judged = [], False, False
        if self._expected == "a value":
            place, judge = self._place(), self._judge
            is_entry = bool(self._open) and self._open[-1].closer == "}"
            if judge and judge.weighs_null and is_entry and place and place.is_null_or_closed:
                self._is_judged = True
                judge.note_opening()
            self._is_listed = place is not None and place.is_listed
            self._shows_string = not (self._is_judged or self._is_listed)
            self.changes += self._shows_string

    def _read_string(self, text: str, at: int) -> int:
        assert self._string is not None
        if (end := _end_of(_CHARACTERS, text, at)) > at:
            self._string.append(json.loads(f'"{text[at:end]}"'))
            self.changes += self._shows_string
        if _HALF_ESCAPE.fullmatch(text, end):
            self._held = text[end:]
            return len(text)
        if text[end] != '"':
            raise self._fault(text, end, "a character of a string")
        string, self._string = "".join(self._string), None
        if self._expected == "a key":
            self._open[-1].key, self._expected = string, "`:`"
        elif not self._judge or not self._is_judged:
            self._add(string, json.dumps(string), self._shows_string)
        elif (odds := self._judge.odds()) is None:
            self._add(None, "null")
        else:
            top = self._open[-1]
            if not self._is_listed and top.key not in top.value:
                top.claims[top.key] = string, odds
            self._add(string, json.dumps(string), is_quiet=not self._is_listed)
        return end + 1

    def _add_bare(self, text: str, at: int, end: int) -> None:
        try:
            value = json.loads(text[at:end], parse_constant=int)  # which refuses NaN and Infinity
        except ValueError:
            raise self._fault(text, at, "a value") from None
        self._add(value, text[at:end])

    def _add(self, value: Any, text: str, is_quiet: bool = False) -> None:
        """`is_quiet` says that nothing new is shown by this."""
        self._expected = "`,` or a closing bracket" if self._open else "the end"
        top = self._open[-1] if self._open else None
        if top is None:
            self._whole, self.text = value, text
        elif (top.closer == "}" and top.key in top.value) or not top.put(
            value, text, self._judge is not None
        ):
            return
        self.changes += not is_quiet

    def _place(self) -> Place | None:
        return self._open[-1].inner_place() if self._open else self._root

    def _fault(self, text: str, at: int, expected: str) -> ValueError:
        place = self._characters - len(text) + at + 1
        return ValueError(
            f"the text is not JSON: at character {place:,}, expected {expected}, not {text[at:][:20]!r}"
        )


def _end_of(pattern: re.Pattern[str], text: str, at: int) -> int:
    match = pattern.match(text, at)
    return match.end() if match else at
