"""Structured generation with llama-cpp-python: a vocabulary and a logits processor for a `Llama`."""

from __future__ import annotations

import ctypes
import functools
import inspect
import warnings
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np

from grammarkit.compiled import CompiledGrammar
from grammarkit.errors import GrammarkitError
from grammarkit.hosts.adapter import Output, compile_for_model
from grammarkit.masking import allocate_bitmask, apply_bitmask
from grammarkit.vocabulary import Vocabulary

if TYPE_CHECKING:
    from llama_cpp import Llama
    from numpy.typing import NDArray

__all__ = ["LogitsProcessor", "vocabulary"]

# `Llama.detokenize` reads each token into a buffer of this size, and loses a longer one.
_DETOKENIZER_BYTES = 32

_vocabularies: weakref.WeakKeyDictionary[Llama, Vocabulary] = weakref.WeakKeyDictionary()
_refusing: set[object] = set()  # the methods that `_refuse_logit_bias` has put in place


def vocabulary(llama: Llama) -> Vocabulary:
    """The model's vocabulary, built once for each `Llama`. It ends at every token that stops generation."""
    if llama not in _vocabularies:
        _vocabularies[llama] = _read_vocabulary(llama)
    return _vocabularies[llama]


def _read_vocabulary(llama: Llama) -> Vocabulary:
    import llama_cpp

    handle = llama_cpp.llama_model_get_vocab(llama.model)
    buffer = ctypes.create_string_buffer(4096)

    def piece(token: int, special: bool) -> bytes:
        length = llama_cpp.llama_token_to_piece(handle, token, buffer, len(buffer), 0, special)
        return ctypes.string_at(buffer, max(length, 0))

    tokens: list[bytes | None] = []
    special_tokens = {}
    for token in range(llama.n_vocab()):
        text = piece(token, special=False)
        if not text and (name := piece(token, special=True)):
            special_tokens[name.decode(errors="replace")] = token
        is_lost = len(text) > _DETOKENIZER_BYTES and llama.detokenize([token]) != text
        tokens.append(None if is_lost or not text else text)
    ends = [token for token in range(len(tokens)) if llama_cpp.llama_vocab_is_eog(handle, token)]
    return Vocabulary(tokens, eos_token_ids=ends, special_tokens=special_tokens)


