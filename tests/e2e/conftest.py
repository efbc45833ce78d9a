"""Every watched run in this suite is also held to the rules that all reports must keep."""

import json
import re
import shutil
from types import SimpleNamespace

import jsonschema
import pytest
from reports import HEADLINE, ROOT, heap_sites

# Validation is slow, and a report's later sites are shaped like its first.
SITES_VALIDATED = 20


@pytest.fixture(scope="session")
def programs(build):
    folder = build / "tests" / "programs"
    return SimpleNamespace(**{path.stem: path for path in folder.iterdir() if path.is_file()})


@pytest.fixture(scope="session")
def validator():
    schema = json.loads((ROOT / "docs" / "report.schema.json").read_text())
    kind = jsonschema.validators.validator_for(schema)
    kind.check_schema(schema)
    return kind(schema)


def check_text(text):
    for report in re.findall(r"^memwatch: .*\n(?:(?: .*)?\n)*", text, re.MULTILINE):
        assert not re.search(r"\b(nan|inf)\b|\x1b", report)
        first, *rest = report.splitlines()
        # Only a line that stands alone, or that one grep must find whole, may be longer.
        limited = (
            rest if not rest or HEADLINE.match(first) or " bytes (" in first else [first, *rest]
        )
        assert [line for line in limited if len(line) > 100] == []


def check_figures(process):
    heap = process["memory"]["heap"]
    for name in ("allocated_bytes", "freed_bytes", "allocations", "frees"):
        assert heap[name] == heap["large"][name] + heap["small"][name]
    peaks = [site["bytes_at_peak"] for site in heap_sites(process) if site["frames"]]
    assert peaks == sorted(peaks, reverse=True)
    assert heap["live_bytes"] == heap["allocated_bytes"] - heap["freed_bytes"]
    assert heap["live_bytes"] <= heap["peak_bytes"] <= heap["allocated_bytes"]
    for name in ("allocated_bytes", "allocations"):
        assert heap[name] == sum(site[name] for site in heap_sites(process))


@pytest.fixture
def watch(watch, validator):
    def run(*command, **keywords):
        done = watch(*command, **keywords)
        assert "cannot be preloaded" not in done.err
        check_text(done.err)
        if done.report is not None:
            processes = done.report["processes"]
            shortened = [{**p, "sites": p["sites"][:SITES_VALIDATED]} for p in processes[:3]]
            validator.validate({**done.report, "processes": shortened})
            for process in processes:
                check_figures(process)
        return done

    return run


@pytest.fixture
def lone_library(library, tmp_path):
    """A copy with no `memwatch` beside it."""
    folder = tmp_path / "elsewhere" / "lib"
    folder.mkdir(parents=True)
    return shutil.copy(library, folder)
