import json
import subprocess
import sys

import jsonschema

from grammarkit import Grammar
from grammarkit.files.builtin import builtin_path


def test_samples_of_a_schema_are_one_to_a_line_and_follow_the_seed(cli):
    first, again, other = (
        cli("sample", "invoice", "-n", "20", "--seed", seed).out for seed in ("1", "1", "99")
    )
    assert first == again != other
    lines = first.removesuffix("\n").split("\n")
    assert len(set(lines)) == 20
    for line in lines:
        jsonschema.validate(json.loads(line), json.loads(builtin_path("invoice").read_text()))


def test_json_format_keeps_samples_of_several_lines_apart(cli):
    texts = json.loads(cli("sample", "csv", "-n", "9", "--seed", "3", "--format", "json").out)
    assert texts == [Grammar.builtin("csv").sample(seed) for seed in range(3, 12)]


def test_a_file_comes_before_the_builtin_of_that_name(cli, write):
    assert cli("sample", write("sql", "mine"), "--kind", "regex").out == "mine\n"


def test_control_characters_are_exact_in_a_pipe_and_escaped_on_a_terminal(cli, write, terminal):
    write("a.regex", r"\x1bc")
    assert cli("sample", "a.regex").out == "\x1bc\n"
    terminal()
    assert cli("sample", "a.regex").out == "\\x1bc\n"


def test_a_reader_that_leaves_ends_the_command_quietly():
    command = [sys.executable, "-m", "grammarkit", "sample", "sentiment", "-n", "10000000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_flag_for_another_kind_of_grammar_is_warned_of(cli):
    assert "--whitespace has no effect here" in cli("sample", "json", "--whitespace", "compact").err
    assert "--start has no effect here" in cli("sample", "person", "--start", "name").err
    assert cli("sample", "person", "--whitespace", "compact").err == cli("sample", "json").err == ""


def test_a_flag_cannot_be_abbreviated(cli):
    status, _, err = cli("sample", "person", "--see", "1")
    assert status == 2 and "did you mean `--seed`?" in err