class LogitsProcessor:
    """Constrains the completions of one `Llama`, one call after another.

    llama-cpp-python ignores a processor's exceptions and samples on, unconstrained. So on a fault this one
    ends the output at once, and keeps the error: generate inside `with processor:` to have it raised, or
    else check `error`. The block also raises if the processor was never called. Enter it anew before a prompt
    that is exactly the last prompt and its cut-off output, which would otherwise count as going on.

    llama-cpp-python's server has no place for a processor.
    """

    def __init__(self, llama: Llama, source: Any, max_new_tokens: int | None = None, **options: Any) -> None:
        """`source` is a `CompiledGrammar` or, with `options`, whatever `grammarkit.compile` takes.

        `max_new_tokens` is the token budget: give the call's `max_tokens`, which a processor is not told.
        """
        if llama.draft_model is not None:
            raise ValueError(
                "a Llama with a `draft_model` cannot be constrained: it hides which drafts it kept"
            )
        is_compiled = isinstance(source, CompiledGrammar)
        self._compiled = compile_for_model(
            source, None if is_compiled else vocabulary(llama), None, **options
        )
        size = len(self._compiled.vocabulary)
        if size > llama.n_vocab():
            raise ValueError(
                f"the grammar was compiled for {size} tokens, but the model has {llama.n_vocab()}"
            )
        self._compiled.matcher(max_new_tokens)  # Refuses too small a budget while it can still be heard.
        self._max_new_tokens = max_new_tokens
        self._context_length: int = llama.n_ctx()
        self._stop_ids = list(self._compiled.vocabulary.eos_token_ids)
        self._mask = allocate_bitmask(1, llama.n_vocab())
        # The prompt and the tokens that `_output` has accepted.
        self._seen: NDArray[np.intc] = np.zeros(0, np.intc)
        self._output: Output | None = None
        self._prompt_length = 0
        self._was_called = False
        specials = self._compiled.vocabulary.special_tokens
        self._markers = {token: name for name, token in specials.items() if token not in self._stop_ids}
        _refuse_logit_bias(type(llama))
        self.error: BaseException | None = None
        """The fault that cut an output short, until the end of a `with` block raises it."""

    @property
    def text(self) -> str:
        """The last output, with the special tokens that the host drops. If cut off, it lacks one token."""
        spell, tokens = self._compiled.vocabulary.token_bytes, self._seen[self._prompt_length :].tolist()
        return b"".join(spell(token) or self._markers.get(token, "").encode() for token in tokens).decode(
            errors="replace"
        )

    def __enter__(self) -> LogitsProcessor:
        self._output = self.error = None
        self._was_called = False
        return self

    def __exit__(self, *_: object) -> None:
        has_raised = any(_)
        error, self.error = self.error, None
        if error is not None:
            raise error
        if not self._was_called and not has_raised:
            raise GrammarkitError(
                "the processor was never called, so nothing was constrained: "
                "pass it in `logits_processor`, and read a stream inside the `with` block"
            )

    def __call__(self, input_ids: NDArray[np.intc], scores: NDArray[np.float32]) -> NDArray[np.float32]:
        self._was_called = True
        try:
            return self._constrain(self._follow(input_ids), scores)
        except BaseException as error:  # Ctrl-C would be ignored too.
            self.error = self.error or error
            self._output = None
            ending = np.full_like(scores, -np.inf)
            ending[self._stop_ids] = 0
            return ending

    def _follow(self, input_ids: NDArray[np.intc]) -> Output:
        """Accept the one new token, or else start over: this is a new call, and these ids are its prompt."""
        seen, self._seen = self._seen, input_ids.copy()
        token = int(input_ids[-1])
        if self._output is None or token in self._stop_ids or not np.array_equal(input_ids[:-1], seen):
            self._output, self._prompt_length = Output(self._compiled, self._stop_ids), len(input_ids)
            if self._max_new_tokens is not None:
                self._output.restart(min(self._max_new_tokens, self._context_length - len(input_ids)))
        elif not self._output.accept([token]):
            raise self._output.error or GrammarkitError(
                f"token {token} was sampled, but the grammar forbids it"
            )
        elif token in self._markers:
            dropped = (
                f"llama-cpp-python drops {self._markers[token]} from its text: read the processor's `text`"
            )
            warnings.warn(dropped, stacklevel=1)
        return self._output

    def _constrain(self, output: Output, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        output.fill(self._mask, 0)
        if output.error is not None:
            raise output.error
        masked = scores.copy()
        apply_bitmask(masked, self._mask)
        if masked.max() == -np.inf:  # An earlier processor banned all that the grammar allows.
            masked.fill(0)
            apply_bitmask(masked, self._mask)
        return masked


def _refuse_logit_bias(llama_class: Any) -> None:
    """Given any `logit_bias`, even `{}`, the host drops all processors. Every completion comes by here."""
    complete = getattr(llama_class, "create_completion", None)
    if complete is None or complete in _refusing:
        return
    signature = inspect.signature(complete)

    @functools.wraps(complete)
    def create_completion(*arguments: Any, **keywords: Any) -> Any:
        given = signature.bind(*arguments, **keywords).arguments
        is_ours = any(
            isinstance(processor, LogitsProcessor) for processor in given.get("logits_processor") or ()
        )
        if is_ours and given.get("logit_bias") is not None:
            raise GrammarkitError(
                "with a `logit_bias`, llama-cpp-python would never call the grammar's processor: "
                "add the bias in a processor of your own, before that one"
            )
        return complete(*arguments, **keywords)

    llama_class.create_completion = create_completion
    _refusing.add(create_completion)
