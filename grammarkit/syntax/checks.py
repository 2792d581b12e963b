"""The faults and warnings that EBNF and Lark grammars have in common."""

from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from itertools import islice

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarError, GrammarWarning, Position, first_of
from grammarkit.expressions.built import Built
from grammarkit.syntax.rules.analysis import components, finishing_nodes
from grammarkit.syntax.rules.nodes import references
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Reference, Rule

MOST_ERRORS = 100
# Comparing names is slow, so a huge grammar has only some of them compared.
_MOST_COMPARISONS = 20_000
_LONGEST_COMPARED = 60


def _place(fault: GrammarError | GrammarWarning) -> tuple[float, int]:
    return fault.location if isinstance(fault.location, Position) else (float("inf"), 0)


def raise_all(errors: Iterable[GrammarError]) -> None:
    """Raise the faults, if there are any, in the order of the source."""
    found = sorted(errors, key=_place)
    if found:
        raise first_of(found[:MOST_ERRORS])


def did_you_mean(name: str, known: Iterable[str]) -> str | None:
    if len(name) > _LONGEST_COMPARED:
        return None
    candidates = {other.lower(): other for other in known if len(other) <= _LONGEST_COMPARED}
    close = get_close_matches(name.lower(), candidates, n=1)
    return f"did you mean `{candidates[close[0]]}`?" if close else None


def undefined(
    source: Source,
    uses: Iterable[Reference],
    defined: Collection[str],
    *,
    has_terminals: bool = False,
    advise: Callable[[str], str | None] = lambda name: None,
) -> list[GrammarError]:
    """An error for each use of a name that is not defined. `advise` may know a better hint."""
    missing = list(islice((use for use in uses if use.name not in defined), MOST_ERRORS))
    names = dict.fromkeys(use.name for use in missing)
    compared = list(islice(defined, _MOST_COMPARISONS // max(len(names), 1)))
    hints = {name: advise(name) or did_you_mean(name, compared) for name in names}
    kinds = {name: "terminal" if has_terminals and name.isupper() else "rule" for name in names}
    return [
        source.error(f"the {kinds[use.name]} {quoted(use.name)} is not defined", use.offset, hints[use.name])
        for use in missing
    ]


def missing_start(source: Source, start: str, defined: Collection[str]) -> list[GrammarError]:
    if not isinstance(start, str):
        raise GrammarError(f"the name of the start rule must be a str, not {type(start).__name__}")
    if start in defined:
        return []
    hint = (
        did_you_mean(start, islice(defined, _MOST_COMPARISONS)) or "define it, or name another with `start`"
    )
    return [source.error(f"the start rule {quoted(start)} is not defined", 0, hint)]


def check_rules(source: Source, rules: dict[str, Rule], start: str) -> list[GrammarWarning]:
    """Warn of rules that are unused or can never finish. If the start cannot finish, that is an error."""
    finishing = finishing_nodes({name: rule.body for name, rule in rules.items()})
    used = {
        name for group in components([start], lambda name: references(rules[name].body)) for name in group
    }
    advice = "give it an alternative that does not lead back to it"
    if rules[start].body not in finishing:
        raise_all(
            source.error(f"the rule {quoted(name)} can never finish", rule.offset, advice)
            for name, rule in rules.items()
            if name == start or (name in used and rule.offset is not None and rule.body not in finishing)
        )
    warnings = []
    for name, rule in rules.items():
        if rule.offset is None:
            continue
        if name not in used:
            warnings.append(source.warning(f"the rule {quoted(name)} is never used", rule.offset))
        elif rule.body not in finishing:
            warnings.append(source.warning(f"the rule {quoted(name)} can never finish", rule.offset, advice))
    return warnings


def finish(source: Source, pool: Pool, root: Expr, start: Rule, warnings: list[GrammarWarning]) -> Built:
    if pool.is_empty(root):
        raise source.error("the grammar matches no text", start.offset)
    return Built(pool, root, tuple(sorted(warnings, key=_place)))
