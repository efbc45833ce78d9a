"""Reports that earlier builds saved, in folders named for their commits. Never regenerate them:
they stand for the reports that users have kept."""

import gzip
import json

import pytest

from support import FIXTURES, MIB
from support.checks import missing, validate
from support.reports import fates
from support.text import flowing

# A function that every format must name, and what the text must say.
STORED = {
    "schema-1": ("in_child", ["[address_space_limit]", "in_child (family.cpp:"]),
    "2df9d60/failure": ("Model::forward", ["[address_space_limit]", "flagged 71 allocations"]),
    "2df9d60/kill": ("reserve_untouched", ["warning:", "killed by SIGKILL", "(mostly untouched)"]),
    "2df9d60/cuda": ("temporary", ["[fragmentation]", "pinning", "call site on torch:0"]),
    "2df9d60/cuda-shared": ("hold", ["[device_shared]", "pid 7 with"]),
    "2df9d60/python": ("job.py", ["job.py:3 load", "+30.0 MiB", "step"]),
    "2df9d60/launcher": ("keep_batch", ["ran out of memory: rank 1", "exit 0: rank 0"]),
    "2df9d60/rank0": ("keep_batch", ["rank 0 of 2"]),
    "2df9d60/rank1": ("keep_batch", ["rank 1 of 2", "[address_space_limit]"]),
    "2df9d60/gate": ("hold", ["gate failed: heap peak over budget", "hold (gated.c:"]),
}


@pytest.fixture(params=STORED)
def name(request):
    return request.param


@pytest.fixture
def path(name):
    return FIXTURES / f"{name}.json"


@pytest.fixture
def stored(path):
    return json.loads(path.read_text())


def test_every_key_and_value_is_read(unwatched, memwatch, path, stored):
    validate(stored)
    again = json.loads(unwatched(memwatch, "report", path, "--format", "json").out)
    assert list(missing(stored, again)) == []


def test_the_text_has_its_findings(unwatched, memwatch, name, path):
    text = flowing(unwatched(memwatch, "report", path).out)
    assert [words for words in STORED[name][1] if words not in text] == []


@pytest.mark.parametrize("format_name", ["html", "markdown", "pprof", "folded"])
def test_every_format_names_its_holder(render, name, stored, format_name):
    data = render(stored, format_name)
    assert STORED[name][0].encode() in (gzip.decompress(data) if format_name == "pprof" else data)


def test_it_is_the_old_side_of_a_diff(watch, unwatched, memwatch, programs, path, stored):
    assert unwatched(memwatch, "diff", path, path).out.startswith("memwatch: diff: no differences")
    watch(programs.gated, 1, JSON="new.json")
    changes = json.loads(unwatched(memwatch, "diff", "--format", "json", path, "new.json").out)
    assert changes["memory"]["heap"]["old"]["peak_bytes"] == stored["peak_bytes"]["heap"]
    assert any(change["old"] for change in changes["sites"])


def test_it_serves_as_a_baseline(watch, programs, path, stored):
    peak = stored["peak_bytes"]["heap"]
    for tolerance in (0, 100 * MIB):
        run = watch(programs.gated, 20, BASELINE=path, TOLERANCE=tolerance)
        gate = run.report["gate"]
        (check,) = gate["checks"]
        assert (gate["unchecked"], check["baseline"]) == ([], peak)
        assert run.status == (86 if run.report["peak_bytes"]["heap"] > peak + tolerance else 0)


@pytest.mark.parametrize("pattern", ["launcher.json", "rank*.json"])
def test_ranks_are_merged(merge, tmp_path, pattern):
    for path in (FIXTURES / "2df9d60").glob(pattern):
        (tmp_path / path.name).symlink_to(path)
    merged = merge(pattern)
    assert (merged.status, fates(merged)) == (0, {0: "succeeded", 1: "out_of_memory"})
    assert [site["site"] for site in merged.report["sites"]] == ["keep_batch (rank.c:19)"]
