"""Starts and stops `vllm serve` on loopback, with its own worker in Triton's interpreter."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import manual
import openai

_SWITCH, (_PROGRAM, _ACTION, MODEL) = manual.command("vLLM")
START_SECONDS = 900

_FLAGS = [
    *("--host", "127.0.0.1", "--served-model-name", "model", "--dtype", "float32", "--enforce-eager"),
    *("--max-model-len", "512", "--max-num-seqs", "8", "--max-num-batched-tokens", "512"),
    *("--kv-cache-memory-bytes", "200000000", "--kernel-config", '{"enable_jit_warmup": false}'),
    *("--enable-auto-tool-choice", "--tool-call-parser", "hermes"),
    *("--logits-processors", "interpreted.wishes:Wishes"),
]
ASYNCHRONOUS, SYNCHRONOUS = ["--async-scheduling"], ["--no-async-scheduling"]
REASONING = ["--reasoning-parser", "qwen3"]
_ENVIRONMENT = {
    **_SWITCH,
    "TRITON_INTERPRET": "1",
    "TORCHDYNAMO_DISABLE": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def speculation(length):
    config = {"method": "ngram_gpu", "num_speculative_tokens": length, "prompt_lookup_min": 2}
    return ["--speculative-config", json.dumps(config | {"prompt_lookup_max": 3})]


def environment_in(folder):
    """The variables for a vLLM that finds `interpreted` as a plug-in, through a record in this folder."""
    record = folder / "interpreted-0.dist-info"
    record.mkdir(exist_ok=True)
    (record / "METADATA").write_text("Name: interpreted\nVersion: 0\n")
    (record / "entry_points.txt").write_text(
        "[vllm.platform_plugins]\ninterpreted = interpreted:platform_name\n"
    )
    paths = [folder, Path(__file__).parent, os.environ.get("PYTHONPATH", folder)]
    return os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, paths))}


class Server:
    """A context manager. Entering only launches the server, so that several can start side by side."""

    def __init__(self, model, folder: Path, *flags, **environment):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = str(probe.getsockname()[1])
        self.log = folder / "server.log"
        self._url = f"http://127.0.0.1:{port}"
        self._command = [
            Path(sys.executable).with_name(_PROGRAM),
            _ACTION,
            model,
            "--port",
            port,
            *_FLAGS,
            *flags,
        ]
        self._environment = environment_in(folder) | environment

    def __enter__(self):
        with self.log.open("w") as log:
            self._process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log, start_new_session=True
            )
        return self

    def __exit__(self, *_):
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(20)
        # The engine is a process of its own, in the group that the server leads.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def get(self, path):
        with _DIRECT.open(self._url + path, timeout=60) as response:
            return response.read().decode()

    def count(self, metric):
        pattern = rf"^vllm:{metric}\S* (\S+)"
        found = re.search(pattern, self.get("/metrics"), re.MULTILINE)
        return int(float(found[1])) if found else 0

    def connect(self):
        """An OpenAI client, once the server is ready."""
        deadline = time.monotonic() + START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            try:
                self.get("/health")
            except OSError:
                time.sleep(0.5)
                continue
            direct = openai.DefaultHttpxClient(trust_env=False)
            return openai.OpenAI(
                base_url=f"{self._url}/v1", api_key="none", max_retries=0, http_client=direct
            )
        raise RuntimeError(f"vLLM did not start:\n{self.log.read_text()[-8000:]}")
