"""pydantic's reading of a type."""

from __future__ import annotations

import dataclasses
import sys
import types
import typing
from typing import Any

import pydantic
import typing_extensions


def adapter_of(annotation: Any) -> pydantic.TypeAdapter[Any]:
    if isinstance(annotation, pydantic.TypeAdapter):
        return annotation
    is_record = dataclasses.is_dataclass(annotation) and not isinstance(
        typing.get_origin(annotation) or annotation, type
    )
    if is_record or isinstance(annotation, pydantic.BaseModel):
        raise TypeError("it is an instance, not a class")
    return pydantic.TypeAdapter(annotation if sys.version_info >= (3, 12) else _backported(annotation, {}))


def _backported(annotation: Any, twins: dict[Any, Any]) -> Any:
    """Before Python 3.12 pydantic reads only the `TypedDict` of `typing_extensions`, so make one of each."""
    if typing.is_typeddict(annotation):
        if annotation not in twins:
            twin = twins[annotation] = typing_extensions.TypedDict(annotation.__name__, {})  # type: ignore[operator]
            hints = typing.get_type_hints(annotation, include_extras=True)
            twin.__annotations__ = {name: _backported(hint, twins) for name, hint in hints.items()}
            twin.__required_keys__ = annotation.__required_keys__
            twin.__optional_keys__ = annotation.__optional_keys__
        return twins[annotation]
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    replaced = tuple(_backported(argument, twins) for argument in arguments)
    if all(new is old for new, old in zip(replaced, arguments, strict=True)):
        return annotation
    generic = typing.Union if origin is types.UnionType else origin
    return generic[replaced if len(replaced) > 1 else replaced[0]]
