"""A quick pass over a Lark grammar, made before lark loads it.

lark's loader forgets where names stand, and some texts cost it exponential time: an unclosed string full of
backslashes, or terminals that each use the next one twice. This pass keeps the places and applies the limits.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from lark import Token

from grammarkit.syntax.rules.analysis import components
from grammarkit.syntax.source import Source, quoted

_PIECE = re.compile(
    r"""(?P<layout>(?:[ \t\r\n\ufeff]+ | //[^\n]* | \#[^\n]*){1,1000})
      | (?P<continuation>\\[ ]*\r?\n)
      | (?P<literal>"[^"\\\n]*(?:\\[^\n][^"\\\n]*)*"i? | /[^/\\]*(?:\\.[^/\\]*)*/[imslux]*)
      | (?P<unclosed>["/])
      | (?P<directive>%[a-z]+)
      | (?P<name>[A-Za-z_][A-Za-z0-9_]*)
      | (?P<mark>-> | .)""",
    re.VERBOSE | re.DOTALL,
)
# What lark spends on reading a piece, and on writing out one name or literal of a terminal.
_COST_OF_PIECE = 40
_COST_OF_ITEM = 20


@dataclass
class _Terminal:
    cost: int = 0
    uses: list[str] = field(default_factory=list)


class Outline:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.statements: list[int] = []  # where each begins
        self.definitions: dict[str, int] = {}  # the last place where a name is defined
        self.mentions: dict[str, list[int]] = defaultdict(list)  # every other place of a name
        self.declared: set[str] = set()
        self.used_in_terminals: list[tuple[str, int]] = []  # each name there, and its place
        self._terminals: dict[str, _Terminal] = defaultdict(_Terminal)
        self.text = "".join(self._scan())
        """The same grammar at the same offsets, less comments and blank lines, which lark is slow to read."""
        self._check_terminals()

    def place(self, name: str) -> int | None:
        return self.definitions.get(name, next(iter(self.mentions.get(name, ())), None))

    def offset_of(self, token: Token) -> int | None:
        """Where one of lark's tokens stands, unless it came from an imported grammar."""
        return token.start_pos if self.source.text.startswith(token, token.start_pos) else None

    def _scan(self) -> list[str]:
        source, pieces = self.source, []
        depth, new_line, previous, terminal = 0, True, "", _Terminal()
        subject = ""  # what the statement defines, or its directive
        for piece in _PIECE.finditer(source.text):
            kind, written, offset = piece.lastgroup, piece[0], piece.start()
            source.spend(2 if kind == "layout" else _COST_OF_PIECE, offset)
            if kind in ("layout", "continuation"):
                breaks_line = kind == "layout" and "\n" in written
                pieces.append(("\n" if breaks_line else "").ljust(len(written)))
                new_line |= breaks_line
                continue
            pieces.append(
                "()".ljust(len(written)) if written in ('""', '""i') else written
            )  # lark refuses ""
            if new_line and written != "|":
                self.statements.append(offset)
                depth, previous, terminal, subject = 0, "", _Terminal(), written
            if kind == "unclosed":
                raise source.error(f"this {'regex' if written == '/' else 'string'} is never closed", offset)
            if kind == "name" and previous in ("", "%override", "%extend"):
                self.definitions[subject := written] = offset
                terminal = self._terminals[written] if written.isupper() else terminal
            elif kind == "name" and previous != "->":
                self.mentions[written].append(offset)
                terminal.uses.append(written)
                if subject == "%declare":
                    self.declared.add(written)
                elif subject.isupper() or subject == "%ignore":
                    self.used_in_terminals.append((written, offset))
            elif written == "%ignore":
                terminal = self._terminals[written]
            terminal.cost += _COST_OF_ITEM + len(written) if kind in ("name", "literal") else 1
            depth += (written in ("(", "[", "{")) - (written in (")", "]", "}"))
            source.check_nesting(depth, offset)
            new_line, previous = False, previous if written in ("?", "!") and not previous else written
        return pieces

    def _check_terminals(self) -> None:
        """lark writes each terminal out in full, with all those that it uses."""
        uses = {
            name: [u for u in item.uses if u in self._terminals] for name, item in self._terminals.items()
        }
        costs: dict[str, int] = {}
        for name, *others in components(uses, uses.__getitem__):
            if others or name in uses[name]:
                message = f"the terminal {quoted(name)} is recursive"
                raise self.source.error(message, self.place(name), "only rules, in lower case, may be")
            costs[name] = self._terminals[name].cost + sum(costs[used] for used in uses[name])
            self.source.spend(costs[name], self.place(name))
