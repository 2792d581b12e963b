"""The plug-in for vLLM, which loads it in each of its processes. `GRAMMARKIT_VLLM=1` switches it on."""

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
