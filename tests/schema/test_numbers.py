"""Bounds and multiples, against exact arithmetic."""

import json
import math
import random
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import grammarkit as gk
from tests.schema.support import END, check, grammar, refusal, small_vocabulary, walks

bounds = st.one_of(
    st.integers(-120, 120),
    st.integers(-9999, 9999).map(lambda hundredths: hundredths / 100),
    st.sampled_from(
        [2**53 + 1, 2**63 - 1, -(2**63), 2**64, 10**40, 1e-7, -1e-5, 1e16, 1e22, 5e-324, 1.7e308]
    ),
    st.floats(allow_nan=False, allow_infinity=False),
)
HOLDS = {
    "minimum": lambda value, bound: value >= bound,
    "exclusiveMinimum": lambda value, bound: value > bound,
    "maximum": lambda value, bound: value <= bound,
    "exclusiveMaximum": lambda value, bound: value < bound,
}
ranges = st.dictionaries(st.sampled_from(list(HOLDS)), bounds, min_size=1, max_size=2)


def is_valid(schema, text):
    """Bounds hold both for the decimal text and for what `json.loads` makes of it."""
    exact, parsed = Fraction(text), json.loads(text)
    return (
        parsed not in (math.inf, -math.inf)
        and (schema["type"] == "number" or isinstance(parsed, int))
        and ("multipleOf" not in schema or exact % Fraction(repr(schema["multipleOf"])) == 0)
        and all(
            holds(exact, Fraction(repr(schema[word]))) and holds(parsed, schema[word])
            for word, holds in HOLDS.items()
            if word in schema
        )
    )


def near(bound):
    whole = math.floor(bound)
    yield from (whole - 1, whole, whole + 1, -whole)
    yield from (float(bound), math.nextafter(bound, math.inf), math.nextafter(bound, -math.inf), bound / 2)


def compiled_or_none(schema):
    try:
        return grammar(schema)
    except gk.GrammarError as error:
        assert "no JSON value satisfies" in error.message
        return None


@settings(max_examples=300)
@given(kind=st.sampled_from(["integer", "number"]), limits=ranges)
def test_bounds_are_exact(kind, limits):
    schema = {"type": kind, **limits}
    built = compiled_or_none(schema)
    for text in walks(built, 6, steps=40) if built else ():
        assert is_valid(schema, text), text
    for value in (value for bound in limits.values() for value in near(bound)):
        accepted = built is not None and built.accepts(json.dumps(value))
        if (
            accepted
            or 0 < abs(value) < 10**32
            or (value and isinstance(value, float) and math.isfinite(value))
        ):
            assert accepted == is_valid(schema, json.dumps(value)), value


@settings(max_examples=150)
@given(
    kind=st.sampled_from(["integer", "number"]),
    step=st.sampled_from([1, 2, 7, 86400, 2**32, 0.5, 0.01, 0.07, 1.5, 0.125, 1e-8, 12.34]),
    limits=st.dictionaries(st.sampled_from(list(HOLDS)), st.integers(-300, 300) | st.just(0.35), max_size=2),
    times=st.integers(-30, 30),
)
def test_multiples_are_exact(kind, step, limits, times):
    schema = {"type": kind, "multipleOf": step, **limits}
    built = compiled_or_none(schema)
    for text in walks(built, 6, steps=40) if built else ():
        assert is_valid(schema, text), text
    for value in (times, round(times * step, 8), round((times + 0.5) * step, 9)):
        text = json.dumps(value)
        if "e" not in text and text != "-0.0":
            assert (built is not None and built.accepts(text)) == is_valid(schema, text), text


@pytest.mark.parametrize(
    ("schema", "accept", "reject"),
    [
        ({"type": "integer"}, ["0", "-7", "9" * 32], ["-0", "1.0", "1e2", "01", "+1", "9" * 33]),
        (
            {"type": "number"},
            ["-0", "1.50", "1E+5", "2e-300", "1.5e+300"],
            [".5", "1.", "1e400", "NaN", "2e+308"],
        ),
        ({"exclusiveMaximum": 1}, ["0.9999999999999999"], ["0.99999999999999999999", "1.0"]),
        ({"exclusiveMinimum": 0}, ["5e-324", "0.001"], ["1e-400", "0.0", "-0.0"]),
        ({"maximum": 2**63 - 1}, [str(2**63 - 1)], [str(2**63), f"{2**63 - 1}.0"]),
        ({"type": "integer", "minimum": 10**50}, [str(10**50), str(10**51)], [str(10**50 - 1)]),
        ({"multipleOf": 0.01}, ["0.07", "19.99", "3", "0.100"], ["0.075"]),
        ({"multipleOf": 1e-8}, ["0.00000003", "3e-08", "1.5e-07"], ["3e-09", "1.5e-08"]),
        ({"not": {"multipleOf": 0.5}}, ["0.25"], ["1", "1.50", "0.50000000000000000001"]),
    ],
)
def test_spellings(schema, accept, reject):
    built = grammar(schema)
    assert [text for text in accept + reject if built.accepts(text)] == accept


