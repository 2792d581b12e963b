"""Steers the tokens of one answer: forced text into the model's own spelling, and strings to the user's text.

A mask allows any tokens that spell a key. A model that had another key in mind picks whatever fits, often
`s` `p` `a` `ti` `a` `l`, and then cannot read what it wrote. So forced text is split as the tokenizer would.

A short string is held back until it closes. If a stretch of the user's text is then found to be better, the
loop takes the string's tokens back and the model is led through the stretch. Nobody has seen the first try,
so a stream takes nothing back; and the second goes through the mask, so it is valid and within the budget.
"""

from __future__ import annotations

import json
import re
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from grammarkit.decoding.answers.stretches import CHAIN_TOKENS, Stretches
from grammarkit.decoding.loop import MOST_TAKEN_BACK, Peek
from grammarkit.decoding.transcript import Step
from grammarkit.matcher import Matcher, whole_characters
from grammarkit.vocabulary.inventory import Inventory

_DECISIVE = 1000.0  # added to a logit
# A string with more breaks is prose, which is never likely as a whole, however right it is. A break is a
# blank, or a character of three bytes or more, as those of the scripts without blanks are.
_MOST_BREAKS = 5
_BREAK = re.compile(rb"[ \xe0-\xff]")
_PUNCTUATION = re.compile(r"""[\s"',:\[\]{}]+""", re.ASCII)
_CLOSED_STRING = re.compile(rb'(?:[^"\\]|\\.)*"')


class Guide:
    """tell: takes each step once it is final, and says whether a string of free wording has just opened."""

    def __init__(
        self,
        matcher: Matcher,
        inventory: Inventory,
        budget: int,
        jumps_forward: bool,
        stretches: Stretches | None,
        tell: Callable[[Step], bool],
    ) -> None:
        self._matcher, self._inventory, self._tell = matcher, inventory, tell
        self._room = budget  # after the steps that are final
        self._jumps_forward = jumps_forward
        self._stretches = stretches
        self._plan: deque[Sequence[int]] = deque()  # for each of the next steps, the tokens that it may take
        self._held: list[Step] | None = None

    def favoured(self) -> tuple[Sequence[int], float]:
        """Tokens, and what to add to their logits at the next step."""
        if not self._plan and self._jumps_forward and (forced := self._matcher.forced_bytes()):
            self._plan.extend([token] for token in self._matcher.forced_tokens())
            if not self._plan:
                return self._splinters(forced), -_DECISIVE
        return self._plan[0] if self._plan else (), _DECISIVE

    def add(self, step: Step, peek: Peek | None) -> int:
        """Returns how many steps to take back, this one included. Without `peek`, none can be."""
        if self._plan and step.token not in self._plan.popleft():
            self._plan.clear()
        self._matcher.accept_token(step.token)
        steps = [] if self._held is None else self._held
        steps.append(step)
        if self._held is not None and peek is not None:
            text = b"".join(self._inventory.table.tokens[one.token] or b"" for one in steps)
            closed, is_prose = _CLOSED_STRING.match(text), len(_BREAK.findall(text)) > _MOST_BREAKS
            if not closed and not is_prose and len(steps) < MOST_TAKEN_BACK:
                return 0
            own = json.loads(b'"' + closed[0]) if closed else whole_characters(text)
            if not is_prose and self._plans_better(own, steps, peek):
                return len(steps)
        self._room -= len(steps)
        *_, has_opened = map(self._tell, steps)
        self._held = [] if has_opened and peek and self._stretches and not self._plan else None
        return 0

    def _plans_better(self, own: str, steps: list[Step], peek: Peek) -> bool:
        """The closing token is left out of the string's score: it says more of what was to come next."""
        if self._stretches is None or self._room <= CHAIN_TOKENS:  # The budget must not choose the stretch.
            return False
        logprob, closers = sum(step.logprob for step in steps[:-1]), self._stretches.closers
        tokens = self._stretches.better(own, logprob, partial(peek, len(steps)))
        opened = self._matcher.fork()
        opened.rollback(len(steps))
        if tokens is None or opened.validate_tokens([*tokens, closers[0]]) <= len(tokens):
            return False
        self._matcher, self._held = opened, None
        self._plan = deque([*([token] for token in tokens), closers])
        return True

    def _splinters(self, tail: bytes) -> list[int]:
        """The tokens that stop short in the punctuation that ends a forced text, such as ` "`.

        The whole of it is one too if it joins whatever may follow, as a blank joins `"` and `null`. Either
        way some token is left for each text that may follow, so this decides nothing for the model.
        """
        find, text = self._inventory.find_token, tail.decode("latin-1")
        if not _PUNCTUATION.fullmatch(text) or find(text) is None:
            return []
        after = self._matcher.fork()
        after.accept_text(tail)
        following = (self._inventory.table.tokens[token] for token in after.allowed_tokens().search(1))
        joins = all(one and one[0] < 128 and find(text + chr(one[0])) is not None for one in following)
        found = (find(text[:end]) for end in range(1, len(text) + joins))
        return [token for token in found if token is not None]
