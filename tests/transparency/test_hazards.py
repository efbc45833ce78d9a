"""The program behaves as it does without memwatch."""

import os
import resource
import subprocess

import pytest

from support import MIB
from support.reports import figures_of
from support.runs import CLEAN_ENV, environment
from support.text import headlines, summaries


@pytest.mark.parametrize(
    "scenario", ["errno_survives", "usable_sizes", "shows_its_state", "sandboxed"]
)
def test_nothing_visible_changes(watch, unwatched, programs, scenario):
    run = watch(programs.hazards, scenario)
    assert (run.status, run.out) == (0, unwatched(programs.hazards, scenario).out)
    assert summaries(run.err) == 1


def test_the_environment_gains_one_variable(watch):
    names = {entry.partition("=")[0] for entry in watch("env", "-0").out.split("\0") if entry}
    assert names - set(CLEAN_ENV) == {"LD_PRELOAD", "MEMWATCH_JSON", "MEMWATCH_RUN"}


def test_at_most_16_mib_are_reserved_at_start(watch, unwatched, programs):
    command = (programs.hazards, "shows_its_size")
    assert int(watch(*command).out) - int(unwatched(*command).out) <= 16 * MIB


def test_allocations_before_any_constructor(watch, programs):
    run = watch(programs.hazards, "before_constructors")
    assert (run.status, summaries(run.err)) == (0, 1)
    assert figures_of(run.root, "before_constructors")["freed_bytes"] == 100_000


def test_a_failure_on_the_smallest_stack(watch, programs):
    run = watch(programs.hazards, "smallest_stack")
    assert (run.status, len(headlines(run.err))) == (0, 1)
    assert figures_of(run.root, "allocate")["frees"] == 1000


@pytest.mark.concurrent
def test_allocations_after_a_threads_other_destructors(watch, programs):
    figures = figures_of(watch(programs.hazards, "late_destructor").root, "allocate")
    assert (figures["allocations"], figures["frees"]) == (500, 400)


@pytest.mark.concurrent
def test_a_handler_that_allocates_inside_a_hook(watch, programs):
    run = watch(programs.hazards, "handler_allocates")
    assert run.status == 0
    for function, count in zip(("allocate", "in_handler"), run.out.split(), strict=True):
        figures = figures_of(run.root, function)
        assert figures["allocations"] == figures["frees"] == int(count)


def test_pointers_it_never_saw(watch, programs):
    run = watch(programs.hazards, "unknown_pointers")
    assert run.status == 0
    assert run.root["memory"]["heap"]["freed_bytes"] == 200


def test_reused_descriptors_get_none_of_its_text(watch, programs, tmp_path):
    run = watch(programs.hazards, "reuses_descriptors", "data")
    assert (tmp_path / "data").read_text() == "data\n"
    assert (run.status, len(headlines(run.err)), summaries(run.err)) == (0, 1, 1)


def test_started_with_no_descriptors(watch, programs, library):
    script = f"LD_PRELOAD={library} {programs.hazards} allocate_and_fail <&- >&- 2>&-"
    run = watch("sh", "-c", script, env={"LD_PRELOAD": ""})
    assert (run.status, len(run.root["failures"])) == (0, 1)


@pytest.mark.parametrize("which", ["library", "lone_library"])
def test_a_log_pipe_that_nobody_reads(request, programs, which):
    reader, writer = os.pipe()
    os.close(reader)
    env = environment({"LD_PRELOAD": request.getfixturevalue(which)})
    command = [programs.hazards, "allocate_and_fail"]
    status = subprocess.run(command, env=env, stderr=writer, timeout=60, check=False).returncode
    os.close(writer)
    assert status == 0


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("FSIZE", 0),
        ("FSIZE", 2 * MIB),
        ("NOFILE", 4),
        ("NOFILE", 8),
        ("STACK", MIB // 8),
        # The padding of older libraries alone fills this one.
        pytest.param("AS", 20 * MIB, marks=pytest.mark.host_system),
        ("AS", 40 * MIB),
        ("DATA", 12 * MIB),
    ],
)
def test_tight_limits(watch, programs, limit, value):
    limits = {getattr(resource, f"RLIMIT_{limit}"): value}
    run = watch(programs.hazards, "allocate_and_fail", limits=limits, JSON="off")
    assert run.status == 0
    assert headlines(run.err)
    assert summaries(run.err) == 1
