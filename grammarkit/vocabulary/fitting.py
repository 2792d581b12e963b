"""Fits a grammar to a vocabulary: what it cannot spell goes, and tokens asked for by name get their ids."""

from collections import deque
from collections.abc import Iterable, Sequence

from grammarkit.core import Cursor, Expr, Pool, Program
from grammarkit.errors import GrammarWarning, UnsupportedError
from grammarkit.expressions.built import Built
from grammarkit.expressions.token_labels import resolve_labels
from grammarkit.limits import Limits
from grammarkit.vocabulary.alphabet import missing_characters
from grammarkit.vocabulary.inventory import Inventory
from grammarkit.vocabulary.leading_space import with_leading_space

_PRINTABLE_ASCII = "".join(map(chr, range(0x20, 0x7F)))
_MOST_CHARACTERS_NAMED = 12
_MOST_EXPRESSIONS_SEARCHED = 5_000


def fit(built: Built, inventory: Inventory, limits: Limits, stop_ids: Sequence[int]) -> Program:
    """The program that matches this grammar with this vocabulary. Usually that takes no change at all."""
    pool, root = built.pool, built.root
    if is_narrowed(built, inventory):
        labels = pool.token_labels()
        pool = Pool(limits)
        root = pool.include_narrowed(
            built.pool, root, inventory.alphabet, _resolve(labels, inventory, limits), stop_ids
        )
        if pool.is_empty(root):
            raise _nothing_left(built, inventory, limits)
    if not inventory.table.strips_leading_space:
        return Program(pool, root, limits, inventory.index)
    pool = pool.copy(limits)
    root = with_leading_space(pool, root, inventory.table.strips_repeatedly)
    if pool.is_empty(root):
        raise UnsupportedError(
            "every output of the grammar starts with a space, and this tokenizer drops all leading spaces",
            hint="if the output is decoded together with the prompt, pass strip_leading_space=False",
        )
    return Program(pool, root, limits, inventory.index, inventory.table.irregular_openers)


def is_narrowed(built: Built, inventory: Inventory) -> bool:
    """Whether `fit` rebuilds the grammar in a new pool, where its expressions have other numbers."""
    return inventory.alphabet is not None or bool(built.pool.token_labels())


def narrowing_warnings(built: Built, inventory: Inventory, limits: Limits) -> list[GrammarWarning]:
    """A warning if `fit` takes printable ASCII from the grammar."""
    if inventory.alphabet is None:
        return []
    missing = missing_characters(_PRINTABLE_ASCII, inventory.alphabet)
    if not missing:
        return []
    used = _bytes_used(built.pool.copy(limits), built.root)
    lost = [character for character in missing if ord(character) in used]
    if not lost:
        return []
    return [GrammarWarning(f"the vocabulary has no token for {_listed(lost)}, so no output will hold them")]


def _resolve(labels: list[str], inventory: Inventory, limits: Limits) -> dict[str, list[int]]:
    if not labels:
        return {}
    find, never = inventory.find_token, inventory.unwritable_ids
    return resolve_labels(
        labels, inventory.size, find, never, special=inventory.table.special_tokens, limits=limits
    )


def _nothing_left(built: Built, inventory: Inventory, limits: Limits) -> UnsupportedError:
    shortest = Cursor(Program(built.pool, built.root, limits)).completion().decode(errors="ignore")
    alphabet = inventory.alphabet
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
