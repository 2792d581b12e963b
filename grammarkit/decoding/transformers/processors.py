"""What runs at each step of transformers' own loop: the hook, and a record of the steps that were taken."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import torch
from transformers import LogitsProcessor, StoppingCriteria

from grammarkit.decoding.transcript import Step, Transcriber, Transcript
from grammarkit.decoding.transformers.sampling import Favour, Penalties, favoured, null_logprobs, wanted_token
from grammarkit.hosts.transformers.hook import GrammarLogitsProcessor, has_begun, masker_of


class _Node:
    """An output so far, in the tree of all that were tried."""

    def __init__(self, transcriber: Transcriber, transcript: Transcript) -> None:
        self.transcriber = transcriber
        self.transcript = transcript
        self.children: dict[int, tuple[Step, _Node]] = {}

    def after(self, step: Step) -> _Node:
        if step.token not in self.children:
            child = _Node(self.transcriber, self.transcriber.add(self.transcript, step.token))
            self.children[step.token] = step, child
        return self.children[step.token][1]


class Recorder(LogitsProcessor):
    """Applies the penalties and the hook. As `criterion` it sees what was picked, and ends rows at stops.

    There is one transcriber for each prompt, whose rows are adjacent. Beam search reorders the rows, so there
    a row is found by its tokens.
    """

    def __init__(
        self,
        penalties: Penalties,
        hook: GrammarLogitsProcessor,
        transcribers: Sequence[Transcriber],
        has_beams: bool,
        on_step: Callable[[int, Step], object] | None,
        favour: Favour,
    ) -> None:
        self.passes = 0
        self.criterion = _Criterion(self._note_picked)
        self._penalties = penalties
        self._hook = hook
        self._has_beams = has_beams
        self._on_step = on_step
        self._favour = favour
        self._roots = [_Node(transcriber, Transcript()) for transcriber in transcribers]
        self._nodes: list[_Node] = []  # of the rows that were last scored, as are the next two
        self._logprobs = torch.empty(0)
        self._wanted: list[int | None] = []

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        self.passes += 1
        self._logprobs = scores.log_softmax(dim=1)
        generated = input_ids.shape[1] - self._start if has_begun(self._hook) else 0
        scores = favoured(
            self._penalties.apply(input_ids, generated, scores), range(len(scores)), self._favour
        )
        masked = self._hook(input_ids, scores)
        if has_begun(self._hook):
            self._wanted = list(map(wanted_token, masker_of(self._hook).rows.prefixes, scores))
            if self._has_beams or not generated:
                self._nodes = [node for _, node in self._follow(input_ids)]
        return masked

    def steps(self, sequences: torch.Tensor) -> list[list[Step]]:
        return [steps for steps, _ in self._follow(sequences)]

    @property
    def _start(self) -> int:
        return masker_of(self._hook).rows.prompt_length

    def _follow(self, sequences: torch.Tensor) -> Iterator[tuple[list[Step], _Node]]:
        for row, tokens in enumerate(sequences[:, self._start :].tolist()):
            steps, node = [], self._roots[row * len(self._roots) // len(sequences)]
            for token in tokens:
                if token not in node.children:  # padding
                    break
                step, node = node.children[token]
                steps.append(step)
            yield steps, node

    def _note_picked(self, input_ids: torch.Tensor) -> list[bool]:
        if not has_begun(self._hook):
            return [False] * len(input_ids)
        lines = list(range(len(input_ids)))
        if self._has_beams:
            line_of = {node: line for line, node in enumerate(self._nodes)}
            lines = [line_of[node] for _, node in self._follow(input_ids[:, :-1])]
        tokens = input_ids[:, -1].tolist()
        nulls = null_logprobs(self._logprobs, self._roots[0].transcriber.vocabulary)
        nodes = []
        for line, token, logprob in zip(lines, tokens, self._logprobs[lines, tokens].tolist(), strict=True):
            parent, step = self._nodes[line], Step(token, logprob, self._wanted[line], nulls[line])
            if self._on_step is not None and parent.transcript.ending is None:
                self._on_step(line, step)
            nodes.append(parent.after(step) if parent.transcript.ending is None else parent)
        self._nodes = nodes
        return [node.transcript.ending is not None for node in nodes]


class _Criterion(StoppingCriteria):
    def __init__(self, judge: Callable[[torch.Tensor], list[bool]]) -> None:
        self._judge = judge

    def __call__(self, input_ids: torch.Tensor, scores: object, **kwargs: object) -> torch.Tensor:
        return torch.tensor(self._judge(input_ids), device=input_ids.device)
