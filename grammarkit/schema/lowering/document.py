"""Walks the terms of one schema, lowering each once.

An expression is built from its parts, so a recursive schema needs a *rule*: a name that can be used before it
is defined. Only what does recur gets one, since the pool cannot simplify through a rule. In

    {"type": "array", "items": {"$ref": "#"}}

the root is marked `_OPEN` while its items are lowered. They find the mark and put a new rule in its place,
which is defined as the root's text when that is done. A part is reached only after a bracket, so no rule
recurs on the left. What nests too deep for Python's stack becomes a rule too, which `finish` defines.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from grammarkit.core import EMPTY, Expr, PlainSchema, PlainStyle, Pool
from grammarkit.errors import GrammarError, LimitError, UnsupportedError
from grammarkit.expressions.built import Built, Names
from grammarkit.expressions.cache import cached_part
from grammarkit.expressions.meter import ALGEBRA, metered, spend, spend_steps
from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.options import KeyOrder, SchemaOptions, Whitespace
from grammarkit.report import Report, brief, raise_all
from grammarkit.schema.algebra.normal_form import Normaliser
from grammarkit.schema.dialects import DEFAULT_DIALECT, LOOSE_HINT, find_dialect
from grammarkit.schema.lowering.arrays import lower_array
from grammarkit.schema.lowering.indentation import Level
from grammarkit.schema.lowering.interface import Lowering
from grammarkit.schema.lowering.numbers import cost_of_range, listed_numbers, ranged_numbers
from grammarkit.schema.lowering.objects import lower_object
from grammarkit.schema.lowering.plain import DEEPEST, allows_short_path, keep_leaf, leaves_within, plain_style
from grammarkit.schema.lowering.punctuation import Punctuation
from grammarkit.schema.reading.lint import warn_of_idle_keywords
from grammarkit.schema.reading.loose import loose_hint
from grammarkit.schema.reading.references import SIMPLE_TYPES, References, Retrieve, typed_term
from grammarkit.schema.strings.formats import warn_of_format
from grammarkit.schema.strings.languages import Languages
from grammarkit.schema.strings.spelling import JSON_ALPHABET, Alphabet, quoted
from grammarkit.schema.values.shapes import (
    TRUE,
    Arrays,
    Literals,
    Numbers,
    Objects,
    Pattern,
    Shape,
    Strings,
    Term,
)
from grammarkit.schema.values.terms import Subschema

_OPEN: Expr = -1


class _Prelude(NamedTuple):
    """What a grammar starts from: a pool that already holds the punctuation and the plain types."""

    pool: Pool
    punctuation: Punctuation
    values: dict[Term, Expr]
    tails: dict[Term, Expr]
    shapes: dict[Shape, Expr]
    names: Names = ()
    style: PlainStyle | None = None


@lru_cache(maxsize=32)
def _prelude(whitespace: Whitespace | int, key_order: KeyOrder) -> _Prelude:
    pool = Pool(DEFAULT_LIMITS)
    bare = _Prelude(pool, Punctuation(pool, whitespace), {}, {}, {})
    lowering = Document(True, DEFAULT_LIMITS, SchemaOptions(whitespace, key_order), None, bare)
    nullable = (typed_term([name, "null"]) for name in SIMPLE_TYPES)
    with metered(DEFAULT_LIMITS):
        for term in (TRUE, *SIMPLE_TYPES.values(), *filter(None, nullable)):
            lowering.tail(term)
    return lowering.as_prelude()


def plain_grammar(schema: object, limits: Limits, options: SchemaOptions) -> Built | None:
    """The grammar of a schema that is plain throughout, and has nothing to report."""
    if type(schema) is not dict or options.indent is not None or not allows_short_path(options):
        return None
    dialect = find_dialect(schema["$schema"]) if "$schema" in schema else DEFAULT_DIALECT
    pool, punctuation, _, _, _, common_names, style = _prelude(options.whitespace, options.key_order)
    if dialect is None or style is None:
        return None
    pool, margin = pool.copy(limits), punctuation.margin
    plain = PlainSchema(style, pool, leaves_within(limits), limits.nesting)
    root = plain.whole_value(schema, dialect)
    if root is None or pool.is_empty(root):
        return None
    return Built(
        pool, root if margin == EMPTY else pool.concat((margin, root, margin)), (), plain.names, common_names
    )


class Document:
    """One schema on its way to a grammar: the `Lowering` that the code for each type is given.

    A subclass that gives up the short path sees each term in `lower_term`, and each array or object in
    `lower_container`, at once or after `postpone`. `for_set` copies it, so what it adds must be shareable.
    """

    has_short_path = True

    def __init__(
        self,
        schema: object,
        limits: Limits,
        options: SchemaOptions,
        retrieve: Retrieve | None,
        prelude: _Prelude | None = None,
        start: str = "",
    ) -> None:
        prelude = prelude or _prelude(options.whitespace, options.key_order)
        self.pool = prelude.pool.copy(limits)
        self.punctuation = prelude.punctuation
        self.ordered = options.key_order == "schema"
        self.all_keys = options.all_keys
        self.in_set = False
        self.report = Report(relax=options.unsupported == "warn")
        self.references = References(
            schema, options.resources, retrieve, limits, self.report, options.dialect == "loose"
        )
        self.root = self.references.root(start)
        self._start = start
        self.tails = prelude.tails.copy()
        self.limits = limits
        self._indent, self._quotes = options.indent, options.quotes
        self._closing = options.extra_keys is False
        self._values = prelude.values.copy()
        # While a shape is being lowered it maps to `_OPEN`, or to a rule once it has met itself.
        self._shapes = prelude.shapes.copy()
        self._normaliser: Normaliser | None = None
        self._languages: dict[Alphabet, Languages] = {}
        self._plain = None
        if self.has_short_path and prelude.style is not None and allows_short_path(options):
            self._plain = PlainSchema(prelude.style, self.pool, leaves_within(limits), limits.nesting)
        self._names: list[tuple[Expr, str]] = self._plain.names if self._plain else []
        self._common_names = prelude.names
        self._depth = 0
        self._postponed: list[tuple[Arrays | Objects, Term, Expr]] = []
        self._for_set: Document | None = None

    @property
    def normaliser(self) -> Normaliser:
        """Made when it is first needed, which for a plain schema is never."""
        if self._normaliser is None:
            self._normaliser = Normaliser(self.references, self.limits, self.report, self._closing)
            self._normaliser.algebra.patterns.quotes = self._quotes
        return self._normaliser

    def languages(self, alphabet: Alphabet = JSON_ALPHABET) -> Languages:
        if alphabet not in self._languages:
            self._languages[alphabet] = Languages(self.normaliser.algebra.patterns, self.pool, alphabet)
        return self._languages[alphabet]

    def as_prelude(self) -> _Prelude:
        types = [(self._values[term], name.upper()) for name, term in {**SIMPLE_TYPES, "any": TRUE}.items()]
        names = (*self.punctuation.names, *types)
        style = plain_style(self.pool, self.punctuation, self._values, self.ordered)
        self.pool.make_common()
        return _Prelude(self.pool, self.punctuation, self._values, self.tails, self._shapes, names, style)

    def outermost(self) -> Lowering:
        """The lowering for values that stand in no brackets."""
        return self if self._indent is None else Level(self, self._indent)

    def for_set(self) -> Document:
        """A twin that shares all but what has been lowered."""
        if self.in_set:
            return self
        if self._for_set is None:
            own: dict[str, object] = {
                "tails": {},
                "_values": {},
                "_shapes": {},
                "_postponed": [],
                "_plain": None,
            }
            twin = copy(self)
            vars(twin).update(own, in_set=True, _normaliser=self.normaliser)
            self._for_set = twin
        self._for_set._depth = self._depth  # noqa: SLF001
        return self._for_set

    def reaches_back(self, expr: Expr) -> bool:
        self.define_postponed()
        try:
            self.pool.is_empty(expr)
        except ValueError:  # A rule has no body yet.
            return True
        return False

    def build(self) -> Built:
        """The grammar of the root's values."""
        root, margin = self.outermost().value(self.root), self.punctuation.margin
        return self.finish(root if margin == EMPTY else self.pool.concat((margin, root, margin)))

    def finish(self, expr: Expr) -> Built:
        """The grammar of an expression that was made from this schema's terms."""
        self.define_postponed()
        self.report.raise_errors()
        if self.pool.is_empty(expr):
            raise_all([self.why_empty(self.root)], self.report.warnings)
        for term in self.references.referenced:  # In a union, only a definition's shape is lowered.
            part = self._shapes.get(term.shapes[0]) if term.shapes and len(term.shapes) == 1 else None
            if part and term not in self._values and (name := term.own_name()):
                self._names.append((part, name))
        return Built(self.pool, expr, self.report.warnings, self._names, self._common_names)

    def value(self, term: Term) -> Expr:
        expr = self._values.get(term)
        if expr is None:
            if type(term) is Subschema and self._plain and self._depth < DEEPEST:
                try:
                    expr = self._plain.value(term, self, self._depth)
                except LimitError as error:
                    error.location = error.location or _pointer(term)
                    raise
            else:
                expr = self.lower_term(term)
            self._values[term] = expr
            if type(term) is Subschema and (name := term.own_name()) is not None:
                self._names.append((expr, name))
        return expr

    def tail(self, term: Term) -> Expr:
        expr = self.tails[term] = self.pool.concat((self.punctuation.colon, self.value(term)))
        return expr

    def shape(self, shape: Shape, term: Term = TRUE) -> Expr:
        expr = self._shapes.get(shape)
        if expr is None:
            if isinstance(shape, Strings):
                expr = self._string(shape)
            elif isinstance(shape, Numbers):
                return self._number(shape, term)
            elif isinstance(shape, Literals):
                expr = self.pool.words([value.encode() for value in shape.values])
            else:
                expr = self._nested(shape, term)
            self._shapes[shape] = expr
        elif expr == _OPEN:
            expr = self._shapes[shape] = self.pool.rule()
        return expr

    # The next four are what `PlainSchema` asks for. Its `depth` counts on from the one that it was given.

    def any_value(self, term: Term, depth: int) -> Expr:
        return self._inside(depth, self.value, term)

    def combined_value(self, term: Term, depth: int) -> Expr:
        return self._inside(depth, self.lower_term, term)

    def new_leaf(self, source: Subschema, key: bytes) -> Expr:
        expr = self.lower_term(source)
        if self.report.is_exact and not self.normaliser.algebra.patterns.has_warned:
            keep_leaf(self.limits, key, self.pool, expr)
        return expr

    def lint(self, source: Subschema) -> None:
        keywords = source.keywords  # which warns of unknown words
        if "type" in keywords:
            warn_of_idle_keywords(source, self.report)
        if "format" in keywords:
            warn_of_format(source, keywords["format"], self.report, False, loose_hint(source, "format"))

    def _inside(self, depth: int, lower: Callable[[Term], Expr], term: Term) -> Expr:
        outer, self._depth = self._depth, depth + 1
        expr = lower(term)
        self._depth = outer
        return expr

    def lower_term(self, term: Term) -> Expr:
        try:
            shapes = self.normaliser.normal_form(term)
            if len(shapes) == 1:
                return self.shape(shapes[0], term)
            return self.pool.alt([self.shape(shape, term) for shape in shapes])
        except UnicodeEncodeError as error:
            message = f"{brief(error.object)} holds a lone surrogate, which UTF-8 cannot write"
            raise UnsupportedError(message, _pointer(term)) from None
        except LimitError as error:
            error.location = error.location or _pointer(term)
            raise

    def postpone(self, shape: Arrays | Objects, term: Term) -> Expr:
        rule = self.pool.rule()
        self._postponed.append((shape, term, rule))
        return rule

    def define_postponed(self) -> None:
        while self._postponed:
            shape, term, rule = self._postponed.pop()
            self.pool.define(rule, self.lower_container(shape, term))
        if self._for_set is not None:
            self.for_set().define_postponed()

    def has_no_value(self, term: Term) -> bool:
        expr = self.value(term)
        self.define_postponed()
        return self.pool.is_empty(expr)

    def _nested(self, shape: Arrays | Objects, term: Term) -> Expr:
        if self._depth >= DEEPEST:
            return self.postpone(shape, term)
        self._shapes[shape] = _OPEN
        self._depth += 1
        body = self.lower_container(shape, term)
        self._depth -= 1
        if (rule := self._shapes[shape]) == _OPEN:
            return body
        self.pool.define(rule, body)
        return rule

    def lower_container(self, shape: Arrays | Objects, term: Term) -> Expr:
        return lower_array(self, shape) if isinstance(shape, Arrays) else lower_object(self, shape, term)

    def _string(self, shape: Strings) -> Expr:
        pool = self.pool
        if shape.values is not None:
            return pool.words([quoted(value) for value in shape.values])
        if shape.matched or shape.unmatched or shape.excluded or self.in_set:
            return pool.lexeme(self.punctuation.in_quotes(pool, self.languages().inside(shape)))
        return self.punctuation.free_string(pool, shape.low, shape.high)

    def _number(self, shape: Numbers, term: Term) -> Expr:
        """A shape that has to be relaxed is not kept, so that each place that has it is reported."""
        try:
            expr = self._shapes[shape] = self._exact_number(shape)
        except UnsupportedError as error:
            if not (shape.step or shape.not_steps):
                raise UnsupportedError(error.message, _pointer(term)) from None
            self.report.unsupported(error.message, _pointer(term) or "#")
            looser = shape._replace(not_steps=frozenset()) if shape.not_steps else shape._replace(step=None)
            return self.shape(looser, term)
        return expr

    def _exact_number(self, shape: Numbers) -> Expr:
        if shape.values is not None:
            return listed_numbers(self.pool, shape.values, shape.integer)
        spend(cost_of_range(shape), ALGEBRA)
        key = (shape, self.limits, self.in_set)
        built = cached_part(key, lambda: ranged_numbers(*key))
        spend_steps(built.pool.explored, ALGEBRA)
        return self.pool.lexeme(self.pool.include(built.pool, built.root))

    def why_empty(self, root: Term) -> GrammarError:
        """Follows required properties down to the first that can have no value."""
        term, where = root, _pointer(root) or unquote(self._start) or "#"
        message = "no JSON value satisfies this schema"
        hint = LOOSE_HINT if any(LOOSE_HINT in warning for warning in self.report.warnings) else None
        seen: set[Term] = set()
        while len(shapes := self.normaliser.normal_form(term)) == 1 and isinstance(
            shape := shapes[0], Objects
        ):
            seen.add(term)
            values = ((name, self.normaliser.algebra.value_of(shape, name)) for name in shape.required)
            empty = (pair for pair in values if self.has_no_value(pair[1]))
            if (cause := next(empty, None)) is None:
                break
            where = _pointer(term) or where
            name, term = cause
            message = f"no JSON value satisfies this schema: the required property {brief(name)} "
            if term in seen:
                return GrammarError(message + "nests without end", where, hint)
            message += "can have no value"
        for source in (atom for atom in term.atoms if isinstance(atom, Subschema)):
            text = source.keywords.get("pattern")
            if isinstance(text, str) and self.normaliser.algebra.patterns.is_spoilt_by_slashes(Pattern(text)):
                message += f": the `pattern` {brief(text)} matches no text"
                hint = "leave out the slashes, and write flags as `(?i)`"
                return GrammarError(message, source.pointer("pattern"), hint)
        return GrammarError(message, (_pointer(term) if term is not root else None) or where, hint)


def _pointer(term: Term) -> str | None:
    return next((atom.pointer() for atom in term.atoms if isinstance(atom, Subschema)), None)
