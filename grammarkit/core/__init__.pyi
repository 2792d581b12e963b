from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict, type_check_only

from grammarkit.errors import LimitError
from grammarkit.limits import Limits

# A set of byte strings, as an index into the `Pool` that built it. Equal structures have equal indexes.
Expr: TypeAlias = int

NOTHING: Expr  # matches no text; the same in every pool
EMPTY: Expr  # matches the empty text; the same in every pool

VALIDATES: bool  # built with GRAMMARKIT_VALIDATE: the core checks its invariants, and aborts if one fails

# What `Pool.describe` returns, for each kind of node. These types exist only for the type checker.
# Sets of bytes are ascending, and a `high` of `None` is no upper bound.

@type_check_only
class ConstantNode(TypedDict):
    kind: Literal["nothing", "empty"]

@type_check_only
class BytesNode(TypedDict):
    """One byte of `members`."""

    kind: Literal["bytes"]
    members: bytes

@type_check_only
class ConcatNode(TypedDict):
    kind: Literal["concat"]
    left: Expr
    right: Expr

@type_check_only
class AltNode(TypedDict):
    kind: Literal["alt"]
    options: list[Expr]  # ascending, which is the order in which the pool first built them

@type_check_only
class RepeatNode(TypedDict):
    kind: Literal["repeat"]
    item: Expr
    low: int
    high: int | None

@type_check_only
class CallNode(TypedDict):
    kind: Literal["call"]
    body: Expr

@type_check_only
class TokenNode(TypedDict):
    kind: Literal["token"]
    label: str  # `include_narrowed` puts "$" in front for the label's stop ids

@type_check_only
class WrapperNode(TypedDict):
    """The texts of `inside`, which are matched as one lazy DFA, or are single characters."""

    kind: Literal["lexeme", "character"]
    inside: Expr

@type_check_only
class WordsNode(TypedDict):
    """One of `texts`. If they are the rests of declared keys, its tail follows, then any further entries."""

    kind: Literal["words"]
    texts: list[bytes]  # ascending
    tails: list[Expr] | None  # one for each text, if they are keys

@type_check_only
class DfaNode(TypedDict):
    """State number `state` of an explicit DFA, which starts in 0. If `counted`, with so many units to go."""

    kind: Literal["dfa"]
    states: int
    state: int
    counted: bool
    low: int
    high: int | None

@type_check_only
class ExceptNode(TypedDict):
    """The texts of `whole` but for the finitely many of `removed`."""

    kind: Literal["except"]
    whole: Expr
    removed: Expr

@type_check_only
class MultiplesNode(TypedDict):
    """The arguments of `Pool.multiples`. If `begun`, the node is the rest of such a decimal."""

    kind: Literal["multiples"]
    step: int
    low: int
    high: int
    scale: int
    fraction_digits: int
    avoided: list[int]
    begun: bool

@type_check_only
class StretchesNode(TypedDict):
    """A `Pool.stretches` of a source of so many `bytes`. If `begun`, the node is the rest of one."""

    kind: Literal["stretches"]
    bytes: int
    low: int
    high: int | None
    begun: bool

@type_check_only
class MembersNode(TypedDict):
    """One or more further entries of a `Pool.members`."""

    kind: Literal["members"]
    entries: list[tuple[bytes, Expr, bool]]  # (key, tail, required), of those not yet used or passed
    others: list[tuple[Expr, Expr, int]]  # (key, tail, marks); `key` still holds the declared and used keys
    separator: Expr
    ordered: bool
    distinct: bool
    low: int  # the bounds, less the entries that have been counted
    high: int | None
    marks: int  # those that no entry has carried yet
    conditional: bool
    repeats: bool  # some entries may come again
    begun: bool  # an entry has been written; one that changes nothing leads back to the node of the start

@type_check_only
class OpenKeyNode(TypedDict):
    """An undeclared key that is read up to `text`. Then come `rest`, `tail` and any further entries."""

    kind: Literal["open_key"]
    rest: Expr
    text: bytes
    tail: Expr

@type_check_only
class ItemsNode(TypedDict):
    """One or more further items of a `Pool.items`, which is in `stage`."""

    kind: Literal["items"]
    stages: list[tuple[list[tuple[Expr, int]], bool]]
    stage: int
    separator: Expr
    low: int  # the bounds, less the items that have been written
    high: int | None
    begun: bool

