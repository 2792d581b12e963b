"""The bounds on what one grammar may cost."""

from dataclasses import dataclass, fields


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Past any of these, compiling raises `LimitError`, or one matcher fails with it."""

    source_size: int = 10_000_000
    """Characters in the text of a schema, regex or grammar."""
    nesting: int = 500
    """Levels of groups, subschemas or formats inside one another."""
    nodes: int = 2_000_000
    """Expression nodes built for a grammar. Also bounds the work of reading its regexes, rules and tags."""
    algebra_work: int = 200_000
    """Steps spent on combining schemas (`allOf`, `oneOf`, `not`, `if` and the like)."""
    states: int = 50_000
    """States of an automaton that has to be explored at compile time."""
    threads: int = 100_000
    """Readings of the output that one matcher keeps alive at once."""
    depth: int = 10_000
    """Expressions and rules that the matcher may enter to read one token."""
    step_work: int = 20_000_000
    """Steps spent on one mask or one token, and on all of a grammar's explorations together."""
    arena_bytes: int = 256 * 2**20
    """Memory for the states that a compiled grammar derives. Matchers start afresh at an eighth of it, so
    one fails only if a single step needs it all."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int) or isinstance(value, bool) or not 0 < value < 2**63:
                raise ValueError(f"Limits.{field.name} must be a positive integer below 2**63, not {value!r}")


DEFAULT_LIMITS = Limits()


def check_limits(limits: object) -> Limits:
    if not isinstance(limits, Limits):
        raise TypeError(f"limits must be a grammarkit.Limits, not {type(limits).__name__}")
    return limits
