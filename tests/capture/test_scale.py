"""Totals stay exact at scale. tests/system/test_scale.py repeats these at full size."""

import pytest

from support.reports import check_scale_totals

pytestmark = pytest.mark.host_system

SIZES = [
    pytest.param("threads_in_turn", 200, marks=pytest.mark.concurrent),
    pytest.param("threads_at_once", 50, marks=pytest.mark.concurrent),
    ("live_blocks", 200_000),
    ("distinct_stacks", 2000),
    ("deep_recursion", 100_000),
    ("dlopen_cycles", 200),
    ("dlopen_cycles_at_new_addresses", 200),
    pytest.param("fork_storm", 40, marks=pytest.mark.concurrent),
]


@pytest.mark.parametrize(("scenario", "size"), SIZES)
def test_totals(watch, programs, scenario, size):
    run = watch(programs.scale, scenario, size)
    assert run.status == 0, run.err
    check_scale_totals(run.report, scenario, size)
