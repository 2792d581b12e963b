"""One `Vocabulary` for each tokenizer that is passed to `compile`, for as long as the tokenizer lives."""

import os
import threading
import weakref
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

from grammarkit.vocabulary.vocabulary import Vocabulary

# How many to keep of those whose life cannot be watched: names, and objects that take no weak reference.
_MOST_UNWATCHED = 4


class _Entry(NamedTuple):
    version: Hashable
    vocabulary: Vocabulary


# An id in `_entries` belongs to a live tokenizer: a finaliser removes it, or `_unwatched` keeps it alive.
_entries: dict[int, _Entry] = {}
_unwatched: list[object] = []
_building = threading.Lock()


def shared_vocabulary(tokenizer: Any) -> Vocabulary:
    """The vocabulary of anything that `compile` takes. It is built again if the tokenizer has changed."""
    if isinstance(tokenizer, Vocabulary):
        return tokenizer
    if isinstance(tokenizer, str | os.PathLike):
        name = os.fspath(tokenizer)
        with _building:
            return _named_vocabulary(name, _path_version(name))

    version = _version(tokenizer)
    entry = _entries.get(id(tokenizer))
    if entry is None or entry.version != version:
        entry = _build_entry(tokenizer, version)
    return entry.vocabulary


def _build_entry(tokenizer: Any, version: Hashable) -> _Entry:
    with _building:
        known = _entries.get(id(tokenizer))
        if known is not None and known.version == version:  # Another thread was first.
            return known
        entry = _entries[id(tokenizer)] = _Entry(version, Vocabulary.from_tokenizer(tokenizer))
        if known is None:
            _forget_in_time(tokenizer)
        return entry


@lru_cache(maxsize=_MOST_UNWATCHED)
def _named_vocabulary(name: str, version: Hashable) -> Vocabulary:
    return Vocabulary.from_tokenizer(name)


def _path_version(name: str) -> Hashable:
    if os.path.isfile(name):
        return _path_version(os.path.dirname(os.path.abspath(name)))
    if not os.path.isdir(name):
        return None
    with os.scandir(name) as files:
        times = frozenset((file.name, file.stat().st_mtime_ns) for file in files if file.is_file())
    return os.path.abspath(name), times


def _version(tokenizer: Any) -> Hashable:
    """Changes with what users change in a Hugging Face tokenizer. The other families are frozen."""
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "get_added_tokens_decoder"):
        return None
    added = frozenset((id_, token.special) for id_, token in backend.get_added_tokens_decoder().items())
    return added, getattr(tokenizer, "eos_token", None)


def _forget_in_time(tokenizer: Any) -> None:
    try:
        weakref.finalize(tokenizer, _entries.pop, id(tokenizer), None)
    except TypeError:
        _unwatched.append(tokenizer)
        if len(_unwatched) > _MOST_UNWATCHED:
            del _entries[id(_unwatched.pop(0))]


def _renew_lock() -> None:
    """A forked process does not inherit the thread that may have held the lock."""
    global _building
    _building = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_lock)
