import pytest

import grammarkit as gk
from grammarkit.hosts.adapter.constraint import Constraint
from grammarkit.hosts.adapter.settings import Settings

TWO_KEYS = '{"properties": {"a": {}, "b": {}}, "type": "object"}'


def settings(**variables):
    return Settings.from_environment({f"GRAMMARKIT_{name}": text for name, text in variables.items()})


def test_unset_and_blank_variables_leave_the_defaults():
    assert settings(WHITESPACE=" ", DATA="unrelated") == Settings()


def test_numbers_switches_and_limits():
    read = settings(TOKEN_BUDGET="Off", CACHE_BYTES="1000", LIMITS="nodes=5, depth = 7")
    assert read == Settings(token_budget=False, cache_bytes=1000, limits=gk.Limits(nodes=5, depth=7))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("WHITESPACE", "none", "flexible, compact"),
        ("KEY_ORDER", "sorted", "schema, any"),
        ("UNSUPPORTED", "ignore", "error, warn"),
        ("TOKEN_BUDGET", "64", "1 or 0"),
        ("CACHE_BYTES", "1GB", "number of bytes"),
        ("CACHE_BYTES", "-1", "number of bytes"),
        ("LIMITS", "node=5", "nodes"),
        ("LIMITS", "nodes=0", "positive"),
    ],
)
def test_a_bad_value_names_its_variable(name, text, cause):
    with pytest.raises(gk.GrammarkitError, match=f"GRAMMARKIT_{name}={text} .*{cause}"):
        settings(**{name: text})


@pytest.mark.parametrize("kind", ["json", "structural_tag"])
@pytest.mark.parametrize(
    ("name", "strict", "loose", "text"),
    [
        ("WHITESPACE", "compact", "flexible", '{"a": 1}'),
        ("KEY_ORDER", "schema", "any", '{"b":1,"a":1}'),
        ("EXTRA_KEYS", "0", "1", '{"c":1}'),
    ],
)
def test_settings_reach_schemas_also_inside_tags(kind, name, strict, loose, text):
    tag = f'{{"type": "structural_tag", "format": {{"type": "json_schema", "json_schema": {TWO_KEYS}}}}}'
    constraint = Constraint(kind, TWO_KEYS if kind == "json" else tag)
    assert constraint.grammar(settings(**{name: loose})).accepts(text)
    assert not constraint.grammar(settings(**{name: strict})).accepts(text)


def test_json_object_stays_open_when_extra_keys_are_off():
    assert Constraint("json_object", "").grammar(settings(EXTRA_KEYS="0")).accepts('{"any": 1}')