@type_check_only
class OpenItemNode(TypedDict):
    """An item that is read up to `text`. Then come `rest`, for a new value, and any further items."""

    kind: Literal["open_item"]
    rest: Expr
    text: bytes

@type_check_only
class ParseNode(TypedDict):
    """The texts that a `Pool.parser` accepts from a stack with `state` on top. It starts in 0."""

    kind: Literal["parse"]
    states: int
    state: int

@type_check_only
class UnknownNode(TypedDict):
    """Made by masks only: texts that start with one of `members`, and depend on the text of an open key."""

    kind: Literal["unknown"]
    members: bytes

Node: TypeAlias = (
    ConstantNode
    | BytesNode
    | ConcatNode
    | AltNode
    | RepeatNode
    | CallNode
    | TokenNode
    | WrapperNode
    | WordsNode
    | DfaNode
    | ExceptNode
    | MultiplesNode
    | StretchesNode
    | MembersNode
    | OpenKeyNode
    | ItemsNode
    | OpenItemNode
    | ParseNode
    | UnknownNode
)

class Pool:
    """Owns expressions and their only constructors, which simplify. Past a limit they raise `LimitError`.

    An expression is *regular* if it holds no rule, token or `members`. A regular expression that matches
    nothing is always `NOTHING`.
    """

    def __init__(self, limits: Limits) -> None: ...
    def copy(self, limits: Limits) -> Pool:
        """A pool in which every expression of this one has the same index. Takes microseconds."""
    def make_common(self) -> None:
        """Once: later copies share all that it holds now, with the states and masks of its lexemes."""
    def include(self, other: Pool, expr: Expr) -> Expr:
        """Rebuild an expression of another pool, with its rules, in this one."""
    def include_with_parts(self, other: Pool, expr: Expr, parts: Sequence[Expr]) -> list[Expr]:
        """`include`, and then what became of each part: `NOTHING` for one that this pool then lacks."""
    def include_narrowed(
        self,
        other: Pool,
        expr: Expr,
        alphabet: Sequence[bytes] | None,
        tokens: Mapping[str, Sequence[int]],
        stop_ids: Sequence[int] = (),
    ) -> Expr:
        """`include`, keeping only texts made of the alphabet, and giving each token label its ids.

        The alphabet holds single bytes, or ASCII and whole UTF-8 characters. `None` keeps every text.
        A stop id ends the output, so it is kept only as the last symbol of a text.
        """

    def literal(self, text: bytes) -> Expr: ...
    def byte_set(self, members: bytes) -> Expr: ...
    def characters(self, ranges: Sequence[tuple[int, int]]) -> Expr:
        """The UTF-8 of one code point from these inclusive ranges, surrogates left out.

        Build all non-ASCII text from this, `literal` and `words`, so that it can be narrowed by character.
        """
    def words(self, texts: Sequence[bytes]) -> Expr:
        """One of the texts. Cheap however many there are."""
    def prefix_tree(self, options: Sequence[tuple[str, Expr]], shortcuts: Mapping[str, Expr]) -> Expr:
        """One of the texts and its tail, as a trie. In a text, a shortcut may stand for its letters."""
    def concat(self, parts: Sequence[Expr]) -> Expr: ...
    def alt(self, options: Sequence[Expr]) -> Expr: ...
    def repeat(self, item: Expr, low: int, high: int | None) -> Expr:
        """Counted, never unrolled. `None` is no upper bound; counts are below 2**63."""
    def lexeme(self, regular: Expr) -> Expr:
        """The same texts, matched as one lazy DFA whose masks are cached per vocabulary, by structure.

        Wrap loops over character classes and whole regexes; leave punctuation and keywords bare. A lexeme
        inside a lexeme is unwrapped.
        """
    def token(self, label: str) -> Expr:
        """One whole token, from the ids that `include_narrowed` later gives this label. Matches no text."""
    def token_labels(self) -> list[str]: ...
    def rule(self) -> Expr:
        """A call of a new rule. Rules may recurse, but not on the left. One that never ends is pruned."""
    def define(self, rule: Expr, body: Expr) -> None: ...
    def dfa(self, expr: Expr) -> Expr:
        """Explore into an explicit DFA, which is regular. Rules in `expr` may recurse in tail position."""
    def intersect(self, left: Expr, right: Expr) -> Expr:
        """Of two regular expressions. Explored now, under `Limits.states`."""
    def subtract(self, left: Expr, right: Expr) -> Expr:
        """Of two regular expressions. Explored now, under `Limits.states`."""
    def excluding(self, regular: Expr, texts: Sequence[bytes]) -> Expr:
        """`subtract` for a finite set, with no exploration."""
    def limit_length(self, regular: Expr, unit: Expr, low: int, high: int | None) -> Expr:
        """The texts of `regular` that consist of `low` to `high` units. The count is never unrolled.

        `unit` is finite and none of its texts begins another, such as the spellings of one character.
        """
    def multiples(
        self, step: int, low: int, high: int, scale: int, fraction_digits: int, avoided: Sequence[int] = ()
    ) -> Expr:
        """Unsigned plain decimals whose value times `10**scale` is a multiple of `step` in `[low, high]`.

        It is a multiple of none of `avoided`.
        No leading zeros; optionally a point and 1 to `fraction_digits` digits (0 allows no point, otherwise
        at least `scale`). All the numbers are below 10**36. Decided by arithmetic, with a state for each
        prefix, so do not pass the result to an operation that explores it unless the range is small.
        """
    def stretches(self, pieces: Sequence[bytes], units: Sequence[int], low: int, high: int | None) -> Expr:
        """One or more neighbouring pieces, whose units add up to between `low` and `high`. It is regular.

        No piece is empty, and equal ones have equal units. The size is in step with that of the pieces, but
        there is a state for each prefix, so only a short source can be explored.
        """
    def members(
        self,
        keys: Sequence[bytes],
        tails: Sequence[Expr] | None,
        required: Sequence[int],
        separator: Expr,
        ordered: bool,
        others: Sequence[tuple[Expr, Expr, int]] = (),
        distinct: bool = False,
        low: int = 0,
        high: int | None = None,
        marks: int = 0,
        condition: Sequence[tuple[int, Sequence[tuple[int, int]]]] = (),
        wider: Sequence[int | None] = (),
        repeating: Sequence[int] = (),
    ) -> Expr:
        """One or more entries, each a key and its tail, joined by `separator`. It never reaches a dead end.

        keys, tails: the declared entries, each used at most once. Keys are not empty, and distinct but for
            neighbours that `condition` keeps apart. A tail may be `EMPTY`; `NOTHING` forbids its key.
            With `None` all are `EMPTY`, and the keys are a set, which is put in ascending order.
        required: indexes of the keys that must be present.
        ordered: declared entries come in the order given, then the others. If false, in any order.
        others: `(key, tail, marks)` for undeclared keys. `key` is regular and never the empty text; the
            declared keys are excluded from it here. Masks are fastest if it ends in an unbounded loop and
            one closing byte. Past a `low` of 1, unmarked kinds share no key. Marked ones have no last key.
        distinct: no undeclared key comes twice. Needed for `low` > 1 and `marks` to count different keys.
        low, high: bounds on the number of entries.
        marks: bits (below 256), each of which some undeclared entry must carry.
        condition: which sets of declared keys may be present, as a layered automaton. A layer is
            `(key index, states)`; a state is `(next if absent, next if present)`, each an index into the
            next layer's states or -1 to refuse. It starts at state 0, and accepts after the last layer.
        wider: for each of `others`, one that has all its keys, if any. With `distinct`, that speeds masks up.
        repeating: in any order, indexes of the keys that may come again. Each is counted once.
        """
    def items(
        self,
        stages: Sequence[tuple[Sequence[tuple[Expr, int]], bool]],
        separator: Expr,
        low: int,
        high: int | None,
    ) -> Expr:
        """One or more JSON texts with different values, joined by `separator`. It never reaches a dead end.

        stages: an automaton over whole items, which starts in stage 0. A stage is `(moves, may end)`, and a
            move `(item, next stage)`. None leads to an earlier stage, or to 0. In an item, a string has one
            spelling, no object repeats a key, and no number but 0 is nearer to it than 1e-307.
        separator: starts with a byte that no item goes on with.
        low, high: bounds on the number of items.

        If some item may have to be followed by another, the items must not reach the set itself.
        """
    def parser(
        self,
        lexemes: Sequence[Expr],
        symbols: int,
        rules: Sequence[tuple[int, int]],
        states: Sequence[tuple[int, Sequence[tuple[int, int]], Sequence[tuple[int, int]]]],
        accepting: int,
        modes: int,
        menus: Sequence[tuple[int, int, Sequence[tuple[int, int | None, int, int, int]]]],
        blocks: tuple[int, int] | None,
    ) -> Expr:
        """The texts that lead an LR parser from state 0 to `accepting`. See `expressions/parse_table.hpp`.

        lexemes: each is regular, and `EMPTY` or not nullable.
        rules: `(symbol, length)`.
        states: `(lexer, [(symbol, state to shift to)], [(terminal, rule to reduce)])`.
        menus: `(lexer, mode, moves)`, and a move is `(lexeme, terminal, next mode, column, width)`.
        blocks: the terminals that open and close an indented block.
        """

    @property
    def memory_bytes(self) -> int: ...
    @property
    def explored(self) -> int:
        """The steps of this pool's explorations, failed ones too. `Limits.step_work` bounds the sum."""
    def is_regular(self, expr: Expr) -> bool: ...
    # The queries below need every rule that `expr` reaches to be defined.
    def is_empty(self, expr: Expr) -> bool:
        """Whether no text matches."""
    def is_nullable(self, expr: Expr) -> bool:
        """Whether the empty text matches."""
    def shortest(self, expr: Expr) -> int:
        """Bytes in a short text of a non-empty expression (saturating near 2**32)."""
    def longest(self, regular: Expr) -> int | None:
        """An upper bound on the bytes of a text; `None` if there are endlessly many texts."""
    def matches(self, regular: Expr, text: bytes) -> bool: ...
    def texts(self, regular: Expr, count: int) -> list[bytes]:
        """The `count` shortest texts, or all if there are fewer."""
    def describe(self, expr: Expr) -> Node:
        """What this one node is, looking through no rule or wrapper. It adds nothing to the pool."""
    def view(
        self, expr: Expr
    ) -> tuple[Literal["concat", "alt", "repeat", "token", "bytes"], list[Expr], int, int | None]:
        """`(kind, children, low, high)`, through rules and wrappers. Read "bytes" by `branches`."""
    def branches(self, expr: Expr) -> list[tuple[bytes, Expr]]:
        """Each class of possible first bytes, with what remains of `expr` after one of them."""

