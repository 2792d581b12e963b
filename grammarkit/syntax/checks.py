"""The faults and warnings that EBNF and Lark grammars have in common."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice
from typing import Any, TypeVar

from grammarkit.core import Expr, Pool
from grammarkit.errors import GrammarError, GrammarWarning, LimitError
from grammarkit.expressions.built import Built
from grammarkit.report import MOST_ERRORS, place_of, raise_all, suggestion
from grammarkit.syntax.rules.analysis import components, finishing_nodes
from grammarkit.syntax.rules.nodes import references
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Reference, Rule

# Comparing names is slow, so a huge grammar has only some of them compared.
_MOST_COMPARISONS = 20_000

T = TypeVar("T")


class Faults(list[GrammarError]):
    """The errors of one source, collected so that reading can go on."""

    @property
    def is_full(self) -> bool:
        return len(self) >= MOST_ERRORS

    def attempt(self, read: Callable[..., T], *arguments: Any) -> T | None:
        """Records a fault and returns `None`. A limit stops the reading."""
        try:
            return read(*arguments)
        except LimitError:
            raise
        except GrammarError as error:
            if not self.is_full:
                self += error.errors
            return None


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
    hints = {name: advise(name) or suggestion(name, compared) for name in names}
    kinds = {name: "terminal" if has_terminals and name.isupper() else "rule" for name in names}
    return [
        source.error(f"the {kinds[use.name]} {quoted(use.name)} is not defined", use.offset, hints[use.name])
        for use in missing
    ]


def missing_start(source: Source, start: str, defined: Collection[str]) -> list[GrammarError]:
    if start in defined:
        return []
    hint = suggestion(start, islice(defined, _MOST_COMPARISONS)) or "define it, or name another with `start`"
    return [source.error(f"the start rule {quoted(start)} is not defined", 0, hint)]


def needed(rules: Mapping[str, Rule], roots: Iterable[str]) -> set[str]:
    """The names that the roots lead to, whether or not they are defined."""
    groups = components(roots, lambda name: references(rules[name].body) if name in rules else [])
    return {name for group in groups for name in group}


def check_rules(source: Source, rules: dict[str, Rule], start: str) -> list[GrammarWarning]:
    """Warn of rules that are unused or can never finish. If the start cannot finish, that is an error."""
    finishing = finishing_nodes({name: rule.body for name, rule in rules.items()})
    used = needed(rules, [start])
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


def finish(
    source: Source,
    pool: Pool,
    root: Expr,
    exprs: Mapping[str, Expr],
    rules: Mapping[str, Rule],
    start: str,
    warnings: list[GrammarWarning],
) -> Built:
    """`exprs` has what became of each rule."""
    if pool.is_empty(root):
        raise source.error("the grammar matches no text", rules[start].offset)
    names = [(exprs[name], name) for name in (start, *rules) if name in exprs]
    return Built(pool, root, tuple(sorted(warnings, key=place_of)), names)
