"""Tells a prompt's form from its case, so that `choose` can see what a model says of no case at all.

    Classify the review. The labels are:       Classify the review. The labels are:
    - good                                     - good
    - bad                              -->     - bad
    Review: I loved it.                        Review:
    Which is it?                               Which is it?

Text of the case that stayed would cancel its own evidence, while text of the form that went only makes the
correction coarser. So nothing stays unless its layout shows it to be form.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

# What parts the labels of a list: punctuation, and a line's number or a short word such as "or".
_GAP = re.compile(r"""\W*(?:\n\W*\d+\W+)?|[, '"`]+[^\W\d]{1,3}[ '"`]+""")
_NAME = re.compile(r"(\W*\w+(?: \w+){0,2}:)(?!\S)")
_FIELD = re.compile(rf"{_NAME.pattern}\s+\S.*")  # a name, and its content on the same line
_LEAD_IN = re.compile(r"[^.!?]*:[^\w.!?]*$")  # a last sentence that announces what follows
_LONGEST_LEAD_IN = 100
_MARK = "\0"  # stands for the list


def find_list(text: str, labels: Sequence[str]) -> tuple[int, int] | None:
    """Where the text names all labels in a row."""
    names = sorted({label.lower() for label in labels}, key=len, reverse=True)
    start, end, seen = 0, 0, set[str]()
    for match in re.finditer(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", text, re.IGNORECASE):
        if not seen or match.start() - end > 16 or not _GAP.fullmatch(text, end, match.start()):
            start, seen = match.start(), set()
        end = match.end()
        seen.add(match[0].lower())
        if len(seen) == len(names):
            return start, end
    return None


def form_of(text: str, labels: Sequence[str]) -> str:
    start, end = find_list(text, labels) or (0, 0)
    text = text.replace(_MARK, " ")
    lines = (text[:start] + _MARK * (end > 0) + text[end:]).split("\n")
    listing = next((at for at, line in enumerate(lines) if _MARK in line), -1)
    fields = {
        at: match[1] for at, line in enumerate(lines) if at != listing and (match := _FIELD.fullmatch(line))
    }
    kept = []
    for at, line in enumerate(lines):
        if at in fields:
            kept.append(fields[at])
        elif not line.strip() or (at <= listing and max(fields, default=-1) > listing and min(fields) > at):
            kept.append(line)  # The instructions, since the case comes later and under a name.
        elif at == len(lines) - 1 and at - 1 in fields and line.endswith("?") and at != listing:
            kept.append(line)
        elif at == listing:
            kept.append(_lead_in(line.partition(_MARK)[0]) + _MARK)
        elif lead_in := _lead_in(line):
            kept.append(lead_in)
    return "\n".join(kept).replace(_MARK, text[start:end]).strip()


def form_words(text: str) -> set[str]:
    """Words that speak of the task: the reply's format, and the name under which the case follows.

    If several lines have names, these may be the case's own, as the speakers of a dialogue are.
    """
    fields = [(at, match[1]) for at, line in enumerate(text.split("\n")) if (match := _NAME.match(line))]
    names = [name for at, name in fields if at > 0 and len(fields) == 1]
    return {"json", *re.findall(r"\w+", " ".join(names).casefold())}


def without_list(text: str, labels: Sequence[str]) -> str:
    """The text less a list of the labels that a colon or a line break sets off, and its lead-in."""
    start, end = find_list(text, labels) or (0, 0)
    before = re.sub(r"[^\w:\n]*\d*[^\w:\n]*$", "", text[max(start - 16, 0) : start], count=1)
    before = text[: max(start - 16, 0)] + before
    if not end or not before.endswith((":", "\n")):
        return text
    head, _, line = before.rstrip().rpartition("\n")
    # A lead-in that is all of the instructions is needed still.
    shorter = (head + "\n" + line.removesuffix(_lead_in(line))).strip()
    return (shorter or line) + re.sub(r"^[^\w\s]*", "", text[end:])


def _lead_in(line: str) -> str:
    match = _LEAD_IN.search(line, max(len(line) - _LONGEST_LEAD_IN - 1, 0))
    return match[0] if match and len(match[0]) <= _LONGEST_LEAD_IN else ""
