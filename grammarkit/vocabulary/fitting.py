"""Fits a grammar to a vocabulary: what it cannot spell goes, and tokens asked for by name get their ids."""

from collections import deque
from collections.abc import Iterable, Sequence

from grammarkit.core import Cursor, Expr, Pool, Program
from grammarkit.errors import GrammarWarning, UnsupportedError
from grammarkit.expressions.built import Built
from grammarkit.expressions.token_labels import resolve_labels
from grammarkit.limits import Limits
from grammarkit.vocabulary.alphabet import missing_characters
from grammarkit.vocabulary.leading_space import with_leading_space
from grammarkit.vocabulary.vocabulary import Vocabulary

_PRINTABLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_MOST_CHARACTERS_NAMED = 12
_MOST_EXPRESSIONS_SEARCHED = 5_000


def fit(built: Built, vocabulary: Vocabulary, limits: Limits, stop_ids: Sequence[int]) -> Program:
    """The program that matches this grammar with this vocabulary. Usually that takes no change at all."""
    pool, root = built.pool, built.root
    labels = pool.token_labels()
    if labels or vocabulary._alphabet is not None:
        pool = Pool(limits)
        root = pool.include_narrowed(
            built.pool, root, vocabulary._alphabet, _resolve(labels, vocabulary, limits), stop_ids
        )
        if pool.is_empty(root):
            raise _nothing_left(built, vocabulary, limits)
    if not vocabulary.strip_leading_space:
        return Program(pool, root, limits, vocabulary._index)
    pool = pool.copy(limits)
    root = with_leading_space(pool, root, vocabulary._table.strips_repeatedly)
    if pool.is_empty(root):
        raise UnsupportedError(
            "every output of the grammar starts with a space, and this tokenizer drops all leading spaces",
            hint="if the output is decoded together with the prompt, pass strip_leading_space=False",
        )
    return Program(pool, root, limits, vocabulary._index, vocabulary._table.irregular_openers)


def narrowing_warnings(built: Built, vocabulary: Vocabulary, limits: Limits) -> list[GrammarWarning]:
    """A warning if `fit` takes printable ASCII from the grammar."""
    if vocabulary._alphabet is None:
        return []
    missing = missing_characters(_PRINTABLE_ASCII, vocabulary._alphabet)
    if not missing:
        return []
    used = _bytes_used(built.pool.copy(limits), built.root)
    lost = [character for character in missing if ord(character) in used]
    if not lost:
        return []
    return [GrammarWarning(f"the vocabulary has no token for {_listed(lost)}, so no output will hold them")]


def _resolve(labels: list[str], vocabulary: Vocabulary, limits: Limits) -> dict[str, list[int]]:
    if not labels:
        return {}
    find, never = vocabulary._find_token, vocabulary._unwritable_ids
    return resolve_labels(
        labels, len(vocabulary), find, never, special=vocabulary.special_tokens, limits=limits
    )


def _nothing_left(built: Built, vocabulary: Vocabulary, limits: Limits) -> UnsupportedError:
    shortest = Cursor(Program(built.pool, built.root, limits)).completion().decode(errors="ignore")
    alphabet = vocabulary._alphabet
    missing = [] if alphabet is None else missing_characters(shortest, alphabet)
    if not missing:
        return UnsupportedError(
            "this vocabulary can write no output: it lacks the tokens that the grammar names, "
            "or one of them is an end token and comes before the end"
        )
    return UnsupportedError(
        f"this vocabulary can write no output of the grammar: it has no token for {_listed(missing)}",
        hint="use a model whose tokenizer has these characters, or a grammar without them",
    )


def _bytes_used(pool: Pool, root: Expr) -> set[int]:
    """The bytes in the grammar's texts, nearest the start first. A huge grammar is searched only in part."""
    used: set[int] = set()
    seen = {root}
    pending = deque([root])
    while pending and len(seen) < _MOST_EXPRESSIONS_SEARCHED:
        expr = pending.popleft()
        kind, children, _, _ = pool.view(expr)
        if kind == "bytes":
            branches = pool.branches(expr)
            used.update(*(first for first, _ in branches))
            children = [rest for _, rest in branches]
        pending.extend(set(children) - seen)
        seen.update(children)
    return used


def _listed(characters: Iterable[str]) -> str:
    quoted = list(map(repr, characters))
    more = len(quoted) - _MOST_CHARACTERS_NAMED
    return ", ".join(quoted[:_MOST_CHARACTERS_NAMED]) + (f" and {more} more" if more > 0 else "")