@pytest.mark.parametrize("step", [1, 3, 0.5, 0.25, 1.5, 0.1, 0.2, 0.07, 0.05])
def test_what_is_no_multiple_is_exact_to_the_last_double(step):
    """Only beside a point that is no double itself may its nearest neighbours be lost."""
    exact = Fraction(repr(step))
    built = grammar({"type": "number", "not": {"multipleOf": step}})

    def is_allowed(text):
        value = json.loads(text)
        return all(Fraction(reading) % exact for reading in (text, repr(value), value))

    wholes = {0, 6, 27, 10**15, *(2**power + offset for power in range(54) for offset in (-1, 0))}
    for point in (whole + times * Fraction(1, exact.denominator) for whole in wholes for times in (0, 1, 3)):
        for apart in range(-4, 5):
            value = float(point) + apart * math.ulp(point)
            if (
                "e" not in repr(value)
                and value < 2**52
                and (exact.denominator in (1, 2, 4) or (abs(apart) > 2 and value < 1e12))
            ):
                assert built.accepts(repr(value)) == is_allowed(repr(value)), value
        for thirds in range(-4, 5):
            text = (
                f"{Decimal(point.numerator) / point.denominator + Decimal(math.ulp(point)) * thirds / 3:.22f}"
            )
            assert is_allowed(text) or not built.accepts(text), text
    assert all(map(is_allowed, walks(built, 20, steps=40)))


def test_a_fraction_is_found_as_far_out_as_doubles_have_one():
    schema = {"type": "number", "not": {"type": "integer"}}
    check({**schema, "minimum": 2**52 - 1}, [2**52 - 0.5], [2**52, 2**52 - 1.5])
    check({**schema, "maximum": -7, "multipleOf": 0.5}, [-7.5, -1e15 - 0.5], [-8, -7.1, -6.5])
    assert "satisfies" in refusal({**schema, "minimum": 2**52}).message


def test_steps_combine():
    check({"type": "number", "allOf": [{"multipleOf": 0.4}, {"multipleOf": 0.6}]}, [1.2, 6], [0.4, 0.6])
    check({"type": "integer", "multipleOf": 1.5}, [3, -6], [1.5, 2])
    check({"type": "integer", "multipleOf": 2, "not": {"multipleOf": 3}}, [2, -8], [0, 6, 3])
    primes = [{"multipleOf": step} for step in (2, 3, 6.5, 7, 11, 37, 86399)]
    check({"type": "number", "not": {"anyOf": primes}}, [1, 5, 17.0, 6.25, -25], [0, 19.5, 74, 86399])
    check({"type": "integer", "minimum": 90, "maximum": 97, "not": {"anyOf": primes}}, [95, 97], [91, 93])


@pytest.mark.parametrize(
    "schema",
    [{"multipleOf": 5e-324}, {"multipleOf": 3e-40}, {"multipleOf": 7 * 10**40}, {"minimum": 10**500}],
)
def test_too_many_digits_are_refused(schema):
    assert "digits" in refusal(schema, gk.UnsupportedError).message


@pytest.mark.parametrize("seed", range(40))
def test_starts_that_share_a_state_have_the_same_multiples(seed):
    rng = random.Random(seed)
    step = Decimal(rng.choice([3, 7, 12, 37, 250, 3600, 86400])) / rng.choice([1, 1, 10, 1000])
    low, high = (rng.randrange(10 ** rng.randint(1, 9)) for _ in range(2))
    schema = {"type": "number", "multipleOf": float(step), "minimum": low, "maximum": low + high + 10**5}
    avoided = step * rng.choice([2, 7]) if seed % 4 == 0 else None
    schema |= {"not": {"multipleOf": float(avoided)}} if avoided else {}
    matcher = gk.compile(schema, small_vocabulary()).matcher()
    for _ in range(300):
        near = rng.choice([low, schema["maximum"], rng.randrange(10 ** rng.randint(1, 10))])
        value = abs((near // step + rng.randint(-3, 3)) * step + rng.choice([0, 0, 1, step / 2]))
        is_valid = (
            low <= value <= schema["maximum"] and value % step == 0 and not (avoided and value % avoided == 0)
        )
        text = f"{value:f}".encode()
        assert (matcher.validate_tokens([*text, END]) == len(text) + 1) == is_valid, (schema, text)


def test_new_multiples_soon_make_no_new_states():
    compiled = gk.compile({"type": "integer", "multipleOf": 86400}, small_vocabulary())
    for count in range(10**6, 10**6 + 20_000):
        assert compiled.matcher().accept_text(str(count * 86400))
    assert compiled.memory_bytes < 2**20
