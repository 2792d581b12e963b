"""The public `Grammar`: a language, compiled as far as that is possible without a vocabulary."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from grammarkit.errors import GrammarError, GrammarWarning
from grammarkit.limits import DEFAULT_LIMITS, Limits, check_limits
from grammarkit.options import SchemaKeywords, lists_options, schema_options
from grammarkit.recipe import joints, steps, storage
from grammarkit.recipe.tree import Recipe
from grammarkit.syntax.notations import read_as

if TYPE_CHECKING:
    import sqlite3

    from lark.indenter import Indenter
    from typing_extensions import Unpack

    from grammarkit.files import GrammarFile
    from grammarkit.files.contents import Excerpt

_LARK_OPTIONS = {"start", "lexer", "postlex", "terminals"}


class Grammar:
    """A frozen set of texts. Make one with a `from_*` method, and share it freely.

    Each method raises `GrammarError` for a fault in its source: `UnsupportedError` if the source is valid but
    cannot be enforced, and `LimitError` if it needs more than `limits` allow. A grammar pickles as its source
    and options, so later releases can load it.
    """

    _recipe: Recipe

    def __init__(self, *args: object, **kwargs: object) -> None:
        raise TypeError(
            "make a Grammar with from_json_schema, from_regex, from_ebnf or another from_* method"
        )

    @classmethod
    @lists_options
    def from_json_schema(
        cls, schema: Any, *, limits: Limits = DEFAULT_LIMITS, **options: Unpack[SchemaKeywords]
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
        all_keys: True has each declared key written whose value may be null.
        indent: white space exactly as `json.dumps(indent=n)` writes it, in place of `whitespace`.
        quotes: a text. A string with `"format": "quote"`, or a `Quote`, is a stretch of it.
        dialect: "loose" reads the schema as the tool that wrote it meant it, and warns of each such place.
        """
        try:
            return _made(cls, steps.schema_step(schema, schema_options(options)), limits)
        except GrammarError:
            if (clearer := _other_source(schema)) is None:
                raise
        raise clearer

    @classmethod
    def from_regex(cls, pattern: str, *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
        r"""The texts that a pattern matches in full.

        The syntax is ECMA-262's, plus Python's common forms. `\d` and `\w` are ASCII.
        """
        return _made(cls, steps.Regex(_text(pattern, "a regex")), limits)

    @classmethod
    def from_ebnf(
        cls, text: str, start: str = "root", *, notation: str = "gbnf", limits: Limits = DEFAULT_LIMITS
    ) -> Grammar:
        """The language of the rule `start`.

        notation: "gbnf" is llama.cpp's GBNF and XGrammar's EBNF. "w3c", "iso" (ISO 14977) and "abnf" are as
            standards print them, and start at their first rule if none is named `root`.
        """
        step = steps.Ebnf(_text(text, "an EBNF grammar"), _text(start, "the start rule"), notation)
        with read_as(text, notation=notation):
            return _made(cls, step, limits)

    @classmethod
    def from_lark(
        cls,
        text: str,
        start: str = "start",
        *,
        lexer: str = "dynamic_complete",
        postlex: Indenter | None = None,
        terminals: Mapping[str, Iterable[str] | re.Pattern[str]] | None = None,
        dialect: str = "lark",
        limits: Limits = DEFAULT_LIMITS,
    ) -> Grammar:
        """What lark accepts for the rule `start`.

        lexer: "dynamic_complete" as its Earley parser reads; "contextual" or "basic" as its LALR parser does.
        postlex: a lark `Indenter`, for one of the last two.
        terminals: for a name, a list of texts or a compiled regex, which defines or replaces that terminal.
        dialect: "llguidance" reads the text as llguidance does, with its additions and its greedy lexer.
        """
        text, start = _text(text, "a Lark grammar"), _text(start, "the start rule")
        step = steps.lark_step(text, start, lexer=lexer, postlex=postlex, terminals=terminals)
        with read_as(text, dialect=dialect):
            if dialect != "llguidance":
                return _made(cls, step, limits)
            if step.lexer != steps.Lark.lexer:
                raise GrammarError('llguidance has its own lexer: `lexer` is for dialect="lark"')
            return _made(cls, steps.Llguidance(text, start, step.terminals), limits)

    @classmethod
    def from_database(
        cls,
        database: sqlite3.Connection | str | os.PathLike[str] | Mapping[str, Iterable[str]],
        *,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Grammar:
        """One SQLite `SELECT` that names only the tables and columns of a database.

        database: a connection, the path of a file, or the names of each table's columns.
        """
        from grammarkit.files.database import names_in

        return _made(cls, steps.Database(*names_in(database)), limits)

    @classmethod
    def from_choices(cls, strings: Iterable[str], *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
        """Exactly one of the strings."""
        if isinstance(strings, str | bytes) or not isinstance(strings, Iterable):
            raise GrammarError(f"choices must be a list of strings, not {type(strings).__name__}")
        return _made(cls, steps.Choices(list(strings)), limits)

    @classmethod
    def from_quote(cls, source: str, *, limits: Limits = DEFAULT_LIMITS) -> Grammar:
        """A stretch of the source that is not empty, and cuts no word."""
        return _made(cls, steps.Quotation(_text(source, "the text to quote")), limits)

    @classmethod
    def from_text(
        cls,
        until: str | Sequence[str] | None = None,
        max_chars: int | None = None,
        *,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Grammar:
        """Free text that does not hold `until`, or any of a list of such texts. It may be empty."""
        return _made(cls, joints.Text(until, max_chars), limits)

    @classmethod
    @lists_options
    def from_structural_tag(
        cls,
        tag: Mapping[str, Any] | str,
        *,
        limits: Limits = DEFAULT_LIMITS,
        **options: Unpack[SchemaKeywords],
    ) -> Grammar:
        """The outputs that an XGrammar structural tag describes.

        tag: a dict or JSON text, with `format` or with the legacy `structures` and `triggers`.
        The options are those of `from_json_schema`, for the schemas inside the tag.
        """
        return _made(cls, steps.StructuralTag(tag, schema_options(options)), limits)

    @classmethod
    @lists_options
    def from_tools(
        cls,
        tools: Iterable[Any],
        format: str = "hermes",
        tool_choice: str | Mapping[str, Any] | None = "auto",
        parallel: bool = True,
        *,
        limits: Limits = DEFAULT_LIMITS,
        **options: Unpack[SchemaKeywords],
    ) -> Grammar:
        """A reply that calls tools, written as one family of models writes it.

        tools: OpenAI, MCP or Anthropic tool definitions, as dicts or pydantic objects. The schema is in
            `parameters`, `inputSchema` or `input_schema`; a tool without one takes `{}`. A `custom` tool's
            regex is Rust's, and its Lark is llguidance's, without `%json` or tokens.
        format: "hermes" (or "qwen"), "llama3", "mistral", "pythonic", or the name of one of XGrammar's
            built-in formats, such as "glm_4_7", "harmony" or "qwen_3_coder".
        tool_choice: "auto" allows text or calls, "required" only calls and "none" only text. A tool's name,
            or OpenAI's `{"type": "function", "function": {"name": ...}}`, requires a call of that tool.
            `{"type": "allowed_tools", "mode": ..., "tools": [...]}` allows only those tools. Mistral's "any"
            and Anthropic's choices, with `disable_parallel_tool_use`, work too.
        parallel: whether one reply may hold several calls.
        The other options are those of `from_json_schema`, for the tools' arguments.
        """
        if isinstance(tools, str | bytes | Mapping) or not isinstance(tools, Iterable):
            raise GrammarError(f"tools must be a list of tool definitions, not {type(tools).__name__}")
        return _made(
            cls, steps.Tools(list(tools), format, tool_choice, parallel, schema_options(options)), limits
        )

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

        path: may go on to one schema of a larger file, as `api.yaml#/components/schemas/Pet` or
            `tools.json#get_weather` does. `models.py:Book` imports that file, and takes the type from it.
        kind: "json_schema", "structural_tag", "regex", "ebnf", "w3c", "iso", "abnf", "lark" or "llguidance".
            By default the extension tells: .json .yaml .yml (a schema, unless it holds a structural tag),
            .regex, .ebnf .gbnf, .w3c .bnf, .iso .isoebnf, .abnf or .lark.
        options: those of the `from_*` method of that kind.

        A relative `$ref` reads the file that it names. For a stranger's schema use `from_json_schema`, which
        reads no files.
        """
        from grammarkit.files import read_source

        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must be a str or a Path, not {type(path).__name__}")
        return grammar_in(read_source(path, kind, check_limits(limits)), limits, options, cls)

    @classmethod
    def builtin(cls, name: str, *, limits: Limits = DEFAULT_LIMITS, **options: Any) -> Grammar:
        """A grammar that ships with grammarkit: "json", "sql", "arithmetic", "csv", "python" or "person".

        The error for any other name lists them all. The options are those of `from_file`.
        """
        from grammarkit.files.builtin import builtin_path

        return cls.from_file(builtin_path(_text(name, "the name of a grammar")), limits=limits, **options)

    def after_reasoning(self, end: str = "</think>") -> Grammar:
        """Free text up to the marker `end`, then this grammar. With a budget, the thinking ends in time.

        Up to two line breaks may follow the marker, unless `end` ends in one of its own.
        """
        return _joined(joints.AfterReasoning(end), self)

    def __add__(self, other: Grammar | str) -> Grammar:
        """This grammar, and then the other. A `str` is that text."""
        return _joined(joints.Series(), self, other) if isinstance(other, Grammar | str) else NotImplemented

    def __radd__(self, other: str) -> Grammar:
        return _joined(joints.Series(), other, self) if isinstance(other, str) else NotImplemented

    def __or__(self, other: Grammar | str) -> Grammar:
        """This grammar or the other. A `str` is that text."""
        return _joined(joints.Choice(), self, other) if isinstance(other, Grammar | str) else NotImplemented

    def __ror__(self, other: str) -> Grammar:
        return _joined(joints.Choice(), other, self) if isinstance(other, str) else NotImplemented

    def optional(self) -> Grammar:
        """This grammar, or the empty text."""
        return _joined(joints.Maybe(), self)

    def repeat(self, min: int = 0, max: int | None = None, separator: Grammar | str | None = None) -> Grammar:
        """From `min` to `max` texts of this grammar, with `separator` between them. `None` is no limit."""
        if not isinstance(separator, Grammar | str | None):
            raise GrammarError(f"separator must be a Grammar or a str, not {type(separator).__name__}")
        return _joined(joints.Repeat(min, max), self, *([] if separator is None else [separator]))

    def named(self, name: str) -> Grammar:
        """The same texts. `parse` gives this part's value under the name."""
        return _joined(joints.Named(name), self)

    def parse(self, text: str) -> Any:
        """The value of a text: a schema's or a type's, else a dict of the named parts, else the text.

        Where a text splits in several ways the parts choose from the left: free text takes as little as it
        can, any other part as much, and `|` its first option. Raises `GrammarError`, a `ValueError`, with the
        place and what was expected there. A Python type's own validators may raise `ValueError` too.
        """
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, not {type(text).__name__}")
        return self._recipe.checked_value(text)

    @property
    def warnings(self) -> list[GrammarWarning]:
        """What a careful author would want to know, each with its place."""
        return list(self._recipe.built.warnings)

    def accepts(self, text: str | bytes) -> bool:
        """Whether the whole text is in the language. Bytes are read as UTF-8."""
        if not isinstance(text, str | bytes):
            raise TypeError(f"text must be a str or bytes, not {type(text).__name__}")
        return self._recipe.accepts(text)

    def sample(self, seed: int | None = None) -> str:
        """A random valid text; the same one for the same seed.

        It is meant to be read, so it favours short texts, printable ASCII and declared properties.
        """
        from grammarkit.expressions.sample import sample_text

        if seed is not None and not hasattr(seed, "__index__"):
            raise TypeError(f"seed must be an integer or None, not {type(seed).__name__}")
        return sample_text(self._recipe.built, None if seed is None else int(seed), self._recipe.limits)

    def dump(self) -> str:
        """The compiled expressions, with the source's rule names and keys. The layout may change."""
        from grammarkit.expressions.listing import dump

        return dump(self._recipe.built)

    def __repr__(self) -> str:
        recipe = self._recipe
        while len(recipe.parts) == 1:
            recipe = recipe.parts[0]
        return f"<Grammar from {recipe.kind}>"

    def __getstate__(self) -> dict[str, Any]:
        return storage.store(self._recipe)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._recipe = storage.load(state)

    def __copy__(self) -> Grammar:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Grammar:
        return self


def recipe_of(grammar: Grammar) -> Recipe:
    """The inside of a grammar, for the rest of the package. A method would be public."""
    return grammar._recipe  # noqa: SLF001


def grammar_in(
    file: GrammarFile, limits: Limits, options: dict[str, Any], cls: type[Grammar] = Grammar
) -> Grammar:
    """The grammar of a file that has been read. Unlike a text, it may refer to the files around it."""
    from grammarkit.files.builtin import builtin_options

    kind, content = file.parse(limits, options.get("resources"))
    options = builtin_options(file.path) | file.options | options
    if kind == "json_schema" and file.notation != "python":
        return grammar_of(content, limits, options, cls)
    if kind == "lark" and file.path is not None and "%import" in content and options.keys() <= _LARK_OPTIONS:
        start = _text(options.get("start", "start"), "the start rule")
        others = {name: value for name, value in options.items() if name != "start"}
        return _made(cls, steps.lark_step(content, start, str(file.path.parent.absolute()), **others), limits)
    grammar: Grammar = getattr(cls, f"from_{kind}")(content, limits=limits, **options)
    return grammar


def grammar_of(
    excerpt: Excerpt, limits: Limits, options: dict[str, Any], cls: type[Grammar] = Grammar
) -> Grammar:
    """The grammar of one schema in a file."""
    folder, documents = excerpt.neighbours.folder, excerpt.neighbours.documents
    step = steps.Schema(
        excerpt.document, schema_options(options), folder, documents if folder else None, excerpt.start
    )
    return _made(cls, step, limits)


def _made(cls: type[Grammar], step: steps.Instruction, limits: Limits, *parts: Recipe) -> Grammar:
    grammar = object.__new__(cls)
    grammar._recipe = Recipe(step, check_limits(limits), parts)
    return grammar


def _joined(joint: joints.Joint, *parts: Grammar | str) -> Grammar:
    """The whole has, for each limit, the largest of its parts'."""
    grammars = [part for part in parts if isinstance(part, Grammar)]
    limits, other = recipe_of(grammars[0]).limits, recipe_of(grammars[-1]).limits
    if limits is not other and limits != other:
        limits = Limits(**{name: max(value, getattr(other, name)) for name, value in vars(limits).items()})
    recipes = [Recipe(joints.Literal(p), limits) if isinstance(p, str) else recipe_of(p) for p in parts]
    return _made(type(grammars[0]), joint, limits, *recipes)


def _text(value: object, what: str) -> str:
    if isinstance(value, str):
        return value
    hint = "Grammar.from_file reads a file" if isinstance(value, os.PathLike) else None
    raise GrammarError(f"{what} must be a str, not {type(value).__name__}", hint=hint)


def _other_source(source: object) -> GrammarError | None:
    """The error for what was taken for a schema, and is a source of another kind."""
    from grammarkit.files.outline import is_structural_tag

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
