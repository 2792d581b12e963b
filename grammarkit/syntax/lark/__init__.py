"""Lark grammars, as lark's Earley parser reads them with `lexer="dynamic_complete"`, or as `lalr/` does."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from grammarkit.core import Expr, Pool
from grammarkit.errors import LimitError
from grammarkit.expressions.built import Built
from grammarkit.expressions.meter import paying_for
from grammarkit.limits import Limits
from grammarkit.report import suggestion
from grammarkit.syntax.checks import check_rules, finish
from grammarkit.syntax.lark.contexts import IN_FIRST_CONTEXT, ROOT, with_contexts
from grammarkit.syntax.lark.lalr.machine import Beside, build_parser
from grammarkit.syntax.lark.lalr.table import build_table
from grammarkit.syntax.lark.loader import Imports, load
from grammarkit.syntax.lark.options import DEFAULT_LEXER, Given, Indentation
from grammarkit.syntax.lark.outline import Outline
from grammarkit.syntax.lark.reader import read_rules
from grammarkit.syntax.lark.terminals import Terminals
from grammarkit.syntax.rules.lowering import build_rules, reached
from grammarkit.syntax.rules.nodes import walk
from grammarkit.syntax.source import Source, quoted
from grammarkit.syntax.tree import Pattern, RuleSet, Text

__all__ = ["NO_TEXT", "Imports", "Indentation", "build_lark", "read_lark"]

NO_TEXT = "lark's LALR parser accepts no text"
_USE_LALR = 'if an LALR parser reads the output, pass lexer="contextual"'


def read_lark(text: str, start: str, limits: Limits, folder: Path | None = None) -> RuleSet:
    """The rules and the terminals that they use. `%import .name` needs the `folder` of the grammar."""
    outline = Outline(Source(text, limits))
    grammar = load(outline, Imports(folder, {}) if folder else None, {})
    return read_rules(outline, grammar, start, [name for name, _ in grammar.term_defs])


def build_lark(
    text: str,
    start: str,
    limits: Limits,
    imports: Imports | None = None,
    *,
    lexer: str = DEFAULT_LEXER,
    indentation: Indentation | None = None,
    given: Given = MappingProxyType({}),
    beside: Beside = MappingProxyType({}),
) -> Built:
    source = Source(text, limits)
    outline = Outline(source)
    loaded = load(outline, imports, given)
    injected = [*beside, *((indentation.indent, indentation.dedent) if indentation else ())]
    grammar = read_rules(outline, loaded, start, injected, is_lalr=lexer != DEFAULT_LEXER)
    # A terminal may be used by other terminals or by `%ignore`, which the reader alone can see.
    rules = {
        name: rule._replace(offset=None) if name.isupper() else rule for name, rule in grammar.rules.items()
    }
    warnings = [*grammar.warnings, *check_rules(source, rules, start)]
    for name in sorted(given.keys() - grammar.rules.keys() - outline.mentions.keys()):
        message = f"the given terminal {quoted(name)} is never used"
        warnings.append(source.warning(message, None, suggestion(name, grammar.rules)))
    pool = Pool(limits)
    if lexer == DEFAULT_LEXER:
        try:
            with paying_for(pool):
                root, named = _as_earley(pool, source, grammar, start)
        except LimitError as error:
            error.hint = "; or, ".join(filter(None, [error.hint, _USE_LALR]))
            raise
    else:
        with paying_for(pool):
            table = build_table(outline, loaded, rules, start, [indentation.newline] if indentation else [])
            root, more = build_parser(
                pool, outline, table, contextual=lexer == "contextual", indentation=indentation, beside=beside
            )
            named = {start: root}
            warnings += more
    if lexer != DEFAULT_LEXER and pool.is_empty(root):
        hint = (
            "one terminal may swallow the next, with no ignored text to part them; or a conflict hides a rule"
        )
        raise source.error(f"{NO_TEXT} with the {lexer} lexer", rules[start].offset, hint)
    return finish(source, pool, root, named, rules, start, warnings)


def _as_earley(pool: Pool, source: Source, grammar: RuleSet, start: str) -> tuple[Expr, Mapping[str, Expr]]:
    bodies = reached({name: rule.body for name, rule in grammar.rules.items()}, [start])
    leaves = [node for node in walk(bodies.values()) if isinstance(node, Text | Pattern)]
    terminals = Terminals(pool, source, leaves, grammar.ignored)
    exprs = build_rules(pool, with_contexts(source, bodies, start, leaves, terminals), [ROOT])
    return exprs[ROOT], {name.removesuffix(IN_FIRST_CONTEXT): expr for name, expr in exprs.items()}
