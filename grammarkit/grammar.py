"""The public `Grammar`: a language, compiled as far as that is possible without a vocabulary."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from grammarkit.core import Cursor, Program
from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.expressions.built import Built
from grammarkit.limits import DEFAULT_LIMITS, Limits
from grammarkit.recipe import Recipe, add_reasoning, build, check_limits, rebuild

if TYPE_CHECKING:
    from grammarkit.files import GrammarFile

Whitespace = Literal["flexible", "compact", "spaced", "any"]
KeyOrder = Literal["schema", "any"]
Unsupported = Literal["error", "warn"]


class Grammar:
    """A frozen set of texts. Make one with a `from_*` method, and share it freely.

    Each method raises `GrammarError` for a fault in its source: `UnsupportedError` if the source is valid but
    cannot be enforced, and `LimitError` if it needs more than `limits` allow. A grammar pickles as its source
    and options, so later releases can load it.
    """

    _built: Built
    _recipe: Recipe
    _answer: Grammar | None = None
    """The grammar of which this is the `after_reasoning`."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(
            "make a Grammar with from_json_schema, from_regex, from_ebnf or another from_* method"
        )

    @classmethod
    def _of(cls, built: Built, recipe: Recipe) -> Grammar:
        grammar = object.__new__(cls)
        grammar._built = built
        grammar._recipe = recipe
        return grammar

    @classmethod
    def from_json_schema(
        cls,
        schema: Any,
        *,
        whitespace: Whitespace = "flexible",
        key_order: KeyOrder = "schema",
        extra_keys: bool | None = None,
        unsupported: Unsupported = "error",
        resources: Mapping[str, Any] | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Grammar:
        """The JSON texts that are valid for a schema.

        schema: a dict, a bool, JSON text, or a Python type such as a pydantic model or `list[int]`.
        whitespace: "flexible" allows nothing, one space, or a line break and an indent after `{ [ , :` and
            before `} ]`. "compact" allows none, "spaced" is as `json.dumps` writes, "any" is all of JSON's.
        key_order: "schema" writes keys in the order that the schema lists them, "any" in any order.
        extra_keys: False closes each object that declares properties and is silent on others. The default is
            True for a schema, and False for a Python type unless it allows extras.
        unsupported: "warn" enforces the rest of the schema and lists each relaxed keyword in `warnings`.
        resources: the schema at each URI that a `$ref` names. Nothing is ever fetched.
        """
        options = _schema_options(whitespace, key_order, extra_keys, unsupported, resources)
        try:
            return cls._of(*build("json_schema", (schema,), options, limits))
        except GrammarError:
            if (clearer := _other_source(schema)) is None:
                raise
        raise clearer

    @classmethod
    def from_regex(cls, pattern: str, *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
        r"""The texts that a pattern matches in full.

        The syntax is ECMA-262's, plus Python's common forms. `\d` and `\w` are ASCII.
        """
        return cls._of(*build("regex", (_text(pattern, "a regex"),), {}, limits))

    @classmethod
    def from_ebnf(cls, text: str, start: str = "root", *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
        """The language of the rule `start`, written in llama.cpp's GBNF or XGrammar's EBNF."""
        arguments = (_text(text, "an EBNF grammar"), _text(start, "the start rule"))
        return cls._of(*build("ebnf", arguments, {}, limits))

    @classmethod
    def from_lark(cls, text: str, start: str = "start", *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
        """What lark's Earley parser accepts for the rule `start`, with `lexer="dynamic_complete"`."""
        arguments = (_text(text, "a Lark grammar"), _text(start, "the start rule"))
        return cls._of(*build("lark", arguments, {}, limits))

    @classmethod
    def from_choices(cls, strings: Iterable[str], *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
        """Exactly one of the strings."""
        if isinstance(strings, str | bytes) or not isinstance(strings, Iterable):
            raise GrammarError(f"choices must be a list of strings, not {type(strings).__name__}")
        return cls._of(*build("choices", (list(strings),), {}, limits))

    @classmethod
    def from_structural_tag(
        cls,
        tag: Mapping[str, Any] | str,
        *,
        whitespace: Whitespace = "flexible",
        key_order: KeyOrder = "schema",
        extra_keys: bool | None = None,
        unsupported: Unsupported = "error",
        resources: Mapping[str, Any] | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Grammar:
        """The outputs that an XGrammar structural tag describes.

        tag: a dict or JSON text, with `format` or with the legacy `structures` and `triggers`.
        The options are those of `from_json_schema`, for the schemas inside the tag.
        """
        options = _schema_options(whitespace, key_order, extra_keys, unsupported, resources)
        return cls._of(*build("structural_tag", (tag,), options, limits))

    @classmethod
    def from_tools(
        cls,
        tools: Iterable[Any],
        format: str = "hermes",
        tool_choice: str | Mapping[str, Any] | None = "auto",
        parallel: bool = True,
        *,
        whitespace: Whitespace = "flexible",
        key_order: KeyOrder = "schema",
        extra_keys: bool | None = None,
        unsupported: Unsupported = "error",
        resources: Mapping[str, Any] | None = None,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Grammar:
        """A reply that calls tools, written as one family of models writes it.

        tools: OpenAI, MCP or Anthropic tool definitions.
        format: "hermes" (or "qwen"), "llama3" or "mistral".
        tool_choice: "auto" allows text or calls, "required" only calls and "none" only text. A tool's name,
            or OpenAI's `{"type": "function", "function": {"name": ...}}`, requires a call of that tool.
        parallel: whether one reply may hold several calls.
        The other options are those of `from_json_schema`, for the tools' arguments.
        """
        if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
            raise GrammarError(f"tools must be a list of tool definitions, not {type(tools).__name__}")
        options = _schema_options(whitespace, key_order, extra_keys, unsupported, resources)
        options.update(format=format, tool_choice=tool_choice, parallel=parallel)
        return cls._of(*build("tools", (list(tools),), options, limits))

    @classmethod
    def from_file(
        cls,
        path: str | os.PathLike[str],
        kind: str | None = None,
        *,
        limits: Limits = DEFAULT_LIMITS,
        **options: Any,
    ) -> Grammar:
        """The grammar in a file of UTF-8, UTF-16 or UTF-32. Raises `OSError` if the file cannot be opened.

        kind: "json_schema", "structural_tag", "regex", "ebnf" or "lark". By default the extension tells:
            .json .yaml .yml (a schema, unless it holds a structural tag), .regex, .ebnf .gbnf or .lark.
        options: those of the `from_*` method of that kind.

        A relative `$ref` reads the file that it names. For a stranger's schema use `from_json_schema`, which
        reads no files.
        """
        from grammarkit.files import read_source

        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must be a str or a Path, not {type(path).__name__}")
        return cls._from_source(read_source(path, kind, check_limits(limits)), limits, options)

    @classmethod
    def builtin(cls, name: str, *, limits: Limits = DEFAULT_LIMITS, **options: Any) -> Grammar:
        """A grammar that ships with grammarkit: "json", "sql", "arithmetic", "csv", "python" or "person".

        The error for any other name lists them all. The options are those of `from_file`.
        """
        from grammarkit.files.builtin import builtin_path

        return cls.from_file(builtin_path(_text(name, "the name of a grammar")), limits=limits, **options)

    @classmethod
    def _from_source(cls, source: GrammarFile, limits: Limits, options: dict[str, Any]) -> Grammar:
        kind, content = source.parse(limits)
        if kind == "json_schema" and source.path is not None:
            from grammarkit.files import Neighbours

            options = {**options, "retrieve": Neighbours(source.path.parent, limits)}
            return cls._of(*build(kind, (content,), options, limits))
        if kind == "lark" and source.path is not None and "%import" in content:
            start = _text(options.pop("start", "start"), "the start rule")
            options = {**options, "folder": str(source.path.parent.absolute()), "imported": {}}
            return cls._of(*build(kind, (content, start), options, limits))
        grammar: Grammar = getattr(cls, f"from_{kind}")(content, limits=limits, **options)
        return grammar

    def after_reasoning(self, end: str = "</think>") -> Grammar:
        """Free text up to the marker `end`, then this grammar. With a budget, the thinking ends in time.

        Up to two line breaks may follow the marker, unless `end` ends in one of its own.
        """
        grammar = self._of(*add_reasoning(self._built, self._recipe, _text(end, "the end of reasoning")))
        grammar._answer = self
        return grammar

    @property
    def warnings(self) -> list[GrammarWarning]:
        """What a careful author would want to know, each with its place."""
        return list(self._built.warnings)

    def accepts(self, text: str | bytes) -> bool:
        """Whether the whole text is in the language. Bytes are read as UTF-8."""
        if not isinstance(text, str | bytes):
            raise TypeError(f"text must be a str or bytes, not {type(text).__name__}")
        data = text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text
        cursor = Cursor(self._program)
        return cursor.feed(data) == len(data) and cursor.can_stop

    def sample(self, seed: int | None = None) -> str:
        """A random valid text; the same one for the same seed."""
        from grammarkit.expressions.sample import sample_text

        if seed is not None and not hasattr(seed, "__index__"):
            raise TypeError(f"seed must be an integer or None, not {type(seed).__name__}")
        return sample_text(self._built, None if seed is None else int(seed), self._limits)

    @property
    def _limits(self) -> Limits:
        return self._recipe.limits

    @cached_property
    def _program(self) -> Program:
        return Program(self._built.pool, self._built.root, self._limits)

    def __repr__(self) -> str:
        return f"<Grammar from {self._recipe.kind}>"

    def __getstate__(self) -> dict[str, Any]:
        return self._recipe.as_state()

    def __setstate__(self, state: dict[str, Any]) -> None:
        grammar = self._of(*rebuild(state))
        for end in state["reasoning_ends"]:
            grammar = grammar.after_reasoning(end)
        vars(self).update(vars(grammar))

    def __copy__(self) -> Grammar:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Grammar:
        return self


def _text(value: object, what: str) -> str:
    if isinstance(value, str):
        return value
    hint = "Grammar.from_file reads a file" if isinstance(value, os.PathLike) else None
    raise GrammarError(f"{what} must be a str, not {type(value).__name__}", hint=hint)


def _other_source(source: object) -> GrammarError | None:
    """The error for what was taken for a schema, and is a source of another kind."""
    from grammarkit.files import is_structural_tag

    if is_structural_tag(source):
        return GrammarError("this is a structural tag, not a schema", "#", "use Grammar.from_structural_tag")
    if isinstance(source, os.PathLike):
        hint = "Grammar.from_file reads a file"
    elif isinstance(source, re.Pattern):
        hint = "pass its `pattern` to Grammar.from_regex"
    elif isinstance(source, Grammar) or isinstance(getattr(source, "grammar", None), Grammar):
        hint = "it is already built: use it as it is, or pass it to `generate` as `grammar=`"
    else:
        return None
    return GrammarError(f"a {type(source).__name__} is not a schema", hint=hint)


def _schema_options(
    whitespace: Whitespace,
    key_order: KeyOrder,
    extra_keys: bool | None,
    unsupported: Unsupported,
    resources: Mapping[str, Any] | None,
) -> dict[str, Any]:
    return {
        "whitespace": whitespace,
        "key_order": key_order,
        "extra_keys": extra_keys,
        "unsupported": unsupported,
        "resources": resources,
    }
