"""Grammar files as people save them: any Unicode encoding, any line ending, JSON or YAML."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import unquote, urlsplit

from grammarkit.errors import GrammarError, Position, limit_error, restated
from grammarkit.files.encoding import UnreadableError, decode, with_line_feeds
from grammarkit.files.json_file import parse_json
from grammarkit.limits import Limits

# The notation that each extension stands for.
EXTENSIONS = {
    ".json": "json",
    ".yaml": "yaml",
    ".yml": "yaml",
    ".ebnf": "ebnf",
    ".gbnf": "ebnf",
    ".w3c": "w3c",
    ".bnf": "w3c",
    ".isoebnf": "iso",
    ".abnf": "abnf",
    ".lark": "lark",
    ".regex": "regex",
}
# This one counts only for a file that is named: in a folder it is more likely the image of a disc.
_ALL_EXTENSIONS = {**EXTENSIONS, ".iso": "iso"}
# These two are written in JSON or YAML. Naming one settles what such a file is read as.
DATA_KINDS = ("json_schema", "structural_tag")
KINDS = (*DATA_KINDS, *(extension[1:] for extension in _ALL_EXTENSIONS), "llguidance")
# The notations that a front end reads when it is given an option: the front end, and that option.
_VARIANTS = {
    **dict.fromkeys(("w3c", "iso", "abnf"), ("ebnf", "notation")),
    "llguidance": ("lark", "dialect"),
}


class GrammarFile(NamedTuple):
    """The text of a grammar file, with line feeds for line endings."""

    text: str
    notation: str
    """A value of `EXTENSIONS`, or "llguidance"."""
    data_kind: str | None = None
    """One of `DATA_KINDS`, if the caller named it."""
    path: Path | None = None

    @property
    def is_data(self) -> bool:
        return self.notation in ("json", "yaml")

    @property
    def options(self) -> dict[str, str]:
        """What its front end must be told of the notation."""
        return {_VARIANTS[self.notation][1]: self.notation} if self.notation in _VARIANTS else {}

    def parse(self, limits: Limits) -> tuple[str, Any]:
        """The front end that this source is for, and what to give it."""
        if self.notation == "regex":
            return "regex", self._content().rstrip("\n")
        if not self.is_data:
            return _VARIANTS.get(self.notation, [self.notation])[0], self._content()
        value = self.value(limits)
        if not isinstance(value, dict | bool):
            raise GrammarError("the file holds no schema, which is an object, true or false", Position(1, 1))
        return self.data_kind or ("structural_tag" if is_structural_tag(value) else "json_schema"), value

    def value(self, limits: Limits) -> Any:
        """What a JSON or YAML text holds."""
        if self.notation == "json":
            return parse_json(self._content(), limits)
        from grammarkit.files.yaml_file import parse_yaml

        return parse_yaml(self._content(), limits)

    def _content(self) -> str:
        if not self.text.strip("\n" if self.notation == "regex" else None):
            raise GrammarError("the file is empty", Position(1, 1))
        return self.text


def is_structural_tag(value: Any) -> bool:
    """Whether the value has a shape that no schema has. The outer `type` of a tag is optional."""
    if not isinstance(value, dict):
        return False
    if "type" in value:
        return bool(value["type"] == "structural_tag")
    return isinstance(value.get("format"), dict) or {"structures", "triggers"} <= value.keys()


def read_text(stream: BinaryIO, limits: Limits) -> str:
    """All of a stream, with line feeds for line endings. Reads no more than `source_size` could allow."""
    most_bytes = 4 * (limits.source_size + 1)
    data = bytearray()
    while len(data) <= most_bytes and (chunk := stream.read(1 << 20)):
        data += chunk
    if len(data) > most_bytes:
        raise limit_error("source_size", limits.source_size + 1, limits.source_size)
    text = with_line_feeds(decode(bytes(data)))
    if len(text) > limits.source_size:
        raise limit_error("source_size", len(text), limits.source_size)
    return text


def make_source(text: str, kind: str | None, path: Path | None) -> GrammarFile:
    """`kind` is one of `KINDS`, or `None` to go by the extension of `path`."""
    notation = None if path is None else _ALL_EXTENSIONS.get(path.suffix.lower())
    if kind is None:
        if notation is None:
            raise UnreadableError(
                "the kind of grammar cannot be told from the file's name",
                hint=f"name the kind, or end the name in one of {' '.join(EXTENSIONS)}",
            )
        return GrammarFile(text, notation, None, path)
    if kind not in KINDS:
        raise GrammarError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}")
    if kind in DATA_KINDS:
        return GrammarFile(text, "yaml" if notation == "yaml" else "json", kind, path)
    return GrammarFile(text, EXTENSIONS.get(f".{kind}", kind), None, path)


def read_source(path: str | os.PathLike[str], kind: str | None, limits: Limits) -> GrammarFile:
    with open(path, "rb") as stream:
        return make_source(read_text(stream, limits), kind, Path(path))


class Neighbours:
    """Supplies the schemas that relative references name: those that are known, or files around `folder`."""

    def __init__(self, folder: Path | None, limits: Limits, known: Mapping[str, Any]) -> None:
        self._folder = folder
        self._limits = limits
        self.documents = dict(known)

    def __call__(self, uri: str) -> Any:
        if uri not in self.documents:
            self.documents[uri] = self._read(uri)
        return self.documents[uri]

    def _read(self, uri: str) -> Any:
        if self._folder is None:
            raise GrammarError(f"{uri} was not stored with the grammar")
        try:
            return read_neighbour(self._folder, uri, self._limits).parse(self._limits)[1]
        except OSError as error:
            raise GrammarError(f"cannot read {uri}: {error.strerror}") from None
        except GrammarError as error:
            place = "" if error.location is None else f", {error.location}"
            raise restated(error, f"in {uri}{place}: {error.message}", None) from None


def read_neighbour(folder: Path, uri: str, limits: Limits) -> GrammarFile:
    """The schema file at a relative URI. Never a URL, an absolute path, a device or a pipe."""
    parts = urlsplit(uri)
    relative = Path(unquote(parts.path))
    if parts.scheme or parts.netloc or relative.anchor:
        raise GrammarError(
            "only a relative reference is read from a file", hint="pass the schema in `resources`"
        )
    if not os.path.isfile(folder / relative):
        raise GrammarError("there is no such file")
    return read_source(folder / relative, "json_schema", limits)
