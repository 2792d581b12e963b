"""YAML files, read as the JSON that they stand for.

PyYAML follows YAML 1.1, where `no` is false, `12:30` is 750 and `2024-01-31` is a date: an `enum` would
change without a word. This loader reads plain scalars as YAML 1.2 does, and every key as a string.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, ClassVar

import yaml

from grammarkit.errors import GrammarError, Position, limit_error, recursion_error
from grammarkit.limits import Limits

_TAG = "tag:yaml.org,2002:"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
_MISTAKES = (
    (r"^ *\t", "a line is indented with a tab, and only spaces may indent"),
    (r"(?:^|(?<=[:-]))\u00a0", "a no-break space stands where a space belongs"),
    (r"^```", "this is a Markdown code fence"),
)


def _integer(loader: yaml.SafeLoader, node: yaml.ScalarNode) -> int:
    return int(node.value, 0 if node.value.startswith(("0o", "0x")) else 10)


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        None: [(_TAG + name, re.compile(rf"(?:{pattern})\Z")) for name, pattern in _PLAIN_SCALARS.items()]
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        self.flatten_mapping(node)
        return {self.construct_scalar(key): self.construct_object(value, deep) for key, value in node.value}


_Loader.add_constructor(_TAG + "int", _integer)


def parse_yaml(text: str, limits: Limits) -> Any:
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return None
        size = _expanded_size(root, {})
        if size > limits.source_size:
            raise limit_error("source_size", size, limits.source_size)
        return loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(text, error) from None
    except yaml.reader.ReaderError as error:
        raise GrammarError(f"invalid YAML: {error.reason}", Position.at(text, error.position)) from None
    except RecursionError:
        raise recursion_error("the YAML", _depth(text, limits), limits.nesting) from None
    except GrammarError:
        raise
    except (ValueError, LookupError, AttributeError):
        raise GrammarError("invalid YAML: a scalar cannot be read as its type") from None


def _depth(text: str, limits: Limits) -> int:
    """How deeply the text nests, or one level past the limit. PyYAML's events come without recursion."""
    depth = deepest = 0
    with suppress(yaml.YAMLError):
        for event in yaml.parse(text, _Loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if (deepest := max(deepest, depth)) > limits.nesting:
                break
    return deepest


def _syntax_error(text: str, error: yaml.MarkedYAMLError) -> GrammarError:
    """PyYAML often notices a stray character only on the next line, so the line before is searched too."""
    mark = error.problem_mark
    if mark is not None:
        start = text.rfind("\n", 0, max(0, mark.index - mark.column - 1)) + 1
        for pattern, cause in _MISTAKES:
            if found := re.compile(pattern, re.MULTILINE).search(text, start, mark.index + 3):
                return GrammarError(f"invalid YAML: {cause}", Position.at(text, found.start()))
    cause = ", ".join(filter(None, [error.context, error.problem]))
    return GrammarError(f"invalid YAML: {cause}", _position(mark))


def walk_yaml(text: str) -> Iterator[tuple[tuple[str, ...], int]]:
    """The path and offset of the whole, and of each member and item, of a text that `parse_yaml` reads."""
    root = _Loader(text).get_single_node()
    pending: list[tuple[tuple[str, ...], Any, Any]] = [((), root, root)]
    visited = set()
    while pending:
        path, first, node = pending.pop()
        yield path, first.start_mark.index
        if id(node) in visited:
            continue
        visited.add(id(node))
        if isinstance(node, yaml.MappingNode):
            pending += reversed([((*path, key.value), key, value) for key, value in node.value])
        elif isinstance(node, yaml.SequenceNode):
            pending += reversed([((*path, str(index)), item, item) for index, item in enumerate(node.value)])


def _position(mark: yaml.Mark | None) -> Position | None:
    return None if mark is None else Position(mark.line + 1, mark.column + 1)


def _expanded_size(node: yaml.Node, sizes: dict[int, int | None]) -> int:
    """Roughly the characters of a node with its aliases written out. `None` marks a node still open."""
    if isinstance(node, yaml.ScalarNode):
        return len(node.value) + 1
    if id(node) not in sizes:
        sizes[id(node)] = None
        children = node.value if isinstance(node, yaml.SequenceNode) else chain.from_iterable(node.value)
        sizes[id(node)] = 1 + sum(_expanded_size(child, sizes) for child in children)
    size = sizes[id(node)]
    if size is None:
        raise GrammarError(
            "a YAML alias stands inside its own anchor", _position(node.start_mark), "use $ref"
        )
    return size
