"""Totals stay exact at scale. check_scale.py repeats these at full size."""

import pytest
from harm_support import check_totals

SIZES = {
    "threads_in_turn": 200,
    "threads_at_once": 50,
    "live_blocks": 200_000,
    "distinct_stacks": 2000,
    "deep_recursion": 100_000,
    "dlopen_cycles": 200,
    "dlopen_cycles_at_new_addresses": 200,
    "fork_storm": 40,
}


@pytest.mark.parametrize(("scenario", "size"), SIZES.items())
def test_totals(watch, programs, scenario, size):
    run = watch(programs / "scale", scenario, size)
    assert run.status == 0, run.err
    check_totals(run.report, scenario, size)
