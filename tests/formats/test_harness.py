"""The harness's own checks of reports can fail."""

import json

import pytest

from support import FIXTURES, checks


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from objects_in(each)


@pytest.mark.parametrize("name", ["cuda", "cuda-shared", "gate", "kill", "python"])
def test_an_unknown_key_is_rejected_in_every_object(name):
    report = json.loads((FIXTURES / f"2df9d60/{name}.json").read_text())
    for each in list(objects_in(report)):
        each["unknown"] = None
        with pytest.raises(AssertionError, match="breaks the schema"):
            checks.validate(report)
        del each["unknown"]


def test_reports_are_noted_in_files_and_in_output(watch, programs):
    for count, path in enumerate(["any/name", "/dev/stdout"], 1):
        watch(programs.nothing, JSON=path)
        assert len(checks.noted) == count


def test_a_value_that_is_not_read_back_is_named(memwatch):
    text = (FIXTURES / "2df9d60/gate.json").read_bytes()
    checks.note_output(text.replace(b'"file":"gated.c"', b'"file":"not the end of path"', 1))
    with pytest.raises(AssertionError, match=r"frames\[0\]\.file"):
        checks.check_noted(memwatch)
