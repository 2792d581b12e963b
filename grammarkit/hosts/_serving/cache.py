"""Compiled grammars, kept for later requests under a bound in bytes."""

from __future__ import annotations

import logging
import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Collection
from typing import Any, NamedTuple

from grammarkit.compiled import CompiledGrammar, compile
from grammarkit.hosts._serving.constraint import Constraint
from grammarkit.hosts._serving.output import Output
from grammarkit.hosts._serving.settings import Settings
from grammarkit.vocabulary import Vocabulary
from grammarkit.vocabulary.vocabulary import within_width

_logger = logging.getLogger("grammarkit")


class _Entry(NamedTuple):
    compiled: CompiledGrammar
    size: int


class GrammarCache:
    """Starts outputs, and drops the least recently used grammars. Safe to share between threads.

    A compiled grammar grows while it is matched, so it is measured again after each of its outputs.
    """

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        self.settings = settings
        self._vocabulary = vocabulary
        self._lock = threading.Lock()
        # Oldest first. `_size` is the sum of the entries' sizes, and at most the bound outside the lock.
        self._entries: OrderedDict[bytes, _Entry] = OrderedDict()
        self._size = 0
        # Keys whose outputs have ended. The garbage collector appends to it, and so must not need the lock.
        self._grown: deque[bytes] = deque()

    def start(self, constraint: Constraint, stop_ids: Collection[int] = ()) -> Output:
        """An empty output that ends at `stop_ids`, or else at the vocabulary's own. Raises `GrammarError`."""
        key = constraint.digest()
        compiled = self._find(key)
        if compiled is None:
            compiled = compile(constraint.grammar(self.settings), self._vocabulary)
            if self.settings.options.unsupported == "warn" and (warnings := compiled.grammar.warnings):
                _logger.warning("grammarkit: %.2000s", "; ".join(warnings))
            with self._lock:
                self._store(key, compiled)
        known_ids = sorted(token for token in stop_ids if 0 <= token < len(self._vocabulary))
        output = Output(compiled, known_ids or self._vocabulary.eos_token_ids)
        weakref.finalize(output, self._grown.append, key)
        return output

    def _find(self, key: bytes) -> CompiledGrammar | None:
        with self._lock:
            while self._grown:
                grown = self._grown.popleft()
                if grown in self._entries:
                    self._store(grown, self._entries[grown].compiled)
            if key not in self._entries:
                return None
            self._entries.move_to_end(key)
            return self._entries[key].compiled

    def _store(self, key: bytes, compiled: CompiledGrammar) -> None:
        if key in self._entries:
            self._size -= self._entries.pop(key).size
        size = compiled.memory_bytes
        if size > self.settings.cache_bytes:
            return
        self._entries[key] = _Entry(compiled, size)
        self._size += size
        while self._size > self.settings.cache_bytes:
            self._size -= self._entries.popitem(last=False)[1].size

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._size = 0


def model_vocabulary(tokenizer: Any, width: int, eos_token_ids: Collection[int] | None) -> Vocabulary:
    """The vocabulary of a host's tokenizer, without the ids that the model has no logits for."""
    # Hosts decode a reply together with the end of its prompt, so its first space stays.
    whole = Vocabulary.from_tokenizer(tokenizer, eos_token_ids or None, strip_leading_space=False)
    return within_width(whole, width)
