"""What it takes to add a host. Nothing here imports one, and the project's own hosts are built from it.

A server makes one `GrammarCache` from its `model_vocabulary` and `Settings`. For each request the cache turns
a `Constraint` into an `Output`, which fills a row of the bitmask at every step and accepts what was sampled.
A host that is handed a compiled grammar makes the `Output` itself.
"""

from grammarkit.hosts.adapter.cache import GrammarCache
from grammarkit.hosts.adapter.constraint import Constraint
from grammarkit.hosts.adapter.model import compile_for_model, model_vocabulary
from grammarkit.hosts.adapter.output import Output
from grammarkit.hosts.adapter.settings import Settings

__all__ = ["Constraint", "GrammarCache", "Output", "Settings", "compile_for_model", "model_vocabulary"]
