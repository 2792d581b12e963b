import json
import re
from pathlib import Path

import jsonschema
import pytest


def test_the_example_for_any_other_loop(capsys):
    pytest.importorskip("transformers")
    manual = (Path(__file__).parents[2] / "docs" / "serving.md").read_text(encoding="utf-8")
    names = {}
    exec(re.search(r"## Any other loop\n.*?```python\n(.*?)```", manual, re.DOTALL)[1], names)
    jsonschema.validate(json.loads(capsys.readouterr().out), names["schema"])
