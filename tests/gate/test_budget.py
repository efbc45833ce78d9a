"""MEMWATCH_BUDGET, and the status that a run ends with."""

import signal

import pytest

from support import MIB
from support.text import first_culprit, flowing, gate_text, place_of


@pytest.fixture
def gated(programs):
    return programs.gated


def test_a_run_over_budget_fails_and_names_the_site(watch, launcher, gated):
    done = watch(*launcher, gated, 8, BUDGET="heap=4MiB")
    assert (done.status, done.out) == (86, "hello\ngoodbye\n")
    assert gate_text(done.err).startswith(
        "memwatch: gate failed: heap peak over budget; exit status 86\n"
    )
    assert first_culprit(done.err).split(None, 2) == ["8.00", "MiB", place_of("gated.c", "hold")]
    gate = done.report["gate"]
    (check,) = gate["checks"]
    assert (gate["passed"], gate["exit_code"]) == (False, 86)
    assert (check["value"], check["allowed"]) == (done.report["peak_bytes"]["heap"], 4 * MIB)
    assert done.report["end"] == {"kind": "exit", "code": 0}


def test_a_run_within_budget_passes(watch, launcher, gated):
    done = watch(*launcher, gated, 8, BUDGET="heap=9MiB,cuda=0,rss=1GiB,live=1MiB,allocations=200")
    assert done.status == 0
    assert gate_text(done.err).startswith("memwatch: gate passed\n")
    assert [check["passed"] for check in done.report["gate"]["checks"]] == [True] * 5


def test_the_budget_is_exact_to_the_byte(watch, gated):
    peak = watch(gated, 2).report["peak_bytes"]["heap"]
    assert watch(gated, 2, BUDGET=peak).status == 0
    assert watch(gated, 2, BUDGET=peak - 1).status == 86


@pytest.mark.parametrize(
    ("budget", "culprit"),
    [("live=50kB", "leak"), ("allocations=99", "leak"), ("rss=16MiB", "hold")],
)
def test_each_measure_blames_its_own_site(watch, gated, budget, culprit):
    done = watch(gated, 32, BUDGET=budget)
    assert done.status == 86
    assert first_culprit(done.err).endswith(place_of("gated.c", culprit))


@pytest.mark.parametrize("ending", ["return", "exit", "_exit", "quick_exit"])
@pytest.mark.parametrize(("own", "expected"), [(0, 86), (3, 3), (256, 86)])
def test_only_success_is_replaced(watch, unwatched, gated, ending, own, expected):
    done = watch(gated, 2, ending, own, BUDGET="heap=1MiB")
    assert (done.status, done.out) == (expected, unwatched(gated, 2, ending, own).out)
    assert ("own status stands" in gate_text(done.err)) == (own == 3)


def test_a_signal_is_never_masked(watch, launcher, gated):
    done = watch(*launcher, gated, 2, "signal", signal.SIGTERM.value, BUDGET="heap=1MiB")
    assert done.status == -signal.SIGTERM


@pytest.mark.parametrize("code", [0, 7])
def test_the_exit_code_can_be_chosen(watch, launcher, gated, code):
    done = watch(*launcher, gated, 2, BUDGET="1MiB", EXIT_CODE=code)
    assert done.status == code
    assert "gate failed" in gate_text(done.err)


def test_a_program_that_bypasses_libc_needs_memwatch_run(watch, memwatch, gated):
    assert watch(memwatch, "run", "--budget", "1MiB", gated, 2, "system_call").status == 86
    preloaded = watch(gated, 2, "system_call", BUDGET="1MiB")
    assert preloaded.status == 0
    assert "the exit status is unchanged" in flowing(gate_text(preloaded.err))


@pytest.mark.parametrize("program", [["gated_static", 32], ["gated", 32, "system_call"]])
def test_memwatch_run_knows_the_rss_of_any_program(watch, memwatch, programs, program):
    command = [memwatch, "run", getattr(programs, program[0]), *program[1:]]
    assert watch(*command, BUDGET="rss=48MiB").status == 0
    done = watch(*command, BUDGET="rss=32MiB")
    assert done.status == 86
    assert "peak RSS over budget" in gate_text(done.err)


def test_children_count_but_only_the_root_fails(watch, launcher, gated):
    done = watch(*launcher, "sh", "-c", f"{gated} 8; echo $?", BUDGET="heap=4MiB")
    assert (done.status, done.out) == (86, "hello\ngoodbye\n0\n")
    assert first_culprit(done.err).endswith(place_of("gated.c", "hold"))


def test_the_gate_outlives_its_variables(watch, gated):
    done = watch("env", "-u", "MEMWATCH_BUDGET", gated, 8, BUDGET="4MiB")
    assert done.status == 86


@pytest.mark.parametrize("outer", ["", "heap=1GiB"])
def test_a_budget_set_inside_a_run_is_checked(watch, launcher, gated, outer):
    script = f"for budget in 4MiB 16MiB; do MEMWATCH_BUDGET=$budget {gated} 8 >&2; echo $?; done"
    done = watch(*launcher, "sh", "-c", script, BUDGET=outer)
    assert (done.status, done.out) == (0, "86\n0\n")


@pytest.mark.parametrize("quiet", [{"SUMMARY": "off"}, {"MIN_PEAK": "1GiB"}, {"LOG": "log"}])
def test_only_a_failure_reaches_a_quiet_log(watch, gated, quiet):
    assert watch(gated, 2, BUDGET="4MiB", JSON="", **quiet).err == ""
    done = watch(gated, 8, BUDGET="4MiB", JSON="", **quiet)
    assert done.err == gate_text(done.err)
    assert first_culprit(done.err).endswith(place_of("gated.c", "hold"))


def test_a_saved_report_repeats_the_verdict(watch, unwatched, memwatch, gated):
    done = watch(gated, 8, BUDGET="heap=4MiB,live=1GiB", JSON="report.json")
    assert gate_text(unwatched(memwatch, "report", "report.json").out) == gate_text(done.err)


def test_sampling_counts_large_blocks_whole_and_says_that_it_estimates(watch, gated):
    assert watch(gated, 8, BUDGET="12MiB", SAMPLE="on").status == 0
    done = watch(gated, 8, BUDGET=8 * 2**20 - 1, SAMPLE="on")
    assert "with MEMWATCH_SAMPLE, the heap's figures are estimates" in done.err
    assert done.status == 86
    assert first_culprit(done.err).endswith(place_of("gated.c", "hold"))
