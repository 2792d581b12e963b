"""Where llguidance misses a lazy match of one byte.

The lexer sees that a greedy terminal has ended only by the next byte. That byte is then the first of a *late*
row, and in it llguidance does not look for a lazy match: after `/a+/`, the lazy `/.*=/` goes on past a first
`=`. Where that changes anything, the match is left out.
"""

from grammarkit.core import NOTHING, Pool
from grammarkit.expressions.meter import spend
from grammarkit.syntax.llguidance.automata import ANY_BYTE, bytes_in, first_bits, reachable, union
from grammarkit.syntax.llguidance.lexer import Lexer, Terminal, Terminals
from grammarkit.syntax.llguidance.rows import Moves, Row, Rows


def late_rows(pool: Pool, lexer: Lexer, rows: Rows, moves: Moves) -> set[Row]:
    """Those that may be late; none if no lazy terminal could mind."""

    def is_short(terminal: Terminal) -> bool:
        return terminal.kind == "lazy" and pool.shortest(terminal.texts) == 1

    def can_go_on(row: Row, winners: Terminals) -> bool:
        found = (lexer.pieces(rows.expected(row)[0], terminal, ANY_BYTE) for terminal in winners)
        return any(barred for pieces in found for _, barred in pieces)

    def onward(row: Row | None) -> list[Row]:
        if row is not None:  # A match that was missed ends late itself.
            return [
                to for winners, found in moves[row].items() if any(map(is_short, winners)) for to in found
            ]
        late = [row for row in moves if row.gaps and can_go_on(row, frozenset([row.gaps.ignored]))]
        for before, each in moves.items():
            late += [to for winners, found in each.items() if can_go_on(before, winners) for to in found]
        return late

    if not any(is_short(terminal) for row in moves for terminal in rows.expected(row)[0]):
        return set()
    return {row for row in reachable(None, onward) if row is not None}


def missed_matches(pool: Pool, expected: Terminals, lazy: Terminal) -> dict[bytes, int]:
    """Each match of one byte, with the next bytes before which it matters that it was missed."""
    found = {}
    for byte in bytes_in(first_bits(pool, lazy.texts)):
        if pool.matches(lazy.texts, match := bytes([byte])):
            spend(3 * len(expected))
            rests = [
                (rival, rest)
                for rival in expected
                for members, rest in pool.branches(rival.uncut if rival.kind == "lazy" else rival.texts)
                if byte in members
            ]
            is_shared = any(rival.kind != "lazy" and pool.is_nullable(rest) for rival, rest in rests)
            onward = union(first_bits(pool, rest) for _, rest in rests)
            found[match] = ANY_BYTE if is_shared or lazy.stop != NOTHING else onward
    return found
