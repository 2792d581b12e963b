"""From a prompt to an answer. torch and transformers are imported only when a model is run."""

from grammarkit.decoding.answers.asking import ask, ask_stream
from grammarkit.decoding.answers.choosing import Choice, choose
from grammarkit.decoding.api import generate
from grammarkit.decoding.params import SamplingParams
from grammarkit.decoding.result import Generation
from grammarkit.decoding.values import ValueReader

__all__ = ["Choice", "Generation", "SamplingParams", "ValueReader", "ask", "ask_stream", "choose", "generate"]
