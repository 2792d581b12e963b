"""Hard schemas compile, and hostile ones meet a limit."""

import pytest

import grammarkit as gk
from grammarkit.expressions.cache import cached_part
from grammarkit.grammar import recipe_of
from tests import stress_inputs
from tests.schema.support import grammar, refusal

INTEGER = {"type": "integer"}
STRESS = [
    "enum_10k",
    "enum_10k_array",
    "optional_1000",
    "tools_300",
    "late_discriminator_100",
    "max_lengths_100",
]
STRESS += [
    "all_of_any_of_16",
    "max_length_100k",
    "min_length_2000",
    "string_20kb",
    "min_items_1000",
    "max_items_1m",
]
STRESS += [
    "nesting_200",
    "recursive_2000",
    "ambiguous_tree_40",
    "ref_fan_out_2^30",
    "pattern_and_length",
    "email",
]
STRESS += ["uri", "price", "multiple_of_86400", "schema_100k_deep", "ref_cycle"]


def nested(keyword, depth, schema=INTEGER):
    for _ in range(depth):
        schema = {keyword: [schema] if keyword.endswith("Of") else schema}
    return schema


def chain(length, link):
    links = {str(index): link({"$ref": f"#/$defs/{index + 1}"}) for index in range(length)}
    return {"$defs": {**links, str(length): INTEGER}, "$ref": "#/$defs/0"}


def doubling(depth):
    value = 1
    for _ in range(depth):
        value = [value, value]
    return value


@pytest.mark.parametrize("name", STRESS)
def test_stress_inputs(name):
    case = stress_inputs.CASES[name]()
    if case.text is None:
        with pytest.raises(gk.GrammarError, match=r"^.{1,200}$"):
            grammar(case.source)
    else:
        assert grammar(case.source).accepts(case.text)


@pytest.mark.parametrize("keyword", ["not", "allOf", "oneOf", "items", "contains", "unevaluatedProperties"])
def test_nesting_is_bounded_by_the_limit_and_not_by_pythons_stack(keyword):
    assert grammar(nested(keyword, 490)).accepts("1")
    assert "`nesting`" in refusal(nested(keyword, 5000), gk.LimitError).message


@pytest.mark.parametrize(
    "link",
    [lambda to: to, lambda to: {"allOf": [to]}, lambda to: {"anyOf": [to, to]}, lambda to: {"items": to}],
)
def test_a_long_chain_of_references(link):
    assert grammar(chain(3000, link)).accepts("1")


def test_a_dict_that_holds_itself_is_a_recursive_schema():
    schema = {"type": "array"}
    schema["items"] = schema
    assert grammar(schema).accepts("[[], [[]]]")


@pytest.mark.parametrize(
    "make",
    [
        lambda: {"oneOf": [{"minimum": index} for index in range(3000)]},
        lambda: {
            "allOf": [
                {"if": {"properties": {str(i): INTEGER}}, "then": {"minProperties": i}} for i in range(99)
            ]
        },
        lambda: {
            "anyOf": [{"properties": {str(i): INTEGER}} for i in range(30)],
            "unevaluatedProperties": False,
        },
        lambda: {"allOf": [{"multipleOf": 10**300 + index} for index in range(2000)]},
        lambda: {"anyOf": [{"minimum": i * 10**300, "maximum": i * 10**300 + 7**99} for i in range(2000)]},
        lambda: {"anyOf": [{"minimum": i, "not": {"multipleOf": 899}} for i in range(400)]},
        lambda: {"anyOf": [{"maximum": i, "multipleOf": 1e-300} for i in range(3000)]},
        lambda: {"not": {"prefixItems": [INTEGER] * 20_000}},
        lambda: {"allOf": [{"not": {"const": str(index)}} for index in range(20_000)]},
        lambda: {"enum": list(map(str, range(20_000))), "allOf": [{"pattern": f"|{i}"} for i in range(500)]},
        lambda: {"contains": INTEGER, "minContains": 10**9},
        lambda: {"const": doubling(60)},
        lambda: {"uniqueItems": True, "items": {"const": doubling(60)}},
    ],
)
def test_work_is_bounded(make):
    error = refusal(make(), gk.LimitError, limits=gk.Limits(algebra_work=20_000))
    assert "`algebra_work`" in error.message
    assert error.location.startswith("#")


def test_many_explorations_share_one_limit():
    fields = {str(i): {"pattern": f"(a|b)*a(a|b){{8}}{i}", "maxLength": 100} for i in range(300)}
    limits = gk.Limits(step_work=1_000_000)
    grammar(fields["0"], limits=limits)
    refusal({"properties": fields}, gk.LimitError, limits=limits)


def test_only_small_parts_are_kept_for_later_schemas():
    small, large = (recipe_of(grammar({"enum": stress_inputs.names(count)})).built for count in (1, 10_000))
    for built, is_kept in ((small, True), (large, False)):
        key = object()
        cached_part(key, lambda built=built: built)
        assert (cached_part(key, lambda: recipe_of(grammar(True)).built) is built) == is_kept


def test_huge_counts_cost_nothing():
    assert grammar({"maxLength": 10**30, "maxItems": 10**30, "maxProperties": 10**30}).accepts('{"a": 1}')
    assert not grammar({"minLength": 10**30, "minItems": 10**30}).accepts("[1]")


def test_a_huge_name_is_not_repeated_in_messages():
    assert len(str(refusal({"properties": {"y" * 10**6: {"type": 3}}}))) < 400
