"""Recorded stacks equal those of a plain unwinder, glibc's backtrace, on optimised code."""

from collections import Counter

import pytest

from support.reports import functions, sites_in

# How many distinct stacks each scenario must produce for the comparison to mean something.
SCENARIOS = {
    "three_frames": 343,
    "in_thread": 49,
    "recursion": 50,
    "shifting": 100,
    "through_libc": 10,
    "while_throwing": 98,
    "in_handler": 7,
    "on_signal_stack": 7,
    "in_fibers": 49,
    "under_assembly": 49,
}


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("program", ["stacks", "stacks_with_frame_pointers"])
def test_stacks_match_backtrace(watch, programs, program, scenario):
    run = watch(getattr(programs, program), scenario)
    assert run.status == 0

    expected = Counter()
    for count, *frames in map(str.split, run.out.splitlines()):
        expected[tuple(frames)] += int(count)
    assert len(expected) >= SCENARIOS[scenario]

    recorded = Counter()
    for site in sites_in(run.root):
        if functions(site)[:1] == ["probe"]:
            callers = [frame for frame in site["frames"] if not frame.get("inlined")][1:]
            recorded[tuple(f"{f['module']}+{f['offset']}" for f in callers)] += site["allocations"]
    assert recorded == expected
