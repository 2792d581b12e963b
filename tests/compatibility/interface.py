"""Describes all that a program can rely on: signatures, defaults, flags and settings.

At a release, `python -m tests.compatibility.interface > tests/data/interfaces/N.json` adds its record.
"""

import argparse
import ast
import inspect
import json
from importlib.metadata import entry_points

import grammarkit as gk
from grammarkit.cli.arguments import _parsers
from grammarkit.files.builtin import builtin_paths
from grammarkit.hosts import adapter, llama_cpp
from grammarkit.hosts.adapter.settings import _READERS, Settings
from grammarkit.hosts.transformers.hook import GrammarLogitsProcessor

_PROTOCOLS = (
    "__init__",
    "__new__",
    "__call__",
    "__enter__",
    "__exit__",
    "__len__",
    "__copy__",
    "__deepcopy__",
)
# Only the library calls these constructors.
_MADE_BY_US = (gk.Matcher, GrammarLogitsProcessor)
_SETTINGS_TRIED = ("0", "1", "on", "off", "flexible", "compact", "spaced", "any", "schema", "error", "warn")


def describe():
    public = {f"grammarkit.{name}": getattr(gk, name) for name in gk.__all__ if not name.startswith("_")}
    public |= {f"llama_cpp.{name}": getattr(llama_cpp, name) for name in llama_cpp.__all__}
    public |= {f"adapter.{name}": getattr(adapter, name) for name in adapter.__all__}
    public["hook"] = GrammarLogitsProcessor
    classes = {name: value for name, value in public.items() if inspect.isclass(value)}
    members = {f"{name}.{key}": value for name, cls in classes.items() for key, value in _members(cls)}
    functions = {name: value for name, value in (public | members).items() if name not in classes}
    main, commands = _parsers()
    parsers = {"grammarkit": main, **commands}
    return {
        "names": sorted(public | members),
        "signatures": {name: _parameters(value) for name, value in functions.items() if callable(value)},
        "bases": {name: [base.__name__ for base in cls.__mro__] for name, cls in classes.items()},
        "tuples": {name: list(cls._fields) for name, cls in classes.items() if issubclass(cls, tuple)},
        "flags": {
            f"{command} {name}": flag
            for command, parser in parsers.items()
            for name, flag in _flags(parser).items()
        },
        "settings": {name: _setting(name) for name in _READERS},
        "entry points": sorted(
            f"{point.group} {point.value}"
            for group in ("console_scripts", "vllm.general_plugins", "sglang.srt.plugins")
            for point in entry_points(group=group, name="grammarkit")
        ),
        "built-in grammars": sorted(builtin_paths()),
    }


def _members(cls):
    ours = [base for base in cls.__mro__ if "grammarkit" in base.__module__]
    for name in sorted({name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}):
        is_constructor = name in ("__init__", "__new__")
        if not name.startswith("_") or (name in _PROTOCOLS and not (is_constructor and cls in _MADE_BY_US)):
            yield name, getattr(cls, name, None)


def _parameters(function):
    """The name, kind and default of each. A native function has them only in its docstring."""
    if type(function).__module__ == "nanobind":
        arguments = ast.parse(f"def {function.__doc__.splitlines()[0]}: ...").body[0].args
        defaults = [None] * (len(arguments.args) - len(arguments.defaults))
        defaults += map(ast.unparse, arguments.defaults)
        pairs = zip(arguments.args, defaults, strict=True)
        return [[argument.arg, "POSITIONAL_OR_KEYWORD", default] for argument, default in pairs]
    return [
        [one.name, one.kind.name, None if one.default is one.empty else _shown(one.default)]
        for one in inspect.signature(function).parameters.values()
    ]


def _shown(value):
    """The default limits are recorded once, as the defaults of `Limits`, which may gain fields."""
    return "Limits()" if value == gk.Limits() else repr(value)


def _flags(parser):
    positionals = [action for action in parser._actions if not action.option_strings]
    named = {f"positional {index}": action for index, action in enumerate(positionals)}
    named |= {flag: action for action in parser._actions for flag in action.option_strings}
    return {
        name: {
            "nargs": action.nargs,
            "default": action.default,
            "const": action.const,
            "required": action.required,
            "repeats": isinstance(action, argparse._AppendAction),
            "choices": action.choices and list(action.choices),
        }
        for name, action in named.items()
    }


def _setting(name):
    """The default, and what each of some texts sets."""
    values = {"": _shown(_read_setting(name, ""))}
    for text in (*_SETTINGS_TRIED, "nodes=5"):
        try:
            value = _read_setting(name, text)
        except gk.GrammarkitError:
            continue
        values[text] = repr(getattr(value, "nodes", value))
    return values


def _read_setting(name, text):
    settings = Settings.from_environment({f"GRAMMARKIT_{name.upper()}": text})
    return (vars(settings) | settings.options._asdict())[name]


def _as_json(record):
    """One line for each entry, so that two records can be read as a diff."""

    def lines(part):
        if isinstance(part, list):
            return "[\n" + ",\n".join(map(json.dumps, part)) + "\n]"
        return "{\n" + ",\n".join(f"{json.dumps(key)}: {json.dumps(part[key])}" for key in part) + "\n}"

    return "{\n" + ",\n".join(f"{json.dumps(title)}: {lines(part)}" for title, part in record.items()) + "\n}"


if __name__ == "__main__":
    print(_as_json(describe()))
