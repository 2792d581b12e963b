"""Starts and stops `vllm serve` on loopback."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import openai

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 900

_FLAGS = [
    *("--host", "127.0.0.1", "--dtype", "float32", "--enforce-eager", "--no-enable-prefix-caching"),
    # The stand-in reads a prompt whole, so a step must have room for the prompts of all its sequences.
    *("--max-model-len", "512", "--max-num-seqs", "32", "--max-num-batched-tokens", "32768"),
]
_ENVIRONMENT = {
    "GRAMMARKIT_VLLM": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "OMP_NUM_THREADS": "1",
}
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    """A context manager. Entering only launches the server, so that several can start side by side."""

    def __init__(self, log: Path, *flags, **environment):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = str(probe.getsockname()[1])
        self.log = log
        self._url = f"http://127.0.0.1:{port}"
        self._command = [
            Path(sys.executable).with_name("vllm"),
            "serve",
            MODEL,
            "--port",
            port,
            *_FLAGS,
            *flags,
        ]
        self._environment = os.environ | _ENVIRONMENT | environment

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
