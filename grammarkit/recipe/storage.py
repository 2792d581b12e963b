"""A recipe as plain data, which is what a grammar's pickle holds.

No compiled structure is stored, and none of our classes: loading follows the recipe again. So a pickle
outlives the release that wrote it. Format 2 lists the recipes of the tree, each after its parts:

    {"version": 2, "recipes": [
        {"kind": "regex", "step": {"pattern": "a+"}, "parts": [], "limits": {"nodes": 500}},
        {"kind": "after_reasoning", "step": {"end": "</think>"}, "parts": [0], "limits": {"nodes": 500}}]}

The list is flat because `pickle` recurses, and a tree may be deeper than Python's stack. Limits that were
left at their defaults are not stored, and so follow the release that loads them.
"""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.options import SchemaOptions
from grammarkit.parts.tree import bottom_up
from grammarkit.recipe.steps import step_from
from grammarkit.recipe.tree import Recipe

_VERSION = 2
_DEFAULTS = asdict(DEFAULT_LIMITS)
_TOO_NEW = "this grammar was pickled by a newer release of grammarkit"

# Format 1 held one front end's arguments by position.
_ARGUMENTS_OF_FORMAT_1 = {
    "json_schema": ["source"],
    "regex": ["pattern"],
    "ebnf": ["text", "start"],
    "lark": ["text", "start"],
    "choices": ["strings"],
    "structural_tag": ["tag"],
    "tools": ["tools"],
}


def store(root: Recipe) -> dict[str, Any]:
    """A recipe that is a part of several others is stored once."""
    indexes = {recipe: index for index, recipe in enumerate(bottom_up(root, lambda one: one.parts))}
    return {"version": _VERSION, "recipes": [_entry(recipe, indexes) for recipe in indexes]}


def _entry(recipe: Recipe, indexes: Mapping[Recipe, int]) -> dict[str, Any]:
    if recipe.why_unstorable is not None:
        raise pickle.PicklingError(f"the source of this grammar cannot be pickled: {recipe.why_unstorable}")
    limits = {name: value for name, value in asdict(recipe.limits).items() if value != _DEFAULTS[name]}
    return {
        "kind": recipe.kind,
        "step": recipe.stored_step().as_data(),
        "parts": [indexes[part] for part in recipe.parts],
        "limits": limits,
    }


def load(state: Mapping[str, Any]) -> Recipe:
    """Follow what `store` wrote, in this or an earlier release."""
    if state["version"] > _VERSION:
        raise pickle.UnpicklingError(_TOO_NEW)
    recipes: list[Recipe] = []
    for entry in _from_format_1(state) if state["version"] == 1 else state["recipes"]:
        try:
            step = step_from(entry["kind"], entry["step"])
        except (KeyError, TypeError):
            raise pickle.UnpicklingError(_TOO_NEW) from None
        limits = Limits(**{name: value for name, value in entry["limits"].items() if name in _DEFAULTS})
        recipes.append(Recipe(step, limits, [recipes[index] for index in entry["parts"]]))
    return recipes[-1]


def _from_format_1(state: Mapping[str, Any]) -> list[dict[str, Any]]:
    """It was one front end with all its keywords in one dict, and the marker of each `after_reasoning`."""
    kind, limits = state["kind"], state["limits"]
    fields = dict(zip(_ARGUMENTS_OF_FORMAT_1[kind], state["arguments"], strict=True)) | state["options"]
    if "retrieve" in fields:  # the `__getitem__` of a dict with the neighbouring files
        fields["documents"] = fields.pop("retrieve").__self__
    if kind in ("json_schema", "structural_tag", "tools"):
        fields["options"] = {name: fields.pop(name) for name in SchemaOptions._fields if name in fields}
    entries = [{"kind": kind, "step": fields, "parts": [], "limits": limits}]
    for index, end in enumerate(state["reasoning_ends"]):
        entries.append({"kind": "after_reasoning", "step": {"end": end}, "parts": [index], "limits": limits})
    return entries
