"""Each engine behind one interface, called through its quickest public entry.

`load(kind, source)` compiles. `start(compiled)` returns two callables for a new output: `fill()` writes the
mask to `engine.mask`, and `accept(token)` advances.
"""

import json
import os
from functools import partial

import numpy as np


def token_bytes(encoding):
    """The bytes of each id, and None for special ones."""
    by_id = {rank: token for token, rank in encoding._mergeable_ranks.items()}
    return [by_id.get(index) for index in range(encoding.n_vocab)]


class Engine:
    masks_the_end = True

    def __init__(self, encoding):
        self.mask = np.zeros((1, (encoding.n_vocab + 31) // 32), dtype=np.int32)

    def adjust(self, options, budget):
        """Takes a job's own settings, if the engine has such."""


class Grammarkit(Engine):
    def __init__(self, encoding, stop_id, budget=None, **options):
        import grammarkit

        super().__init__(encoding)
        self.api, self.usual = grammarkit, (options, budget)
        self.adjust({}, None)
        self.vocabulary = grammarkit.Vocabulary.from_tokenizer(encoding, eos_token_ids=[stop_id])

    def adjust(self, options, budget):
        self.options, self.budget = {**self.usual[0], **options}, budget or self.usual[1]

    def load(self, kind, source):
        if kind == "json_schema":
            return self.api.compile(source, self.vocabulary, **self.options)
        if kind == "llguidance":
            return self.api.compile(self.api.Grammar.from_lark(source, dialect=kind), self.vocabulary)
        read = getattr(self.api.Grammar, f"from_{kind}")
        return self.api.compile(read(**source) if isinstance(source, dict) else read(source), self.vocabulary)

    def start(self, compiled):
        matcher = compiled.matcher(self.budget)
        return partial(matcher.fill_bitmask, self.mask), matcher.accept_token


class Llguidance(Engine):
    def __init__(self, encoding, stop_id):
        from llguidance import LLMatcher
        from llguidance.tiktoken import lltokenizer_from_encoding

        super().__init__(encoding)
        self.api = LLMatcher
        self.tokenizer = lltokenizer_from_encoding(encoding, n_vocab=encoding.n_vocab, eos_token=stop_id)

    def load(self, kind, source):
        if kind == "json_schema":
            grammar = self.api.grammar_from_json_schema(source)
        elif kind == "regex":
            grammar = self.api.grammar_from_regex(source)
        else:
            from llguidance.gbnf_to_lark import gbnf_to_lark

            grammar = self.api.grammar_from_lark(gbnf_to_lark(source) if kind == "ebnf" else source)
        matcher = self.api(self.tokenizer, grammar, log_level=0)
        if matcher.is_error():
            raise ValueError(matcher.get_error())
        return matcher

    def start(self, compiled):
        # Unlike a copy, a reset keeps the lexer's states from earlier outputs, as our arena does.
        matcher = compiled
        matcher.reset()
        return partial(
            matcher.unsafe_compute_mask_ptr, self.mask.ctypes.data, self.mask.nbytes
        ), matcher.consume_token


class XGrammar(Engine):
    def __init__(self, encoding, stop_id):
        import torch
        import xgrammar

        super().__init__(encoding)
        self.api, self.tensor = xgrammar, torch.from_numpy(self.mask)
        tokens = [token or b"" for token in token_bytes(encoding)]
        info = xgrammar.TokenizerInfo(tokens, vocab_size=len(tokens), stop_token_ids=[stop_id])
        self.compiler = xgrammar.GrammarCompiler(info, max_threads=1, cache_limit_bytes=2**30)

    def load(self, kind, source):
        if kind == "json_schema":
            return self.compiler.compile_json_schema(json.dumps(source), strict_mode=False)
        return (self.compiler.compile_regex if kind == "regex" else self.compiler.compile_grammar)(source)

    def start(self, compiled):
        matcher = self.api.GrammarMatcher(compiled)
        return partial(matcher.fill_next_token_bitmask, self.tensor), matcher.accept_token


class GLRMask(Engine):
    # It has no end token; `is_accepting()` answers for the last output that was started.
    masks_the_end = False

    def __init__(self, encoding, stop_id):
        os.environ["RAYON_NUM_THREADS"] = "1"
        import glrmask

        super().__init__(encoding)
        self.api = glrmask
        self.vocabulary = glrmask.Vocab.from_dict(encoding._mergeable_ranks)

    def load(self, kind, source):
        if kind == "lark":
            return self.api.Grammar.from_lark(source).compile(self.vocabulary)
        if kind != "json_schema":
            raise ValueError("only schemas and Lark grammars are compared")
        return self.api.Grammar.from_json_schema(json.dumps(source)).compile(self.vocabulary)

    def start(self, compiled):
        state = compiled.start()
        self.is_accepting = state.is_accepting
        return partial(state.fill_mask, self.mask[0]), state.commit_token


ENGINES = {
    "grammarkit": Grammarkit,
    "grammarkit-any-order": partial(Grammarkit, key_order="any"),
    "grammarkit-budget": partial(Grammarkit, budget=1_000_000),
    "llguidance": Llguidance,
    "xgrammar": XGrammar,
    "glrmask": GLRMask,
}
