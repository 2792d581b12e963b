"""Progress bars on standard error, if that is a terminal. They leave no trace."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(title: str, total: int, unit: str, is_slow: bool) -> Iterator[Callable[[int], None]]:
    """Gives a function that takes how much is done. Unless the job `is_slow`, the bar waits for a second."""
    if not sys.stderr.isatty() or (total < 2 and not is_slow):
        yield lambda done: None
        return
    from tqdm import tqdm

    columns, rows = shutil.get_terminal_size()  # tqdm shows nothing on a terminal that reports no size.
    size = {"ncols": (columns or 80) - 1, "nrows": rows or 24}
    delay = 0 if is_slow else 1
    with tqdm(
        desc=title, total=total, unit=unit, unit_scale=total > 99_999, leave=False, delay=delay, **size
    ) as bar:
        yield lambda done: bar.update(done - bar.n)
