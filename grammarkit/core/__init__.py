"""The native core. `__init__.pyi` documents it.

The extension is a top-level module, so that it is also found when Python starts in a source checkout.
"""

from _grammarkit import *  # noqa: F403

Expr = int
