"""`grammarkit check` for a JSON or YAML file: every schema in it."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from grammarkit.cli.diagnostics import Diagnostic
from grammarkit.cli.inputs import LARGE_TEXT, grammar_options, unconstrained
from grammarkit.cli.places import Finding, Places
from grammarkit.cli.progress import progress
from grammarkit.cli.terminal import visible
from grammarkit.errors import GrammarError, GrammarWarning, LimitError, restated, warnings_beside
from grammarkit.files.contents import Contents, Found, start_of
from grammarkit.files.outline import WRAPPER, Part, has_grammar, is_bare, name_of_tool, says_nothing
from grammarkit.grammar import Grammar, grammar_of
from grammarkit.options import schema_options
from grammarkit.pointers import Steps, as_pointer
from grammarkit.report import MOST_WARNINGS, brief
from grammarkit.schema.survey import Survey

if TYPE_CHECKING:
    from grammarkit.vocabulary import Vocabulary


class Checked(NamedTuple):
    diagnostics: list[Diagnostic]
    schemas: int | None = None
    """How many were checked, unless the file is itself one grammar."""


def findings_of(build: Callable[[], Grammar], vocabulary: Vocabulary | None) -> list[Finding]:
    try:
        grammar = build()
        if vocabulary is None:
            return [*grammar.warnings]
        from grammarkit.compiled import compile

        return [*compile(grammar, vocabulary).warnings]
    except GrammarError as error:
        return [*error.errors, *warnings_beside(error)]


def _moved(finding: Finding, location: str) -> Finding:
    if isinstance(finding, GrammarError):
        return restated(finding, finding.message, location)
    return GrammarWarning(finding.message, location, finding.hint)


class DataCheck:
    def __init__(
        self, places: Places, contents: Contents, vocabulary: Vocabulary | None, arguments: Namespace
    ) -> None:
        self._places = places
        self._contents = contents
        self._vocabulary = vocabulary
        self._limits = arguments.limits
        self._options = grammar_options(places, arguments)
        self._diagnostics: list[Diagnostic] = []

    def run(self, part: Part) -> Checked:
        if part.role == WRAPPER:
            part = self._contents.only_schema(part)
        found = self._contents.find(part, nested=True)
        self._note(found.faults)
        grammars = self._check_tools(found)
        schemas = found.schemas
        is_one_schema = bool(schemas) and schemas[0].steps == part.steps
        if is_one_schema and len(schemas) > 1 and says_nothing(part.value):
            schemas, is_one_schema = schemas[1:], False  # It only holds the others.
        if not schemas and not grammars:
            self._note([self._contents.no_schema(part)])
        documents: dict[Steps, list[Part]] = {}
        for schema in schemas:
            documents.setdefault(schema.base.steps, []).append(schema)
        is_slow, done = len(self._places.source.text) > LARGE_TEXT, count(1)
        with progress(f"Checking {visible(self._places.name)}", len(schemas), " schemas", is_slow) as show:
            for group in documents.values():
                is_schema = is_one_schema or not start_of(group[0])
                self._check_document(group, is_schema, lambda: show(next(done)))
        if is_one_schema and not self._diagnostics and says_nothing(part.value):
            self._note([unconstrained(self._contents, part)])
        self._diagnostics += self._places.repeated_keys(part.steps)
        return Checked(self._diagnostics, None if is_one_schema else len(schemas) + grammars)

    def _check_document(self, schemas: list[Part], is_schema: bool, advance: Callable[[], None]) -> None:
        """If the first `is_schema`, the others are its definitions. It is built as the library would."""
        excerpt = self._contents.excerpt(schemas[0])
        own = self._built(schemas[0]) if is_schema else []
        errors = [finding for finding in own if isinstance(finding, GrammarError)]
        # Building stops at a limit, at a cycle, and when its report is full. A survey goes on.
        may_hide_more = (errors or len(own) >= MOST_WARNINGS) and is_bare(schemas[0].value)
        if is_schema and len(schemas) == 1 and not may_hide_more:
            advance()
            return
        options = schema_options(self._options)
        survey = Survey(excerpt.document, self._limits, options, excerpt.neighbours, advance)
        has_met_limit = any(isinstance(error, LimitError) for error in errors)
        for finding in survey.findings([start_of(schema) for schema in schemas]):
            if has_met_limit and isinstance(finding, LimitError):
                continue
            is_needless = is_schema and not errors and isinstance(finding, GrammarError)
            if is_needless and not survey.is_malformed(finding):
                message = f"{finding.message}; the schema does not need this definition by itself"
                finding = GrammarWarning(message, finding.location)
            self._note([finding], excerpt.steps)
        if not is_schema and self._lacks_characters and not survey.report.errors:
            for schema in schemas:
                self._built(schema)

    @property
    def _lacks_characters(self) -> bool:
        """A vocabulary that has every byte can write any JSON."""
        if self._vocabulary is None:
            return False
        from grammarkit.vocabulary.vocabulary import inventory_of

        return inventory_of(self._vocabulary).alphabet is not None

    def _built(self, schema: Part) -> list[Finding]:
        excerpt = self._contents.excerpt(schema)
        findings = findings_of(partial(grammar_of, excerpt, self._limits, self._options), self._vocabulary)
        if schema.steps:  # What has no pointer still needs a place, among the file's other schemas.
            top = unquote(excerpt.start) or "#"
            findings = [one if isinstance(one.location, str) else _moved(one, top) for one in findings]
        self._note(findings, excerpt.steps)
        return findings

    def _check_tools(self, found: Found) -> int:
        """Their names, and those that have no schema. Returns how many of those have a grammar instead."""
        names: set[tuple[Steps, str]] = set()
        holders = {schema.steps[:length] for schema in found.schemas for length in range(len(schema.steps))}
        grammars = 0
        for tool in found.tools:
            name, where = name_of_tool(tool), as_pointer(tool.steps)
            if not isinstance(name, str) or not name:
                self._note([GrammarError("the tool has no name", where)])
                continue
            if (tool.steps[:-1], name) in names:
                self._note([GrammarError(f"an earlier tool has the name {brief(name)}", where)])
            names.add((tool.steps[:-1], name))
            if tool.steps not in holders:
                build = partial(Grammar.from_tools, [{"name": name} | tool.value], limits=self._limits)
                for finding in findings_of(build, None):
                    inside = str(finding.location or "").removeprefix("#/0")
                    self._note([_moved(finding, "#" + inside)], tool.steps)
                grammars += has_grammar(tool)
        return grammars

    def _note(self, findings: Iterable[Finding], root: Steps = ()) -> None:
        self._diagnostics += (self._places.diagnose(finding, root) for finding in findings)
