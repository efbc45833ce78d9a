"""The scale cases at full size, and what they cost against a tenth of it."""

import ctypes
import os
from dataclasses import dataclass

import pytest

from support import MIB
from support.reports import check_scale_totals
from support.text import flowing

pytestmark = pytest.mark.scale

SIZES = {
    "threads_in_turn": 10_000,
    "threads_at_once": 1000,
    "live_blocks": 50_000_000,
    "distinct_stacks": 5_000_000,
    "deep_recursion": 100_000,
    "dlopen_cycles": 10_000,
    "dlopen_cycles_at_new_addresses": 10_000,
    "fork_storm": 5000,
}


@dataclass
class Cost:
    seconds: float
    bytes: int


@pytest.fixture
def measure(watch, programs):
    """The report, and the CPU time and largest RSS of the run, the watcher's included."""
    set_child_subreaper = 36
    assert ctypes.CDLL(None).prctl(set_child_subreaper, 1, 0, 0, 0) == 0

    def run(scenario, size):
        before = os.times()
        done = watch(programs.scale, scenario, size, timeout=900)
        watcher = os.wait4(-1, 0)[2]
        after = os.times()
        assert done.status == 0, done.err
        check_scale_totals(done.report, scenario, size)
        seconds = sum(after[2:4]) - sum(before[2:4])
        return Cost(seconds, max(done.report["peak_rss_bytes"], watcher.ru_maxrss * 1024))

    return run


@pytest.mark.parametrize(("scenario", "size"), SIZES.items())
def test_cost_grows_no_faster_than_the_work(measure, scenario, size):
    tenth, whole = measure(scenario, size // 10), measure(scenario, size)
    print(f"\n{scenario} {size:,}:", end="")
    for cost in (tenth, whole):
        print(f"  {cost.seconds:.2f} s, {cost.bytes / MIB:.0f} MiB", end="")
    # Quadratic growth would give a hundred. The slack is for caches and noise.
    assert whole.seconds <= 20 * tenth.seconds
    assert whole.bytes <= 11 * tenth.bytes


@pytest.mark.parametrize(
    ("scenario", "size", "limit"),
    [
        ("distinct_large_stacks", 300_000, "262,144 sites"),
        ("dlopen_cycles_at_new_addresses", 20_000, "16,383 libraries"),
    ],
)
def test_a_report_that_hit_a_limit_says_so(watch, programs, scenario, size, limit):
    run = watch(programs.scale, scenario, size, timeout=900)
    assert run.status == 0
    assert f"reached the limit of {limit}" in flowing(run.err)
    assert run.root["memory"]["heap"]["frees"] >= size


def test_a_watcher_that_is_stuck_costs_one_wait(start, programs):
    job = start(programs.habits, "fills_its_stderr", 0)
    assert job.wait(120) == 0
    assert "memwatch: summary of" in job.stderr.read()
