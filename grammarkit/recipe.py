"""How a grammar was made: the front end, with its source and options.

A grammar pickles as its recipe and is built again when it is loaded. No compiled structure is ever stored,
so a pickle outlives the release that made it, for as long as `FRONT_ENDS` keeps its names and arguments.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import metered
from grammarkit.limits import DEFAULT_LIMITS, Limits

FORMAT_VERSION = 1

# Each is called as `function(*arguments, limits, **options)`, and imported when it is first needed.
FRONT_ENDS = {
    "json_schema": ("grammarkit.schema", "build_schema"),
    "regex": ("grammarkit.syntax.regex", "build_regex"),
    "ebnf": ("grammarkit.syntax.ebnf", "build_ebnf"),
    "lark": ("grammarkit.syntax.lark", "build_lark"),
    "choices": ("grammarkit.syntax.choices", "build_choices"),
    "structural_tag": ("grammarkit.tags", "build_structural_tag"),
    "tools": ("grammarkit.tags", "build_tools"),
}


@cache
def _front_end(kind: str) -> Callable[..., Built]:
    module, name = FRONT_ENDS[kind]
    function: Callable[..., Built] = getattr(import_module(module), name)
    return function


class Recipe(NamedTuple):
    """Immutable: nothing that the caller later does to the source reaches it."""

    kind: str
    snapshot: bytes | str
    """The arguments and options, pickled (the fastest deep copy there is), or why they cannot be."""
    limits: Limits
    python_type: Any = None
    """The source, if it is a Python type. It pickles as its schema, so the loader does not need the class."""
    reasoning_ends: tuple[str, ...] = ()
    """The marker of each `after_reasoning` that followed."""

    def as_state(self) -> dict[str, Any]:
        """The recipe as plain data. Limits left at their defaults follow the release that loads it."""
        if isinstance(self.snapshot, str):
            raise pickle.PicklingError(f"the source of this grammar cannot be pickled: {self.snapshot}")
        arguments, options = pickle.loads(self.snapshot)
        if self.python_type is not None:
            from grammarkit.schema import as_schema

            arguments = (as_schema(self.python_type, self.limits, options["extra_keys"]),)
        defaults = asdict(DEFAULT_LIMITS)
        return {
            "version": FORMAT_VERSION,
            "kind": self.kind,
            "arguments": arguments,
            "options": options,
            "limits": {name: value for name, value in asdict(self.limits).items() if value != defaults[name]},
            "reasoning_ends": self.reasoning_ends,
        }


def check_limits(limits: object) -> Limits:
    if not isinstance(limits, Limits):
        raise TypeError(f"limits must be a grammarkit.Limits, not {type(limits).__name__}")
    return limits


def build(
    kind: str, arguments: tuple[Any, ...], options: dict[str, Any], limits: Limits
) -> tuple[Built, Recipe]:
    """Run a front end, and record how."""
    with metered(check_limits(limits)):
        built = _front_end(kind)(*arguments, limits, **options)
    if kind == "json_schema" and not isinstance(arguments[0], dict):
        from grammarkit.schema.sources import is_python_type

        if is_python_type(arguments[0]):
            return built, Recipe(kind, _snapshot((), options), limits, arguments[0])
    return built, Recipe(kind, _snapshot(arguments, options), limits)


def _snapshot(arguments: tuple[Any, ...], options: dict[str, Any]) -> bytes | str:
    try:
        return pickle.dumps((arguments, options))
    except (pickle.PicklingError, AttributeError, TypeError, RecursionError) as error:
        return str(error)


def add_reasoning(built: Built, recipe: Recipe, end: str) -> tuple[Built, Recipe]:
    from grammarkit.tags import build_after_reasoning

    with metered(recipe.limits):
        built = build_after_reasoning(built, end, recipe.limits)
    return built, recipe._replace(reasoning_ends=(*recipe.reasoning_ends, end))


def rebuild(state: Mapping[str, Any]) -> tuple[Built, Recipe]:
    """Follow a recipe that `Recipe.as_state` wrote, in this or an earlier release, up to its reasoning."""
    if state["version"] > FORMAT_VERSION or state["kind"] not in FRONT_ENDS:
        raise pickle.UnpicklingError("this grammar was pickled by a newer release of grammarkit")
    known = asdict(DEFAULT_LIMITS)
    limits = Limits(**{name: value for name, value in state["limits"].items() if name in known})
    return build(state["kind"], state["arguments"], state["options"], limits)
