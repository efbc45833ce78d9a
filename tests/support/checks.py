"""What every report must satisfy. Reports are noted as they appear and checked when the test has
run, so that checking changes neither a test's timing nor the cost of its children."""

import contextlib
import functools
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import fastjsonschema

from support import FIXTURES, ROOT
from support.reports import sites_in
from support.text import HEADLINE

SCHEMA = json.loads((ROOT / "docs/report.schema.json").read_text())

# json.dumps puts a space after the colon, which tells a test's own files from memwatch's.
START = b'{"schema":1,'
noted: set[bytes] = set()


def note_output(output):
    noted.update(line for line in output.split(b"\n") if line.startswith(START))


def note_file(path):
    """Returns whether it is a report. A running watcher may rename it away at any moment."""
    with contextlib.suppress(FileNotFoundError, PermissionError):
        if Path(path).is_file():
            with open(path, "rb") as file:
                if file.read(len(START)) == START:
                    noted.add(START + file.read())
                    return True
    return False


def note_folder(folder):
    for parent, _, names in os.walk(folder):
        for name in names:
            path = os.path.realpath(os.path.join(parent, name))
            # Neither a watcher's draft, nor a stored report, which may gain keys as it is read.
            if not name.endswith(".tmp") and not path.startswith(f"{FIXTURES}/"):
                note_file(path)


def check_noted(memwatch):
    reports = list(noted)
    noted.clear()
    for text in reports:
        report = json.loads(text)
        validate(report)
        with tempfile.NamedTemporaryFile() as file:
            file.write(text)
            file.flush()
            command = [memwatch, "report", file.name, "--format", "json"]
            again = json.loads(subprocess.check_output(command, env={}))
        if again != report:
            changed = {"lost": [*missing(report, again)], "added": [*missing(again, report)]}
            raise AssertionError(f"the report of {report['command']} reads back with {changed}")


def missing(part, whole, path=""):
    """The paths of the values in `part` that `whole` lacks, or has otherwise."""
    if isinstance(part, dict) and isinstance(whole, dict):
        for key, value in part.items():
            yield from missing(value, whole.get(key, ...), f"{path}.{key}")
    elif isinstance(part, list) and isinstance(whole, list) and len(part) == len(whole):
        for index, value in enumerate(part):
            yield from missing(value, whole[index], f"{path}[{index}]")
    elif part != whole:
        yield path


def closed(schema):
    """A copy that allows only the keys it lists. Where an object extends a $ref, the two are
    merged, since each would otherwise reject the other's keys."""
    schema = dict(schema)
    while "properties" in schema and "$ref" in schema:
        base = SCHEMA["$defs"][schema.pop("$ref").removeprefix("#/$defs/")]
        properties = base["properties"] | schema["properties"]
        required = base.get("required", []) + schema.get("required", [])
        schema = base | schema | {"properties": properties, "required": required}
    for keyword in {"properties", "$defs"} & schema.keys():
        schema[keyword] = {name: closed(each) for name, each in schema[keyword].items()}
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            schema[keyword] = closed(schema[keyword])
    return {"additionalProperties": False, **schema} if "properties" in schema else schema


@functools.cache
def strict_validator():
    """Compiled, since jsonschema would take longer over the reports than the tests themselves."""
    return fastjsonschema.compile(closed(SCHEMA))


def validate(report):
    try:
        strict_validator()(report)
    except fastjsonschema.JsonSchemaValueException as error:
        raise AssertionError(f"a report breaks the schema: {error.message}") from None


def check_text(text):
    assert "cannot be preloaded" not in text
    for report in re.findall(r"^memwatch: .*\n(?:(?: .*)?\n)*", text, re.MULTILINE):
        assert not re.search(r"\b(nan|inf)\b|\x1b", report)
        first, *rest = report.splitlines()
        # Only a line that stands alone, or that one grep must find whole, may be longer.
        limited = (
            rest if not rest or HEADLINE.match(first) or " bytes (" in first else [first, *rest]
        )
        assert [line for line in limited if len(line) > 100] == []


def check_figures(report):
    # An unfinished report may have no sites yet, and damaged records need not add up.
    if not report["complete"] or any("wrote over" in note for note in report["notes"]):
        return
    for process in report["processes"]:
        heap, sites = process["memory"]["heap"], sites_in(process)
        for name in ("allocated_bytes", "freed_bytes", "allocations", "frees"):
            assert heap[name] == heap["large"][name] + heap["small"][name]
        peaks = [site["bytes_at_peak"] for site in sites if site["frames"]]
        assert peaks == sorted(peaks, reverse=True)
        assert heap["live_bytes"] == heap["allocated_bytes"] - heap["freed_bytes"]
        assert heap["live_bytes"] <= heap["peak_bytes"] <= heap["allocated_bytes"]
        for name in ("allocated_bytes", "allocations"):
            assert heap[name] == sum(site[name] for site in sites)
