"""Makes an iterator of a function that pushes values. Only a thread can pause transformers' loop."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Generator
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any


class _Closed(BaseException):
    """Unwinds the function when nobody listens any more."""


def pulled(run: Callable[[Callable[[Any], None]], Any]) -> Generator[Any, None, Any]:
    """Yields what `run` pushes, and returns or raises what it does. It runs only while a value is awaited."""
    events: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    go_on: SimpleQueue[bool] = SimpleQueue()

    def push(value: Any) -> None:
        events.put(("pushed", value))
        if not go_on.get():
            raise _Closed

    def work() -> None:
        try:
            events.put(("returned", run(push)))
        except BaseException as error:
            events.put(("raised", error))

    worker = threading.Thread(target=copy_context().run, args=(work,), daemon=True)
    worker.start()
    try:
        while (event := events.get())[0] == "pushed":
            yield event[1]
            go_on.put(True)
    finally:
        go_on.put(False)
        if not sys.is_finalizing():  # By then a daemon thread no longer runs.
            worker.join()
    if event[0] == "raised":
        raise event[1]
    return event[1]
