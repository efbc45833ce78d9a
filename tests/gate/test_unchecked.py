"""A gate that could not be checked fails."""

import pytest

from support.processes import kill_and_wait
from support.text import flowing, gate_text

ROOMY = "heap=1GiB"


def assert_unchecked(status, log, reason):
    assert status == 86, log
    assert gate_text(log).startswith("memwatch: gate failed: it could not be checked")
    assert reason in flowing(gate_text(log))


@pytest.mark.parametrize("budget", ["haep=1GiB", "heap=lots", "heap=", "heap=1GiB,heap=2GiB", "on"])
def test_a_mistyped_budget(watch, launcher, programs, budget):
    done = watch(*launcher, programs.gated, 1, BUDGET=budget)
    assert done.out == "hello\ngoodbye\n"
    assert done.err.count("; the run will fail\n") == 1
    assert_unchecked(done.status, done.err, f'MEMWATCH_BUDGET="{budget}" could not be read')


def test_a_cuda_budget_with_cuda_off(watch, programs):
    done = watch(programs.gated, 1, BUDGET="cuda=1GiB", CUDA="off")
    assert_unchecked(done.status, done.err, "CUDA was not watched")


def test_a_heap_that_was_not_seen(watch, programs, library):
    done = watch(programs.gated, 1, BUDGET=ROOMY, env={"LD_PRELOAD": f"libc.so.6:{library}"})
    assert_unchecked(done.status, done.err, "the heap of gated was not seen")


def test_also_in_a_child_that_the_report_keeps_only_as_totals(watch, programs, library):
    gated = programs.gated
    script = f"LD_PRELOAD=libc.so.6:{library} {gated} 1; for n in $(seq 20); do {gated} 1; done"
    done = watch("sh", "-c", script, BUDGET=ROOMY)
    assert_unchecked(done.status, done.err, "the heap of gated was not seen")


@pytest.mark.parametrize("through", [[], ["env"]])
def test_a_static_program(watch, memwatch, programs, through):
    done = watch(memwatch, "run", *through, programs.gated_static, 1, BUDGET=ROOMY)
    assert_unchecked(done.status, done.err, "gated_static could not be watched")


def test_an_unwatched_child_fails_the_gate_if_it_is_the_largest(watch, launcher, programs):
    script = f"{programs.gated_static} $0; true"
    small = watch(*launcher, "sh", "-c", script, 1, BUDGET=ROOMY)
    assert small.status == 0
    assert "not counted: gated_static" in gate_text(small.err)
    large = watch(*launcher, "sh", "-c", script, 64, BUDGET=ROOMY)
    assert_unchecked(large.status, large.err, "the largest process")


@pytest.mark.parametrize("through", [[], ["env"]])
def test_no_watcher(watch, programs, lone_library, through):
    alone = {"LD_PRELOAD": lone_library}
    done = watch(*through, programs.gated, 1, BUDGET=ROOMY, env=alone)
    assert done.out == "hello\ngoodbye\n"
    assert_unchecked(done.status, done.err, "the watcher was not found")
    assert watch(programs.gated, 1, "exit", 3, BUDGET=ROOMY, env=alone).status == 3


@pytest.mark.parametrize("ending", ["wait", "wait_and_exec"])
def test_a_killed_watcher(start, launcher, programs, ending):
    process = start(*launcher, programs.gated, 1, ending, says="hello", BUDGET=ROOMY)
    kill_and_wait(process.watcher())
    _, log = process.communicate("\n", timeout=60)
    assert_unchecked(process.returncode, log, "because the watcher")