class TokenIndex:
    """A vocabulary's trie and mask cache. `None` or empty bytes mark an id that never matches text."""

    def __init__(self, tokens: Sequence[bytes | None], cache_bytes: int) -> None: ...
    def cache_stats(self) -> dict[str, int]:
        """`entries`, `bytes`, `hits`, `misses` and `evictions`."""
    def extensions(self, prefix: bytes) -> list[int]:
        """The ids of the tokens that begin with `prefix` and are longer."""

class Program:
    """A frozen copy of a grammar, and the arena of states derived from it. Safe to share between threads."""

    def __init__(
        self,
        pool: Pool,
        root: Expr,
        limits: Limits,
        index: TokenIndex | None = None,
        barred_first: Sequence[int] = (),
    ) -> None:
        """The ids in `barred_first` may not start the output; each has a twin of equal bytes that may."""
    @property
    def memory_bytes(self) -> int: ...

class Cursor:
    """Reads bytes, with no vocabulary. Raises `LimitError`."""

    def __init__(self, program: Program) -> None: ...
    def feed(self, text: bytes) -> int:
        """Advance over as many bytes as fit, and return their number."""
    def fork(self) -> Cursor: ...
    @property
    def can_stop(self) -> bool: ...
    @property
    def state(self) -> tuple[int, int]:
        """A fingerprint. Forks of one cursor that have the same one take the same texts from here on."""
    def next_bytes(self) -> bytes: ...
    def completion(self) -> bytes:
        """A shortest text that finishes the output (whole tokens are left out of it)."""

