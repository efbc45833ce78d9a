"""MEMWATCH_LIMIT on the heap. The program checks each call's result itself."""

import sys

import pytest

from support import ALLOCATORS, MIB
from support.reports import figures_of
from support.text import diagnosis

LIMIT = "heap=64MiB"


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS])
def test_every_call_fails_in_its_own_way(watch, programs, allocator):
    run = watch(programs.thresholds, "every_call", LIMIT=LIMIT, allocator=allocator)
    assert run.status == 0, run.err
    failures = run.root["failures"]
    assert {(f["verdict"], f["error"], f["requested_bytes"]) for f in failures} == {
        ("rehearsed_limit", "ENOMEM", 8 * MIB)
    }
    assert sum(failure["count"] for failure in failures) == 12
    text = diagnosis(run.err)
    assert "MEMWATCH_LIMIT for heap is 64.0 MiB and 60." in text
    assert "60.0 MiB 2 hold (thresholds.cpp:" in text


@pytest.mark.parametrize("allocator", ["", ALLOCATORS[0]])
def test_a_new_handler_can_make_room(watch, programs, allocator):
    run = watch(programs.thresholds, "handler_makes_room", LIMIT=LIMIT, allocator=allocator)
    assert run.status == 0, run.err
    assert figures_of(run.root, "hold")["frees"] == 1
    assert run.root["memory"]["heap"]["large"]["live_bytes"] == 8 * MIB


def test_one_thread_can_use_exactly_the_limit(watch, programs):
    run = watch(programs.thresholds, "to_the_last_byte", LIMIT=LIMIT)
    assert run.root["memory"]["heap"]["peak_bytes"] == 64 * MIB


def test_the_processes_of_a_run_share_it(watch, programs):
    run = watch(programs.thresholds, "with_a_child", LIMIT=LIMIT)
    assert run.status == 0, run.err


def test_python_gets_a_memory_error(watch):
    script = "try: bytearray(100 << 20)\nexcept MemoryError: print('caught')"
    run = watch(sys.executable, "-c", script, LIMIT=LIMIT)
    assert run.out == "caught\n"
    assert "the request alone is over the limit" in diagnosis(run.err)


def test_a_wrong_size_keeps_its_own_verdict(watch):
    script = "import ctypes; ctypes.CDLL(None).malloc(ctypes.c_ssize_t(-5))"
    (failure,) = watch(sys.executable, "-c", script, LIMIT=LIMIT).root["failures"]
    assert failure["verdict"] == "size_bug"
