"""Runs the stock vLLM wheel's own worker without a GPU. `servers.py` makes this a platform plug-in."""


def platform_name():
    return "interpreted.platform.InterpretedPlatform"