class Matcher:
    """Follows one output, token by token. A limit sets `error` instead of raising."""

    def __init__(self, program: Program, stop_ids: Sequence[int], budget: int | None) -> None:
        """`budget` counts the end token and is at least `tokens_needed` of a new matcher."""
    def _become(self, other: Matcher) -> None:
        """Take over the whole state of another matcher, sharing its history."""
    def fill_bitmask(self, mask: Any, row: int = 0) -> None: ...
    def accept_token(self, id: int) -> bool: ...
    def validate_tokens(self, ids: Sequence[int]) -> int: ...
    def rollback(self, n: int = 1) -> None: ...
    def reset(self) -> None: ...
    def forced_bytes(self) -> bytes: ...
    @property
    def can_stop(self) -> bool: ...
    @property
    def _at_start(self) -> bool:
        """Whether nothing has been read yet."""
    @property
    def is_finished(self) -> bool: ...
    @property
    def budget_limited(self) -> bool:
        """Whether the budget took any token out of a mask on the way here."""
    @property
    def error(self) -> LimitError | None:
        """The limit that was met. The matcher then accepts nothing, and its masks are empty."""

def accept_bytes(matcher: Matcher, text: bytes) -> bool: ...
def fill_unbudgeted(matcher: Matcher, mask: Any, row: int = 0) -> None:
    """The mask that the matcher would give if it had no budget."""

