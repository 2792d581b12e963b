"""`grammarkit check` on large documents, in CPU time, beside the time that only parsing them takes.

The documents are made up. In the OpenAPI ones each schema leads to every other, and one in fifty is at fault.
"""

import argparse
import contextlib
import io
import json
import random
import tempfile
import time
from pathlib import Path

import yaml

from bench.report import print_table
from grammarkit.cli import main as grammarkit

FAULTY = 50
DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def record(index):
    properties = {
        f"id{index}": {"type": "string", "pattern": f"^r{index % 200}_[a-z0-9]+$", "maxLength": 40},
        "count": {"type": "integer", "minimum": 0, "maximum": index % 500 + 1},
        "state": {"type": "string", "enum": ["new", "open", f"closed{index}"]},
        "created": {"type": "string", "format": "date-time", "description": "When it was made. " * 4},
        "note": {"type": "string" if index % FAULTY else "strng"},
    }
    return {"type": "object", "required": ["count"], "properties": properties}


def openapi(count):
    chance, schemas, paths = random.Random(0), {}, {}

    def reference(index):
        return {"$ref": f"#/components/schemas/S{index % count}"}

    for index in range(count):
        schemas[f"S{index}"] = schema = record(index)
        schema["properties"]["next"] = reference(index + 1)
        schema["properties"]["others"] = {"type": "array", "items": reference(chance.randrange(count))}
        schema["properties"]["owner"] = {"anyOf": [{"type": "string"}, reference(chance.randrange(count))]}
        body = {"allOf": [reference(index), {"required": ["state"]}]}
        paths[f"/s{index}"] = {"post": {"requestBody": {"content": {"application/json": {"schema": body}}}}}
    return {"openapi": "3.1.0", "paths": paths, "components": {"schemas": schemas}}


def tools(count):
    return {"tools": [{"name": f"t{index}", "inputSchema": record(index)} for index in range(count)]}


def crds(count):
    def crd(first):
        fields = {f"f{index}": record(index) for index in range(first, min(first + 100, count))}
        version = {"name": "v1", "schema": {"openAPIV3Schema": {"type": "object", "properties": fields}}}
        return {"apiVersion": "v1", "kind": "CustomResourceDefinition", "spec": {"versions": [version]}}

    return {"apiVersion": "v1", "kind": "List", "items": [crd(first) for first in range(0, count, 100)]}


FORMS = {
    "json": (json.dumps, json.loads),
    "yaml": (lambda value: yaml.dump(value, Dumper=DUMPER), lambda text: yaml.load(text, LOADER)),
}


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def row(make, form, megabytes, folder):
    write, parse = FORMS[form]
    count = round(megabytes * 1e6 * 200 / len(write(make(200))))
    path = Path(folder, f"document.{form}")
    path.write_text(text := write(make(count)), encoding="utf-8")
    with contextlib.redirect_stdout(output := io.StringIO()):
        taken = seconds(grammarkit, ["check", "--format", "json", str(path)])
    faults = len(json.loads(output.getvalue()))
    assert faults == len(range(0, count, FAULTY)), faults
    size = len(text) / 1e6
    return [f"{make.__name__}, {form}", size, count, faults, taken, taken / size, seconds(parse, text)]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, nargs="+", default=[1, 10])
    options = parser.parse_args(arguments)
    cases = [(openapi, "json"), (openapi, "yaml"), (tools, "json"), (crds, "yaml")]
    with tempfile.TemporaryDirectory() as folder:
        rows = [row(make, form, size, folder) for make, form in cases for size in options.megabytes]
    print_table(["document", "MB", "records", "faults", "check, s", "s per MB", "json or libyaml, s"], rows)


if __name__ == "__main__":
    main()
