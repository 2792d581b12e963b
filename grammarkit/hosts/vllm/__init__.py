"""The plug-in for vLLM, which loads it in each of its processes. `GRAMMARKIT_VLLM=1` switches it on.

It never hands a request to another backend. The server stops at start-up, with the reason, if it lacks a
method that `_patch` replaces, a setting or the tokenizer cannot be used, or another backend is named.
`LLM.beam_search` builds a backend of its own, and raises.
"""

import os


def register() -> None:
    """The `vllm.general_plugins` entry point.

    vLLM only logs a plug-in that fails to import, but stops for one that fails when called. So everything
    that can go wrong is imported here.
    """
    if os.environ.get("GRAMMARKIT_VLLM", "").strip().lower() in ("", "0", "false", "no", "off"):
        return
    from grammarkit.hosts.adapter import Settings
    from grammarkit.hosts.vllm._patch import install

    install(Settings.from_environment(os.environ))
