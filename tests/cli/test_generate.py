import json
import re

import jsonschema
import pytest

pytest.importorskip("torch")
pytest.importorskip("transformers")

from grammarkit.cli.arguments import DEFAULT_MODEL
from grammarkit.files.builtin import builtin_path
from tests.generation.support import load_tokenizer, tiny_llama

PERSON = json.loads(builtin_path("person").read_text())


@pytest.fixture(scope="module")
def random_model(tmp_path_factory):
    """The folder of a model with random weights, which never closes a string of its own accord."""
    folder = tmp_path_factory.mktemp("model")
    tokenizer = load_tokenizer(DEFAULT_MODEL)
    tokenizer.save_pretrained(folder)
    tiny_llama(len(tokenizer)).save_pretrained(folder)
    return str(folder)


def test_the_default_model_describes_a_person(cli):
    load_tokenizer(DEFAULT_MODEL)  # Skips if the hub cannot be reached.
    prompt = "Extract as JSON: Ada Lovelace, born in 1815, was a British mathematician."
    status, out, _ = cli("generate", str(builtin_path("person")), "--ask", prompt)
    assert status == 0
    jsonschema.validate(json.loads(out), PERSON)
    assert list(json.loads(out).values()) == ["Ada Lovelace", 1815, "British", "Mathematician"]


def test_an_output_closed_by_the_budget_is_valid_and_gets_a_warning(cli, random_model):
    status, out, err = cli("generate", "person", "Hi", "--model", random_model, "--max-new-tokens", "40")
    assert status == 0 and "--max-new-tokens" in err
    assert "for prompt" not in err
    jsonschema.validate(json.loads(out), PERSON)


def test_a_budget_that_is_too_small_is_wrong_usage(cli, random_model):
    status, out, err = cli("generate", "person", "Hi", "--model", random_model, "--max-new-tokens", "3")
    assert (status, out) == (2, "") and "shortest output" in err


def test_sampling_follows_the_seed(cli, write, random_model):
    argv = [
        "generate",
        write("a.regex", "[0-9]{8}"),
        "-",
        "--model",
        random_model,
        "--temperature",
        "2",
        "-n",
        "2",
    ]
    first, again, other = (cli(*argv, "--seed", seed, stdin=b"Hi\n").out for seed in "112")
    assert first == again != other and re.fullmatch(r"([0-9]{8}\n){2}", first)


def test_a_terminal_gets_the_same_text_as_a_stream(cli, write, random_model, terminal):
    argv = ["generate", write("a.regex", "[a-z]{30}"), "Hi", "--model", random_model, "--system", "Be brief."]
    piped = cli(*argv).out
    terminal()
    assert cli(*argv).out == piped and re.fullmatch("[a-z]{30}\n", piped)


def test_an_output_cut_by_a_stop_is_a_fault(cli, write, random_model):
    status, out, err = cli(
        "generate", write("a.regex", "a;b"), "Hi", "--model", random_model, "--stop", ";", "--raw"
    )
    assert (status, out) == (1, "a\n") and "error" in err


def test_a_folder_that_holds_no_model_is_named(cli, tmp_path):
    status, _, err = cli("generate", "person", "Hi", "--model", str(tmp_path))
    assert status == 2 and "cannot load the model" in err


def test_ask_quotes_the_prompt_and_streams_the_same_text(cli, write, random_model, terminal):
    quote = {"type": "string", "format": "quote"}
    schema = {
        "properties": {"a": quote, "b": {"type": "array", "items": quote, "minItems": 2, "maxItems": 2}}
    }
    path = write("a.json", json.dumps(schema | {"type": "object", "required": ["a", "b"]}))
    argv = ["generate", path, "red green blue", "--model", random_model, "--ask"]
    piped = cli(*argv).out
    assert all(part in "red green blue" for part in [json.loads(piped)["a"], *json.loads(piped)["b"]])
    terminal()
    assert cli(*argv).out == piped


def test_each_line_gets_an_answer_from_a_file_of_quotes(cli, write, random_model):
    flags = ["--model", random_model, "--lines", "--think", "--max-new-tokens", "24"]
    path = write("a.json", '{"type": "string", "format": "quote"}')
    status, out, _ = cli(
        "generate", path, "-", *flags, "--quotes", write("q.txt", "one"), stdin=b"a\r\n\nb\n"
    )
    assert (status, out) == (0, '"one"\n"one"\n')


def test_ask_warns_of_the_budget(cli, random_model):
    status, out, err = cli(
        "generate", "person", "Hi", "--model", random_model, "--ask", "--max-new-tokens", "36"
    )
    assert status == 0 and "the token budget shaped the value" in err and "--max-new-tokens" in err
    assert "for prompt" not in err
    jsonschema.validate(json.loads(out), PERSON)


def test_choose_gives_probabilities(cli, write, random_model):
    out = cli(
        "generate", write("a.json", '{"enum": ["yes", "no"]}'), "Hi", "--model", random_model, "--choose"
    ).out
    probabilities = json.loads(out)["probabilities"]
    assert json.loads(out)["label"] == max(["yes", "no"], key=probabilities.get)
    assert sum(probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--choose"], "an enum of strings"),
        (["--ask", "--stop", "x"], "do not go with --ask"),
        (["--indent", "2", "--whitespace", "any"], "--indent sets all"),
        (["--quotes", "missing.txt"], "missing.txt"),
    ],
)
def test_flags_that_cannot_hold_are_refused_before_the_model_loads(cli, flags, message):
    status, _, err = cli("generate", "person", "Hi", "--model", "/no/such/model", *flags)
    assert status == 2 and message in err


PARTS = """
import datetime, grammarkit as gk
G, Day = gk.Grammar, datetime.date
word, day = G.from_regex("[a-c]{9}").named("word"), G.from_json_schema(Day).named("day")
reply = word + ": " + day
rows = reply.repeat(2, 2, "; ")
"""


@pytest.mark.parametrize(("name", "grows"), [("reply", True), ("Day", True), ("rows", False)])
def test_ask_streams_a_grammar_of_parts(cli, write, random_model, terminal, monkeypatch, name, grows):
    argv = ["generate", write("parts.py", PARTS) + f":{name}", "Hi", "--model", random_model, "--ask"]
    piped, pieces = cli(*argv).out, []
    terminal()
    monkeypatch.setattr("grammarkit.cli.generate._show", pieces.append)
    assert cli(*argv).status == 0 and "".join(pieces) == piped and json.loads(piped)
    assert (len(pieces) > 4) == grows


def test_other_commands_take_a_grammar_of_parts(cli, write):
    file = write("parts.py", PARTS) + ":reply"
    assert cli("match", file, cli("sample", file).out.splitlines()[0]).status == 0
    assert cli("check", file).status == 0 and "word = " in cli("dump", file).out
    assert "cannot be drawn" in cli("draw", file).err
