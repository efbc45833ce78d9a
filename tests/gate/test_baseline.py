"""MEMWATCH_BASELINE and MEMWATCH_TOLERANCE."""

import json

import pytest

from support.text import first_culprit, flowing, gate_text, place_of


@pytest.fixture
def gated(programs, watch):
    """With base.json, from a run that held 20 MiB."""
    watch(programs.gated, 20, JSON="base.json")
    return programs.gated


def test_growth_fails_and_names_the_site(watch, launcher, gated):
    done = watch(*launcher, gated, 30, BASELINE="base.json")
    assert done.status == 86
    assert flowing(first_culprit(done.err)) == (
        f"+10.0 MiB 20.0 MiB 30.0 MiB {place_of('gated.c', 'hold')}"
    )


@pytest.mark.parametrize(
    ("mebibytes", "tolerance", "status"),
    [
        (10, "", 0),
        (21, "", 0),
        (22, "", 86),
        (20, "0", 0),
        (21, "0%", 86),
        (22, "12.5 %", 0),
        (23, "12.5 %", 86),
        (23, "3MiB", 0),
        (24, "3MiB", 86),
        (50, "200%", 0),
    ],
)
def test_tolerance(watch, gated, mebibytes, tolerance, status):
    assert watch(gated, mebibytes, BASELINE="base.json", TOLERANCE=tolerance).status == status


def test_the_baseline_may_be_the_json_file(watch, launcher, gated, tmp_path):
    assert watch(*launcher, gated, 30, BASELINE="base.json", JSON="base.json").status == 86
    (check,) = json.loads((tmp_path / "base.json").read_text())["gate"]["checks"]
    assert check["value"] - check["baseline"] == 10 << 20


def test_the_path_is_from_where_the_run_started_and_takes_placeholders(watch, gated, tmp_path):
    (tmp_path / "base.json").rename(tmp_path / "rank3.json")
    done = watch("sh", "-c", f"cd /; {gated} 20", BASELINE="rank%r.json", env={"RANK": 3})
    assert done.status == 0
    assert done.report["gate"]["passed"]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (None, "No such file"),
        (lambda report: json.dumps(report)[:1000], "cut short"),
        (lambda report: "{}", "not a memwatch report"),
        (lambda report: json.dumps({**report, "complete": False}), "had not finished"),
    ],
)
def test_an_unusable_baseline_fails_the_run(watch, gated, tmp_path, spoil, reason):
    if spoil:
        (tmp_path / "bad.json").write_text(spoil(json.loads((tmp_path / "base.json").read_text())))
    done = watch(gated, 1, BASELINE="bad.json")
    assert (done.status, done.out) == (86, "hello\ngoodbye\n")
    assert "bad.json" in done.report["gate"]["unchecked"][0]
    assert reason in flowing(gate_text(done.err))
