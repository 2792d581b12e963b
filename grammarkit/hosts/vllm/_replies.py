"""Which part of a request's grammar the token budget may steer.

Steering keeps a reply valid by closing it early. That suits the format that a client asked for, but an agent
would run a tool call that was closed early, and free text would look finished. Those must end with `length`.

The engine cannot tell them apart, since vLLM's parsers write tools and formats alike into one constraint. So
the API server compares a request before and after its parsers, and leaves a note among its extra arguments.
Beside tools, a reply is steered if the parser leaves its format alone or makes it one option of a tag. Where
the parser merges the two otherwise, as Mistral's does, the reply is cut off.

A steered reply that the budget narrowed has the `stop_reason` "token_budget". vLLM's Anthropic route reports
that as a stop sequence, and its Responses route has no field for it.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from grammarkit.hosts.adapter import Constraint

_NOTE = "grammarkit_steers"
# The parts of a structural tag that stand for calls or for free text. A schema that happens to hold such
# words only loses its steering.
_CALLS_OR_TEXT = re.compile(
    r'"structures"|"type"\s*:\s*"(?:tag|tags_with_separator|any_text|any_tokens|\w*triggered_tags|\w*dispatch)"'
)


@contextmanager
def noting_changes(request: Any) -> Iterator[None]:
    """Around the parsers' work on a request of the API server."""
    read = getattr(request, "extract_structured_outputs", lambda: None)
    asked = read()
    yield
    written = read()
    if written is None:
        return
    choice = request.tool_choice if request.tools else "none"
    if asked is None or _holds_calls_or_text(asked.structural_tag) or choice not in ("none", "auto", None):
        steers = "nothing"
    else:
        steers = "all" if written == asked or choice == "none" else "last option"
    # A request that comes by again, as after a built-in tool's turn, no longer shows what the client asked.
    request.vllm_xargs = {_NOTE: steers} | (request.vllm_xargs or {})


def steered_part(constraint: Constraint, extra_args: dict[str, Any] | None) -> Constraint | None:
    """In the engine: the constraint itself, the option of it that is the client's format, or nothing."""
    steers = (extra_args or {}).get(_NOTE)
    tag = constraint.text if constraint.kind == "structural_tag" else None
    if steers == "all" or (steers is None and not _holds_calls_or_text(tag)):
        return constraint
    if steers == "last option" and tag:
        match json.loads(tag):
            case {"format": {"type": "or", "elements": [_, reply]}}:
                return Constraint("structural_tag", json.dumps({"format": reply}))
    return None


def _holds_calls_or_text(tag: str | None) -> bool:
    return bool(tag and _CALLS_OR_TEXT.search(tag))
