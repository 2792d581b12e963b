"""The prompts and settings of one call of `ask`, all checked before the model runs, and how they are run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import lru_cache, partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

from grammarkit.compiled import CompiledGrammar, as_grammar
from grammarkit.decoding.answers.answer import Answer
from grammarkit.decoding.answers.batches import (
    THINK_END,
    THINK_START,
    encode_question,
    for_each_prompt,
    is_thinking,
    plain_ids,
)
from grammarkit.decoding.answers.guide import Guide
from grammarkit.decoding.answers.stretches import Stretches
from grammarkit.decoding.constraint import compiled_for
from grammarkit.decoding.params import SamplingParams, changes_scores, is_greedy
from grammarkit.decoding.prompts import (
    Encoded,
    Prompt,
    as_batch,
    check_context,
    check_embedded,
    context_length,
    naming_prompt,
    template_options,
    text_tokenizer,
    users_text,
)
from grammarkit.decoding.request import end_ids_of, requests_for
from grammarkit.decoding.transcript import Step
from grammarkit.errors import GrammarError
from grammarkit.files import read_source
from grammarkit.grammar import Grammar, recipe_of
from grammarkit.limits import DEFAULT_LIMITS
from grammarkit.options import SchemaOptions
from grammarkit.report import suggestion
from grammarkit.vocabulary.shared import shared_vocabulary
from grammarkit.vocabulary.vocabulary import inventory_of

_SPARE_TOKENS = 512  # By default an answer gets these, beyond twice its shortest text.
_BATCH_TOKENS = 32_768  # Rows that run together hold at most this many, if each uses all of its budget.
_GRAMMARS_KEPT = 64
_CUT_OR_MULTIPLY = {"n", "stop", "stop_regex", "json_schema", "regex", "ebnf", "structural_tag"}
_SAMPLING = {field.name for field in fields(SamplingParams)} - _CUT_OR_MULTIPLY
_SCHEMA = {*SchemaOptions._fields, "limits"}


def best_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """The options for a schema that give the most right answers, as far as the given ones leave them open."""
    indent = {} if "whitespace" in given else {"indent": 2}
    return {"all_keys": True, "extra_keys": False, **indent, **given}


class Settings(NamedTuple):
    """The arguments of `ask` that have defaults."""

    quotes: Any
    think: bool
    prompt_bias: float
    weigh_null: bool
    jump_forward: bool
    chat_template_kwargs: Mapping[str, Any] | None
    options: Mapping[str, Any]


class _Question(NamedTuple):
    encoded: Encoded
    text: str
    output: int  # the first prompt that has this very output
    quotes: str | None
    min_tokens: int


class Questions:
    def __init__(self, model: Any, tokenizer: Any, prompt: Any, output: Any, settings: Settings) -> None:
        prompts, self.is_batch = as_batch(prompt)
        _check(settings)
        self._model, self._tokenizer, self._settings = model, tokenizer, settings
        self._vocabulary = shared_vocabulary(text_tokenizer(tokenizer))
        sampling = {name: value for name, value in settings.options.items() if name in _SAMPLING}
        self._budget: int | None = sampling.pop("max_new_tokens", None)
        least = sampling.get("min_new_tokens")  # which `SamplingParams` refuses if it is no integer
        least = max(_SPARE_TOKENS, int(least) if isinstance(least, Integral) else 0)
        budget = least if self._budget is None else self._budget
        self._params = SamplingParams(
            **{"temperature": 0, "heal": True, **sampling, "max_new_tokens": budget}
        )
        self._end_ids = end_ids_of(model, self._vocabulary, self._params)
        self._outputs = for_each_prompt("output", output, len(prompts), self.is_batch)
        sources = for_each_prompt("quotes", settings.quotes, len(prompts), self.is_batch)
        self._compiled = lru_cache(_GRAMMARS_KEPT)(self._compile)  # The others are made again in their turn.
        self._first_use: dict[int, int] = {}
        self._ignores_quotes: set[int] = set()
        self._questions: list[_Question] = []
        for number, (one, source) in enumerate(zip(prompts, sources, strict=True)):
            with naming_prompt(number, self.is_batch):
                self._questions.append(self._question(number, one, source))

    def __len__(self) -> int:
        return len(self._questions)

    def batches(self, most_rows: int) -> Iterator[list[int]]:
        """The numbers of the prompts, with those of one output and like length together."""
        questions = self._questions
        batch: list[int] = []
        sizes = [(question.min_tokens, len(question.encoded.ids)) for question in questions]
        for number in sorted(range(len(self)), key=sizes.__getitem__):
            larger = [*batch, number]
            longest = max(len(questions[at].encoded.ids) for at in larger)
            budget = max(self._budget_of(questions[at]) for at in larger)
            is_too_large = len(larger) > most_rows or len(larger) * (longest + budget) > _BATCH_TOKENS
            if batch and (is_too_large or budget > self._room(longest)):
                yield batch
                larger = [number]
            batch = larger
        yield from [batch] if batch else []

    def answer(
        self, numbers: Sequence[int], on_step: Callable[[Answer], object] | None = None
    ) -> list[Answer]:
        from grammarkit.decoding.transformers.run import run_model

        questions = [self._questions[number] for number in numbers]
        prompts = [question.encoded for question in questions]
        grammars = [self._compiled(question.output, question.quotes) for question in questions]
        budget = max(map(self._budget_of, questions))
        if self._settings.think:
            thinking = min(budget // 2, budget - max(question.min_tokens for question in questions))
            prompts, spent = self._with_thoughts(prompts, grammars, thinking)
            budget -= spent
        params = replace(
            self._params, max_new_tokens=budget, min_new_tokens=min(self._params.min_new_tokens, budget)
        )
        requests = requests_for(self._model, self._vocabulary, prompts, grammars, params)
        answers = [
            Answer(recipe_of(grammar.grammar), request.transcriber, question.text, self._settings.weigh_null)
            for grammar, request, question in zip(grammars, requests, questions, strict=True)
        ]

        def tell(answer: Answer, step: Step) -> bool:
            answer.add(step)
            if on_step is not None:
                on_step(answer)
            return answer.reading.is_at_string_start

        if params.num_beams > 1:  # Which beam wins is known only at the end.
            for answer, output in zip(answers, run_model(self._model, requests, params), strict=True):
                for step in output.steps:
                    tell(answer, step)
            return answers
        guides = [
            self._guide(question, grammar, params, partial(tell, answer))
            for question, grammar, answer in zip(questions, grammars, answers, strict=True)
        ]
        run_model(
            self._model,
            requests,
            params,
            lambda row, step, peek: guides[row].add(step, peek),
            lambda row: guides[row].favoured(),
        )
        return answers

    def _guide(
        self,
        question: _Question,
        grammar: CompiledGrammar,
        params: SamplingParams,
        tell: Callable[[Step], bool],
    ) -> Guide:
        """Whoever samples, or changes the scores, does not want the string that the model finds likeliest."""
        inventory, settings = inventory_of(self._vocabulary), self._settings
        can_spell = inventory.table.encoder is not None
        revises = can_spell and settings.prompt_bias > 0 and is_greedy(params) and not changes_scores(params)
        stretches = Stretches(question.text, inventory, settings.prompt_bias) if revises else None
        budget = params.max_new_tokens
        matcher = grammar.matcher(budget, self._end_ids)
        return Guide(matcher, inventory, budget, can_spell and settings.jump_forward, stretches, tell)

    def _question(self, number: int, prompt: Prompt, quotes: str | None) -> _Question:
        output, text = self._first_use.setdefault(id(self._outputs[number]), number), users_text(prompt)
        is_built = isinstance(self._outputs[output], Grammar | CompiledGrammar)
        if is_built and quotes is not None:
            raise TypeError("a Grammar is already built: pass quotes to the call that makes it")
        if quotes is not None and not isinstance(quotes, str):
            raise TypeError(
                f"quotes must be the text to quote, or a list with one for each prompt, not {quotes!r:.60}"
            )
        quotes = None if is_built or output in self._ignores_quotes else text if quotes is None else quotes
        try:
            compiled = self._compiled(output, quotes)
        except GrammarError:
            if quotes != "":
                raise
            self._compiled(output, "a")  # which raises if the fault is the schema's own
            cause = "the text to quote is empty" + f" for prompt {number}" * self.is_batch
            raise GrammarError(cause, hint="let each quote be null, or give a text") from None
        thinks = self._settings.think or _reasons(compiled)
        encoded = encode_question(self._tokenizer, prompt, self._settings.chat_template_kwargs, thinks)
        question = _Question(encoded, text, output, quotes, compiled.min_tokens)
        check_embedded(self._model, [encoded.ids])
        check_context(
            self._model.config, len(encoded.ids), self._budget_of(question), self._budget is not None
        )
        compiled.matcher(self._budget_of(question), self._end_ids)  # which refuses too small a budget
        return question

    def _compile(self, output: int, quotes: str | None) -> CompiledGrammar:
        source = self._outputs[output]
        given = {name: value for name, value in self._settings.options.items() if name in _SCHEMA}
        if isinstance(source, CompiledGrammar) and not given:
            return compiled_for(source, self._vocabulary)
        if isinstance(source, Grammar | CompiledGrammar) or not _may_be_schema(source):
            return compiled_for(as_grammar(getattr(source, "grammar", source), given), self._vocabulary)
        given["quotes"] = quotes
        try:
            compiled = compiled_for(as_grammar(source, best_options(given)), self._vocabulary)
            if self._budget is None or compiled.min_tokens <= self._budget:
                return self._noting_quotes(output, compiled)
        except GrammarError:
            pass  # The fault may lie in what we added. If not, it comes again.
        plain = given if "indent" in given else {"whitespace": "compact", **given}
        return self._noting_quotes(output, compiled_for(as_grammar(source, plain), self._vocabulary))

    def _noting_quotes(self, output: int, compiled: CompiledGrammar) -> CompiledGrammar:
        """A schema that never says "quote" is compiled once, and not for each prompt's text."""
        step = vars(recipe_of(compiled.grammar).stored_step())
        documents = [step.get("source", "quote"), step.get("documents"), step["options"].resources]
        if "quote" not in repr(documents):
            self._ignores_quotes.add(output)
        return compiled

    def _room(self, prompt_tokens: int) -> float:
        config = self._model.config
        return (context_length(config) or float("inf")) - (0 if config.is_encoder_decoder else prompt_tokens)

    def _budget_of(self, question: _Question) -> int:
        if self._budget is not None:
            return self._budget
        ample = (self._params.max_new_tokens + 2 * question.min_tokens) * (1 + self._settings.think)
        return max(int(min(ample, self._room(len(question.encoded.ids)))), question.min_tokens)

    def _with_thoughts(
        self, prompts: list[Encoded], grammars: list[CompiledGrammar], budget: int
    ) -> tuple[list[Encoded], int]:
        """Each prompt with the model's free reply and a cue for the answer; and the most tokens added."""
        from grammarkit.decoding.transformers.run import run_model

        tokenizer = self._tokenizer
        cues = [plain_ids(tokenizer, cue) for cue in ("\n\n", f"\n{THINK_END}\n\n", "\n\nFinal answer:\n")]
        after_end, cut_off, after_reply = cues
        room = self._room(0) - max(len(prompt.ids) for prompt in prompts)
        budget = int(min(budget, room)) - max(map(len, cues))
        rows = [row for row, grammar in enumerate(grammars) if not _reasons(grammar)]
        if budget < 1 or not rows:
            return prompts, 0
        params = replace(self._params, max_new_tokens=budget, min_new_tokens=0, stop=THINK_END)
        requests = requests_for(
            self._model, self._vocabulary, [prompts[row] for row in rows], [None] * len(rows), params
        )
        longer, spent = prompts.copy(), 0
        for row, output in zip(rows, run_model(self._model, requests, params), strict=True):
            thought = [step.token for step in output.steps if step.token not in self._end_ids]
            text = text_tokenizer(tokenizer).decode(thought)
            is_open = THINK_START in text or is_thinking(tokenizer, prompts[row].ids)
            thought += after_end if THINK_END in text else cut_off if is_open else after_reply
            longer[row], spent = prompts[row].followed_by(thought), max(spent, len(thought))
        return longer, spent


def _check(settings: Settings) -> None:
    template_options(settings.chat_template_kwargs)
    for name in settings.options.keys() - _SAMPLING - _SCHEMA:
        hint = "use generate" if name in _CUT_OR_MULTIPLY else suggestion(name, sorted(_SAMPLING | _SCHEMA))
        raise TypeError(f"ask takes no `{name}`" + (f"; {hint}" if hint else ""))
    if not isinstance(settings.prompt_bias, Real) or not 0 <= float(settings.prompt_bias) <= 100:
        raise ValueError(f"prompt_bias takes a number from 0 to 100, not {settings.prompt_bias!r:.60}")
    for name in ("think", "weigh_null", "jump_forward"):
        if not isinstance(value := getattr(settings, name), bool):
            raise ValueError(f"{name} takes True or False, not {value!r:.60}")


def _reasons(compiled: CompiledGrammar) -> bool:
    return recipe_of(compiled.grammar).kind == "after_reasoning"


def _may_be_schema(source: Any) -> bool:
    return not isinstance(source, os.PathLike) or read_source(Path(source), None, DEFAULT_LIMITS).is_data
