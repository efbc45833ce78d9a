"""However a program ends, and whatever children it has, there is exactly one summary."""

import signal
import subprocess

import pytest

from support.reports import figures_of
from support.runs import environment
from support.text import summaries, summary

EXITS = [
    ("by_return", 0),
    ("by_exit", 7),
    ("by_posix_exit", 7),
    ("by_c_exit", 7),
    ("by_quick_exit", 7),
    pytest.param("by_exit_in_thread", 7, marks=pytest.mark.concurrent),
    pytest.param("by_last_thread", 0, marks=pytest.mark.concurrent),
    ("by_exit_in_handler", 7),
    ("by_exit_at_exit", 7),
    ("by_closing_everything", 7),
    pytest.param("by_exit_while_threads_allocate", 7, marks=pytest.mark.concurrent),
]


@pytest.fixture
def log_at_exit(library, tmp_path):
    """What stdout and stderr hold at the instant when the process is gone."""

    def run(*command):
        with open(tmp_path / "log", "w+") as log:
            env = environment({"LD_PRELOAD": library})
            subprocess.run(command, env=env, stdout=log, stderr=log, timeout=60, check=False)
            return (tmp_path / "log").read_text()

    return run


@pytest.mark.parametrize(("scenario", "status"), EXITS)
def test_exits(watch, log_at_exit, programs, scenario, status):
    run = watch(programs.lifecycle, scenario)
    assert run.status == status
    assert summaries(run.err) == 1
    assert f"exit {status}" in run.err.splitlines()[0]
    assert run.report["complete"]
    assert run.root["end"] == {"kind": "exit", "code": status}
    assert figures_of(run.root, "hold")["live_bytes"] == 3_000_000
    assert "hold (lifecycle.cpp:" in log_at_exit(programs.lifecycle, scenario)


@pytest.mark.parametrize("command", ["ls /", "dash -c true", "bash -c true", "cat /dev/null"])
def test_programs_that_close_stderr_or_skip_destructors(log_at_exit, command):
    assert summaries(log_at_exit(*command.split())) == 1


def test_the_programs_last_output_comes_first(log_at_exit, programs):
    assert log_at_exit(programs.lifecycle, "by_return").startswith("buffered output\nmemwatch:")


def test_static_destructors_run_before_the_summary(watch, programs):
    run = watch(programs.lifecycle, "freed_by_destructor")
    assert figures_of(run.root, "hold")["freed_bytes"] == 3_000_000


@pytest.mark.parametrize("name", ["SIGABRT", "SIGSEGV", "SIGTERM", "SIGKILL"])
def test_fatal_signals(watch, programs, name):
    number = signal.Signals[name].value
    scenario = ["by_abort"] if name == "SIGABRT" else ["by_signal", number]
    run = watch(programs.lifecycle, *scenario)
    assert run.status == -number
    assert summaries(run.err) == 1
    assert figures_of(run.root, "hold")["live_bytes"] == 3_000_000
    # Older kernels tell only the parent which signal it was.
    if run.root["end"]["kind"] != "unknown":
        assert run.root["end"] == {"kind": "signal", "signal": number}
        assert name in summary(run.err)


@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param("forked", marks=pytest.mark.concurrent),
        pytest.param("cloned", marks=pytest.mark.concurrent),
        "spawned",
    ],
)
def test_a_child_keeps_its_own_figures(watch, programs, scenario):
    run = watch(programs.lifecycle, scenario)
    assert (run.status, summaries(run.err)) == (0, 1)
    parent, child = run.report["processes"]
    assert child["parent_pid"] == parent["pid"]
    assert child["end"] == {"kind": "exit", "code": 0}
    live = [
        [figures_of(process, name)["live_bytes"] for name in ("hold", "in_parent", "in_child")]
        for process in (parent, child)
    ]
    assert live == [[3_000_000, 50_000, 0], [3_000_000 if scenario == "spawned" else 0, 0, 70_000]]


@pytest.mark.concurrent
def test_a_vfork_childs_exit_is_not_the_parents(watch, programs):
    run = watch(programs.lifecycle, "vforked")
    assert (run.status, summaries(run.err)) == (0, 1)
    assert figures_of(run.root, "in_parent")["live_bytes"] == 50_000


def test_exec(watch, programs):
    run = watch(programs.lifecycle, "replaced")
    assert (run.status, summaries(run.err)) == (0, 1)
    assert [process["end"]["kind"] for process in run.report["processes"]] == ["exec", "exit"]
    assert figures_of(run.root, "in_child")["live_bytes"] == 70_000
    assert run.report["peak_bytes"]["heap"] < 4_000_000


@pytest.mark.concurrent
def test_forks_while_threads_allocate(watch, programs):
    run = watch(programs.lifecycle, "forks_while_threads_allocate")
    assert (run.status, summaries(run.err)) == (0, 1)
    assert run.report["process_count"] == 51
    assert figures_of(run.root, "in_parent")["allocations"] == 50


def test_the_watcher_is_no_child_of_the_program(watch, programs):
    assert watch(programs.lifecycle, "has_no_children").status == 0


def test_a_childs_captured_output_stays_clean(watch, programs):
    run = watch("sh", "-c", f'echo "[$({programs.failures} five_probes 2>&1)]"')
    assert run.out == "[]\n"
    assert "malloc failed" in run.err
    assert summaries(run.err) == 1
