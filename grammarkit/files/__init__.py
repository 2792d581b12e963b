"""Grammar files as people save them: any Unicode encoding, any line ending, JSON or YAML."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO
from urllib.parse import unquote, urlsplit

from grammarkit.errors import GrammarError, Position, limit_error, restated
from grammarkit.files.encoding import NoSuchPartError, UnreadableError, decode, with_line_feeds
from grammarkit.files.json_file import JsonData
from grammarkit.limits import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    from grammarkit.files.contents import Contents
    from grammarkit.files.data import Data
    from grammarkit.files.outline import Part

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
_LARGEST_DOCUMENT = 100_000_000  # characters
_SEPARATOR = re.compile(r"#|(?<=\.py)::?", re.IGNORECASE)


@dataclass
class GrammarFile:
    """The text of a grammar file, with line feeds for line endings."""

    text: str
    notation: str
    """A value of `EXTENSIONS`, "llguidance" or "python"."""
    data_kind: str | None = None
    """One of `DATA_KINDS`, if the caller named it."""
    path: Path | None = None
    address: str | None = None
    """What picks a part of the file: a pointer or a name that follows "#", or the name of a Python type."""
    data: Data | None = field(default=None, init=False)
    """What `read_data` has read."""

    @property
    def is_data(self) -> bool:
        """Whether it is written in JSON or YAML, or gives a schema all the same."""
        return self.notation in ("json", "yaml", "python")

    @property
    def options(self) -> dict[str, str]:
        """What its front end must be told of the notation."""
        return {_VARIANTS[self.notation][1]: self.notation} if self.notation in _VARIANTS else {}

    def parse(self, limits: Limits, resources: Mapping[str, Any] | None = None) -> tuple[str, Any]:
        """The front end that this source is for, and what to give it: an `Excerpt`, for a schema."""
        if self.notation == "python" and self.path is not None:
            from grammarkit.files.python_file import load_type

            return "json_schema", load_type(self.path, self.text, self.address)
        if self.notation == "regex":
            return "regex", self._content().rstrip("\n")
        if not self.is_data:
            return _VARIANTS.get(self.notation, [self.notation])[0], self._content()
        contents, part = self.open(limits, resources)
        if self.is_tag(part):
            return "structural_tag", part.value
        return "json_schema", contents.excerpt(contents.only_schema(part))

    def open(self, limits: Limits, resources: Mapping[str, Any] | None = None) -> tuple[Contents, Part]:
        """What a JSON or YAML file holds, and the part of it that the address picks."""
        from grammarkit.files.contents import Contents

        neighbours = Neighbours(self.path and self.path.parent, limits, {})
        contents = Contents(self.read_data(limits), neighbours, resources, self.data_kind == "json_schema")
        part = contents.at(self.address or "")
        if len(self.text) > limits.source_size and not self.address and contents.is_one_thing:
            raise limit_error("source_size", len(self.text), limits.source_size)
        return contents, part

    def is_tag(self, part: Part) -> bool:
        return part.role == "tag" or (self.data_kind == "structural_tag" and isinstance(part.value, dict))

    def read_data(self, limits: Limits, progress: Callable[[int], None] | None = None) -> Data:
        """`progress` is told how many characters have been read, if that is slow."""
        if self.data is None and self.notation == "json":
            self.data = JsonData(self._content(), for_documents(limits))
        elif self.data is None:
            from grammarkit.files.yaml_file import YamlData

            self.data = YamlData(self._content(), for_documents(limits), progress)
        return self.data

    def whole_schema(self, limits: Limits) -> Any:
        """For a file that a reference names."""
        data = self.read_data(limits)
        if not isinstance(data.value, dict | bool):
            cause = "is not a single document" if data.is_stream else "holds no schema"
            raise GrammarError(f"the file {cause}, which is an object, true or false", Position(1, 1))
        return data.value

    def _content(self) -> str:
        if not self.text.strip("\n" if self.notation == "regex" else None):
            raise GrammarError("the file is empty", Position(1, 1))
        return self.text


def for_documents(limits: Limits) -> Limits:
    """`source_size` is meant for one schema. A document of many may be larger, unless it has been lowered."""
    if DEFAULT_LIMITS.source_size <= limits.source_size < _LARGEST_DOCUMENT:
        return replace(limits, source_size=_LARGEST_DOCUMENT)
    return limits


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
    if path is not None and path.suffix.lower() == ".py" and kind is None:
        return GrammarFile(text, "python", None, path)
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


def split_address(name: str) -> tuple[str, str | None]:
    """The file and the address in `api.yaml#/a/pointer` or `models.py:Book`, unless a file has that name."""
    splits = [(name[: found.start()], name[found.end() :]) for found in _SEPARATOR.finditer(name)]
    if not splits or os.path.exists(name):
        return name, None
    existing = (split for split in reversed(splits) if os.path.isfile(split[0]))
    likely = (split for split in splits if split[1].startswith("/") or split[0].lower().endswith(".py"))
    return next(existing, None) or next(likely, None) or splits[-1]


def read_source(path: str | os.PathLike[str], kind: str | None, limits: Limits) -> GrammarFile:
    """The file that a name with or without an address stands for."""
    return read_file(*split_address(os.fspath(path)), kind, limits)


def read_file(path: str | Path, address: str | None, kind: str | None, limits: Limits) -> GrammarFile:
    if address is not None and Path(path).suffix.lower() == ".py" and kind == "json_schema":
        kind = None
    with open(path, "rb") as stream:
        source = make_source("", kind, Path(path))
        source.text = read_text(stream, for_documents(limits) if source.is_data else limits)
    if address is not None and not source.is_data:
        hint = None if source.notation == "regex" else "a rule is picked with `start`"
        raise NoSuchPartError("only a JSON or YAML file has parts that `#` picks", hint=hint)
    source.address = address
    return source


class Neighbours:
    """Supplies the schemas that relative references name: those that are known, or files around `folder`."""

    def __init__(self, folder: Path | None, limits: Limits, known: Mapping[str, Any]) -> None:
        self.folder = folder
        self._limits = limits
        self.documents = dict(known)

    def __call__(self, uri: str) -> Any:
        if uri not in self.documents:
            self.documents[uri] = self._read(uri)
        return self.documents[uri]

    def _read(self, uri: str) -> Any:
        if self.folder is None:
            raise GrammarError(f"{uri} is not at hand", hint="pass it in `resources`")
        try:
            return read_neighbour(self.folder, uri, self._limits).whole_schema(self._limits)
        except OSError as error:
            raise GrammarError(f"cannot read {uri}: {error.strerror}") from None
        except GrammarError as error:
            place = "" if error.location is None else f", {error.location}"
            raise restated(error, f"in {uri}{place}: {error.message}", None) from None


def read_neighbour(folder: Path, uri: str, limits: Limits) -> GrammarFile:
    """The schema file at a relative URI. Never a URL, an absolute path, a device or a pipe."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        raise GrammarError("it is not a URI") from None
    relative = Path(unquote(parts.path))
    if parts.scheme or parts.netloc or relative.anchor:
        raise GrammarError(
            "only a relative reference is read from a file", hint="pass the schema in `resources`"
        )
    if not os.path.isfile(folder / relative):
        raise GrammarError("there is no such file")
    return read_file(folder / relative, None, "json_schema", limits)
