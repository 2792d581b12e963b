"""vLLM sends a stream's status before the engine has seen the request, so a bad tool would get HTTP 200.

A chat stream therefore waits for its first event. One that queues for too long, and any other kind of stream,
has begun by the time of the error, and gets it as an event.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

# After this long a request is waiting in the queue, where its client may need keep-alive events.
_PATIENCE_SECONDS = 10


async def stream_or_error(events: AsyncGenerator[Any, Any], error_class: Any) -> Any:
    """Waits for the first event. If that is an error it is returned, and vLLM answers with its status."""
    first = asyncio.ensure_future(anext(events))
    try:
        await asyncio.wait([first], timeout=_PATIENCE_SECONDS)
    except asyncio.CancelledError:  # The client has gone, and this aborts its request.
        first.cancel()
        raise
    if first.done() and first.result().startswith('data: {"error"'):
        await events.aclose()
        return error_class.model_validate_json(first.result().removeprefix("data: "))
    return _resumed(first, events)


async def _resumed(
    first: asyncio.Future[str], events: AsyncGenerator[str, None]
) -> AsyncGenerator[str, None]:
    async with aclosing(events):
        yield await first
        async for event in events:
            yield event
