"""Replays texts through an engine's masks, in a worker process that is replaced if a job hangs or crashes."""

import gc
import multiprocessing
import os
import resource
import sys
from collections.abc import Mapping
from time import perf_counter, perf_counter_ns
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from bench.data import llama_encoding
from bench.engines import ENGINES

MEMORY_CAP = 4 * 2**30


class Job(NamedTuple):
    name: str
    kind: str  # "json_schema", "regex", "ebnf" or "lark"
    source: Any
    texts: list[tuple[str, bool]]  # each with whether it is valid
    options: Mapping[str, Any] = {}  # for grammarkit, as is the budget
    budget: int | None = None


class Outcome(NamedTuple):
    """Times are in microseconds. A job that was refused, hung or crashed has a `failure`, and no steps."""

    failure: str | None = None
    first: float = 0.0
    steps: tuple[np.ndarray, ...] = ()  # for each text
    verdicts: tuple[bool, ...] = ()
    peak_bytes: int = 0  # the most that the worker has ever held, its tokenizer included

    @property
    def mean_step(self):
        """Over the texts, or why there is none to report."""
        if self.failure or not all(self.verdicts):
            return (self.failure or "rejects the text").split(":")[0]
        return np.concatenate(self.steps).mean()


class Run(NamedTuple):
    outcomes: list[Outcome]
    build_seconds: float
    build_bytes: int


def process_bytes(field="VmRSS"):
    """The memory that this process holds, or with "VmHWM" the most that it has held."""
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith(field))


def replay_text(engine, compiled, token_ids):
    """Whether the masks let the tokens through, and the time of each step. The end token comes last."""
    fill, accept = engine.start(compiled)
    bits, times, allowed = memoryview(engine.mask[0]), [], True
    for token in token_ids if engine.masks_the_end else token_ids[:-1]:
        word, bit = token >> 5, 1 << (token & 31)
        began = perf_counter_ns()
        fill()
        # A forbidden token is not offered, since llguidance's matcher could not be reset afterwards.
        if allowed := bits[word] & bit != 0:
            accept(token)
        times.append(perf_counter_ns() - began)
        if not allowed:
            break
    return allowed and (engine.masks_the_end or engine.is_accepting()), np.array(times) / 1000


def run_job(engine, job, encode):
    sequences = [encode(text) for text, _ in job.texts]
    engine.adjust(job.options, job.budget)
    began = perf_counter_ns()
    try:
        compiled = engine.load(job.kind, job.source)
        engine.start(compiled)[0]()
    except Exception as error:
        return Outcome(f"refused: {type(error).__name__}: {error}", (perf_counter_ns() - began) / 1000)
    first = (perf_counter_ns() - began) / 1000
    results = [replay_text(engine, compiled, token_ids) for token_ids in sequences]
    return Outcome(
        None, first, tuple(times for _, times in results), tuple(verdict for verdict, _ in results)
    )


def _work(pipe, name, version):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # the peers log every token that they refuse
    encoding, stop_ids = llama_encoding(version)
    name, _, folder = name.partition("@")  # another build, as `pip install --target FOLDER` leaves it
    sys.path[:0] = [folder] if folder else []
    if not __import__(name.split("-")[0]).__file__.startswith(folder):
        raise SystemExit(1)
    began, resident = perf_counter(), process_bytes()
    engine = ENGINES[name](encoding, stop_ids[0])
    pipe.send((perf_counter() - began, process_bytes() - resident))
    gc.freeze()
    while job := pipe.recv():
        outcome = run_job(engine, job, lambda text: [*encoding.encode_ordinary(text), stop_ids[0]])
        pipe.send(outcome._replace(peak_bytes=process_bytes("VmHWM")))


class Worker:
    def __init__(self, name, version):
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_work, args=(far_end, name, version), daemon=True)
        self.process.start()
        far_end.close()
        try:
            self.build = self.pipe.recv()
        except EOFError:
            raise SystemExit(f"{name} did not start: is it installed?") from None

    def run(self, job, seconds):
        """The outcome, or None if the worker is lost."""
        self.pipe.send(job)
        try:
            return self.pipe.recv() if self.pipe.poll(seconds) else None
        except EOFError:
            return None

    def stop(self):
        self.process.kill()
        self.process.join()


def _outcomes(name, jobs, seconds, version, apart):
    """Yields each job's outcome, and what it cost the worker to build its vocabulary."""
    worker = None
    try:
        for job in jobs:
            worker = worker or Worker(name, version)
            build, outcome = worker.build, worker.run(job, seconds)
            if outcome is None or apart:
                worker.stop()
                worker = None
            yield outcome or Outcome("timed out or crashed"), build
    finally:
        if worker:
            worker.stop()


def run_in_turns(names, jobs, seconds, version=3, apart=False):
    """Runs the jobs on each engine, each within `seconds`, with the vocabulary of Llama 3 or 4.

    The engines take turns at each job, so that a machine whose speed drifts treats them alike. Whoever
    goes first at a job starts some per cent slower, so the order is reversed each time. With `apart`, each
    job gets a new process, and so finds nothing in any cache.
    """
    workers = [_outcomes(name, jobs, seconds, version, apart) for name in names]
    columns = [[] for _ in names]
    turns = list(zip(workers, columns, strict=True))
    try:
        for _ in tqdm(jobs, leave=False, disable=None):
            for worker, column in turns:
                column.append(next(worker))
            turns.reverse()
    finally:
        for worker in workers:
            worker.close()
    return [Run([outcome for outcome, _ in column], *column[0][1]) for column in columns]


def run(name, jobs, seconds, version=3, apart=False):
    return run_in_turns([name], jobs, seconds, version, apart)[0]


def job_of(name, case):
    """The job for a `Case` of the stress inputs."""
    texts = [] if case.text is None else [(case.text, True)]
    return Job(name, case.kind, case.source, texts, case.options, case.budget)