def shortest_completion(matcher: Matcher) -> bytes: ...
def tokens_needed(matcher: Matcher) -> int | None:
    """Tokens that finish the output, the end token included; `None` if that is out of reach."""

def token_split(matcher: Matcher) -> tuple[int, int]:
    """How many allowed text tokens are context-independent, and how many context-dependent."""

# `(top, below, other)`: the texts of `top` followed by those of frame number `below`, together with those of
# frame number `other`. A `below` of `None` is the end of the output. For the type checker only.
Frame: TypeAlias = tuple[Expr, int | None, int | None]

def stack_of(reader: Cursor | Matcher) -> tuple[Pool, list[Frame]]:
    """A copy of the pool in which the reader derives, and the frames of its graph-structured stack.

    The stack is frame 0, and a shared frame is listed once. A finished or failed matcher has no frames.
    """

def mask_split(matcher: Matcher) -> tuple[Pool, list[Frame], list[tuple[int, bool, bool, list[int]]]]:
    """`stack_of`, and the pieces that the mask is made of, whatever the budget. Raises `LimitError`.

    A piece is `(frame, independent, doubtful, ids)`. Its tokens end in that frame, and are independent of
    the context if they also start there. A doubtful token is allowed only if it can really be read. The ids
    are ascending and may be in other pieces too. Stop ids, and ids that may not come first, are left out.
    """

def vocabulary_size(matcher: Matcher) -> int: ...
def fill_bitmasks(matchers: Sequence[Matcher | None], mask: Any) -> None: ...
def apply_rows(logits: Any, mask: Any, rows: Sequence[int] | None, vector_bytes: int = 64) -> None:
    """Mask two-dimensional CPU logits in place, with the widest vectors up to `vector_bytes` that exist."""

class PlainStyle:
    """What `PlainSchema` needs of a pool that holds JSON's punctuation, any value, and each of the 7 types.

    glossary: the annotations; for each format, whether it needs no warning; and the same for an unknown word.
    """

    def __init__(
        self,
        pool: Pool,
        punctuation: Any,
        any_value: Expr,
        types: Sequence[Expr],
        ordered: bool,
        deepest: int,
        glossary: tuple[frozenset[str], dict[str, bool], Callable[[str], bool]],
    ) -> None: ...

class PlainSchema:
    """The short path for one JSON Schema (see `schema/lowering/plain.py`), in a copy of the style's pool."""

    def __init__(
        self, style: PlainStyle, pool: Pool, leaves: dict[bytes, tuple[Pool, Expr]], nesting: int, /
    ) -> None: ...
    def whole_value(self, schema: object, dialect: Any, /) -> Expr | None:
        """The values of a root schema, if all of it is plain. After `None` this object is of no more use."""
    def value(self, subschema: Any, document: Any, depth: int, /) -> Expr:
        """The values of a `Subschema` inside `depth` others. The `Document` does what is not plain."""
    @property
    def names(self) -> list[tuple[Expr, str]]:
        """The properties and definitions that have been lowered."""
