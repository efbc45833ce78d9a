"""MEMWATCH_SAMPLE. The library seeds itself, so each bound is six standard deviations."""

import math

import pytest

from support import KIB
from support.reports import figures_of, functions, sites_in
from support.text import site_rows

INTERVAL = 64 * KIB
ROUNDS = 400_000


def assert_unbiased(estimate, blocks, size, weight):
    chance = size / INTERVAL
    deviation = math.sqrt(blocks * (1 - chance) / chance) * weight
    assert abs(estimate - blocks * weight) <= 6 * deviation


def test_estimates_are_unbiased_and_large_blocks_exact(watch, programs):
    runs = [watch(programs.thresholds, "mixture", SAMPLE=INTERVAL) for _ in range(8)]
    for function, size in {"tiny": 24, "medium": 1000, "grown": 7168}.items():
        found = [figures_of(run.root, function) for run in runs]
        for name, weight in {"allocated_bytes": size, "allocations": 1}.items():
            assert_unbiased(sum(f[name] for f in found), len(runs) * ROUNDS, size, weight)
        for figures in found:
            kept = function == "tiny"
            assert figures["live_bytes"] == (figures["allocated_bytes"] if kept else 0)
            assert figures["largest_bytes"] == size
    assert len({figures_of(run.root, "medium")["allocations"] for run in runs}) > 1
    for run in runs:
        big = figures_of(run.root, "big")
        assert (big["allocations"], big["frees"], big["freed_bytes"]) == (400, 400, 400 * INTERVAL)


def test_estimates_are_marked(watch, programs):
    run = watch(programs.thresholds, "mixture", SAMPLE=INTERVAL)
    assert run.report["sample_bytes"] == INTERVAL
    marked = {functions(site)[0]: site.get("estimated", False) for site in sites_in(run.root)}
    assert (marked["tiny"], marked["big"]) == (True, False)
    rows = {row.split(" (")[0].split()[-1]: row for row in site_rows(run.err)}
    assert "~" in rows["tiny"]
    assert "~" not in rows["big"]
    assert "heap blocks under 64.0 KiB are sampled" in run.err


@pytest.mark.concurrent
def test_a_sample_freed_by_another_thread_leaves_nothing(watch, programs):
    tiny = figures_of(watch(programs.thresholds, "freed_elsewhere", SAMPLE=INTERVAL).root, "tiny")
    assert tiny["bytes_at_peak"] > 0
    assert (tiny["live_bytes"], tiny["frees"]) == (0, tiny["allocations"])


@pytest.mark.parametrize("sample", ["off", "on"])
def test_failures_and_their_retries_stay_exact(watch, programs, sample):
    (failure,) = watch(programs.thresholds, "retry", SAMPLE=sample).root["failures"]
    assert (failure["count"], failure["retries"]) == (10, 10)


def test_a_flagged_size_under_the_interval_is_never_missed(watch, programs):
    run = watch(programs.thresholds, "mixture", SAMPLE="1MiB", LARGE=7168)
    counts = {functions(event)[0]: event["count"] for event in run.root["large_allocations"]}
    assert (counts["grown"], counts["big"]) == (ROUNDS, 400)


def test_no_sample_is_not_called_no_allocation(watch, programs):
    run = watch(programs.thresholds, "retry", SAMPLE="1PiB")
    assert "no allocations" not in run.err
    assert "none sampled" in run.err
