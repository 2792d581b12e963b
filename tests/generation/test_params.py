import dataclasses
import math
import subprocess
import sys

import numpy as np
import pytest

import grammarkit as gk

REALS = ["temperature", "top_p", "min_p", "repetition_penalty", "frequency_penalty", "presence_penalty"]
COUNTS = ["max_new_tokens", "n", "num_beams", "lookahead_candidates", "lookahead_depth", "top_k"]


@pytest.mark.parametrize(("temperature", "top_k"), [(0, 1), (9e-7, 1), (1e-6, 40), (0.7, 40)])
def test_a_tiny_temperature_is_greedy(temperature, top_k):
    assert gk.SamplingParams(temperature=temperature, top_k=40).top_k == top_k


def test_values_are_normalised_and_stay_so():
    params = gk.SamplingParams(
        stop="ab", stop_regex="c+", stop_token_ids={np.int64(7)}, logit_bias={"5": 1}, top_p=np.float32(0.5)
    )
    assert (params.stop, params.stop_regex, params.stop_token_ids) == (["ab"], ["c+"], [7])
    assert (params.logit_bias, params.top_k, type(params.top_p)) == ({5: 1.0}, -1, float)
    assert dataclasses.replace(params) == params


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[(name, value) for name in REALS for value in (math.nan, math.inf, -3, "1", None)],
        *[(name, value) for name in COUNTS for value in (0, -2, 1.5, math.nan, True)],
        ("top_p", 0),
        ("top_p", 1.1),
        ("min_p", 1.1),
        ("repetition_penalty", 0),
        ("repetition_penalty", 1e-40),
        ("temperature", 1e300),
        ("frequency_penalty", 2.5),
        ("min_new_tokens", -1),
        ("min_new_tokens", 129),
        ("seed", 2**64),
        ("stop", ""),
        ("stop", 5),
        ("stop_regex", "(a"),
        ("stop_token_ids", -1),
        ("logit_bias", [1]),
    ],
)
def test_a_bad_value_is_refused_by_name_and_value(name, value):
    with pytest.raises(ValueError, match=name) as refusal:
        gk.SamplingParams(**{name: value})
    assert repr(value) in str(refusal.value)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"logit_bias": {-4: 1}}, "logit_bias.*-4"),
        ({"logit_bias": {"x": 1}}, "logit_bias.*'x'"),
        ({"logit_bias": {4: math.nan}}, "logit_bias.*nan"),
        ({"logit_bias": {4: math.inf}}, "logit_bias.*not inf"),
        ({"temperature": 10**400}, "temperature"),
        ({"n": 3, "num_beams": 2}, "n is 3.*num_beams is 2"),
        ({"num_beams": 2, "lookahead_candidates": 3}, "num_beams is 2.*lookahead_candidates is 3"),
        ({"json_schema": {}, "regex": ""}, "json_schema={} and regex=''"),
        ({"regex": "a", "ebnf": "b"}, "regex='a' and ebnf='b'"),
        ({"json_schema": False, "structural_tag": "{}"}, "json_schema=False and structural_tag='{}'"),
    ],
)
def test_other_refusals(fields, message):
    with pytest.raises(ValueError, match=message):
        gk.SamplingParams(**fields)


def test_no_public_name_imports_torch():
    script = "import sys; from grammarkit import *; SamplingParams(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
