"""The short path: subschemas that combine nothing are lowered straight from their keywords, by the core.

Most of a real schema is records, lists, string enums, and references to those or unions of their types.
`PlainSchema` is a second reader of their keywords, which is there only for speed. It leaves to the general
path whatever is unusual or malformed in any way, and comes back for the parts of that. Most schemas need no
term, shape or report at all.

A *leaf* is a scalar with a range, a format or a pattern. The general path builds it, once for all schemas.

Both paths allow the same texts. They give the very same expression too, except round a recursive value
("any object" is one), where they may put the rule in different places.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from typing import TypeAlias

from grammarkit.core import Expr, PlainStyle, Pool
from grammarkit.expressions.cache import is_small
from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.options import SchemaOptions
from grammarkit.schema.dialects import ANNOTATIONS
from grammarkit.schema.lowering.punctuation import Punctuation
from grammarkit.schema.reading.lint import is_harmless
from grammarkit.schema.reading.references import SIMPLE_TYPES
from grammarkit.schema.strings.formats import FORMATS
from grammarkit.schema.values.shapes import TRUE, Term

# How many subschemas may be open on the stack. A deeper array or object becomes a rule, defined afterwards.
DEEPEST = 32
_MOST_LEAVES = 1024
_LONGEST_KEY = 2000

Leaves: TypeAlias = dict[bytes, tuple[Pool, Expr]]

_USUAL_LEAVES: Leaves = {}


def allows_short_path(options: SchemaOptions) -> bool:
    return (
        options.extra_keys is not False
        and not options.all_keys
        and options.quotes is None
        and options.dialect == "standard"
    )


def plain_style(
    pool: Pool, punctuation: Punctuation, values: Mapping[Term, Expr], ordered: bool
) -> PlainStyle:
    """`values` holds those of the simple types."""
    types = [values[term] for term in SIMPLE_TYPES.values()]
    formats = {name: known.narrowed_to is None for name, known in FORMATS.items()}
    glossary = ANNOTATIONS, formats, is_harmless
    return PlainStyle(pool, punctuation, values[TRUE], types, ordered, DEEPEST, glossary)


def leaves_within(limits: Limits) -> Leaves:
    """Hashing the limits would show in the time that a usual schema takes."""
    return _USUAL_LEAVES if limits is DEFAULT_LIMITS else _other_leaves(limits)


@lru_cache(maxsize=4)
def _other_leaves(limits: Limits) -> Leaves:
    return {}


def keep_leaf(limits: Limits, key: bytes, pool: Pool, expr: Expr) -> None:
    own, leaves = Pool(limits), leaves_within(limits)
    root = own.include(pool, expr)
    if len(key) <= _LONGEST_KEY and is_small(own, root):
        if len(leaves) >= _MOST_LEAVES:
            leaves.clear()
        leaves[key] = own, root
