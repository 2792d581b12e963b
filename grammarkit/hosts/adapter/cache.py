"""Compiled grammars, kept for later requests under a bound in bytes."""

from __future__ import annotations

import logging
import threading
import weakref
from collections import OrderedDict, deque
from collections.abc import Collection
from concurrent.futures import Future
from typing import NamedTuple

from grammarkit.compiled import CompiledGrammar, compile
from grammarkit.hosts.adapter.constraint import Constraint
from grammarkit.hosts.adapter.output import Output
from grammarkit.hosts.adapter.settings import Settings
from grammarkit.vocabulary import Vocabulary

_logger = logging.getLogger("grammarkit")


class _Entry(NamedTuple):
    compiled: CompiledGrammar
    size: int


class GrammarCache:
    """Starts outputs, and drops the least recently used grammars. Safe to share between threads.

    A compiled grammar grows while it is matched, so it is measured again after each of its outputs. Grammars
    in use, the vocabulary's mask cache and the parts that tool lists share come on top of the bound.
    """

    def __init__(self, vocabulary: Vocabulary, settings: Settings) -> None:
        self.settings = settings
        self.vocabulary = vocabulary
        self._lock = threading.Lock()
        # Oldest first. `_size` is the sum of the entries' sizes, and at most the bound outside the lock.
        self._entries: OrderedDict[bytes, _Entry] = OrderedDict()
        self._size = 0
        # Keys whose outputs have ended. The garbage collector appends to it, and so must not need the lock.
        self._grown: deque[bytes] = deque()
        # The sequences of one request arrive together, and the first compiles for them all.
        self._compiling: dict[bytes, Future[CompiledGrammar]] = {}

    def start(self, constraint: Constraint, stop_ids: Collection[int] = ()) -> Output:
        """An empty output that ends at `stop_ids`, or else at the vocabulary's own. Raises `GrammarError`."""
        key = constraint.digest()
        known_ids = sorted(token for token in stop_ids if 0 <= token < len(self.vocabulary))
        output = Output(self._compiled(key, constraint), known_ids or self.vocabulary.eos_token_ids)
        weakref.finalize(output, self._grown.append, key)
        return output

    def _compiled(self, key: bytes, constraint: Constraint) -> CompiledGrammar:
        ours: Future[CompiledGrammar] = Future()
        with self._lock:
            self._weigh_again()
            if key in self._entries:
                self._entries.move_to_end(key)
                return self._entries[key].compiled
            first = self._compiling.setdefault(key, ours)
        if first is not ours:
            return first.result()
        try:
            compiled = compile(constraint.grammar(self.settings), self.vocabulary)
            if self.settings.options.unsupported == "warn" and (warnings := compiled.grammar.warnings):
                _logger.warning("grammarkit: %.2000s", "; ".join(warnings))
            with self._lock:
                self._store(key, compiled)
            ours.set_result(compiled)
            return compiled
        except BaseException as error:
            ours.set_exception(error)
            raise
        finally:
            with self._lock:
                del self._compiling[key]

    def _weigh_again(self) -> None:
        while self._grown:
            grown = self._grown.popleft()
            if grown in self._entries:
                self._store(grown, self._entries[grown].compiled)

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
        """Forget every grammar. Outputs that have started go on."""
        with self._lock:
            self._entries.clear()
            self._size = 0
