"""`generate` and its parameters. Only a call of `generate` imports torch and transformers."""

from grammarkit.decoding.api import generate
from grammarkit.decoding.params import SamplingParams
from grammarkit.decoding.result import Generation

__all__ = ["Generation", "SamplingParams", "generate"]
