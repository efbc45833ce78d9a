"""One run has one summary, with true figures for the whole tree."""

import json
import os
import subprocess
import sys
from subprocess import PIPE

import pytest

from support import MIB
from support.processes import wait_until
from support.reports import alarms, site_of
from support.text import flowing, summaries, summary


def test_children_in_turn_do_not_add_up_though_the_first_is_killed(watch, programs):
    for _ in range(10):
        run = watch(programs.family, "in_turn", 1024)
        assert 1024 * MIB <= run.report["peak_bytes"]["heap"] < 1025 * MIB
        assert [p["end"]["kind"] for p in run.report["processes"]] == ["exit", "signal", "exit"]


def test_children_at_once_add_up(watch, programs):
    run = watch(programs.family, "together", 100)
    assert 200 * MIB <= run.report["peak_bytes"]["heap"] < 201 * MIB
    assert run.report["memory"]["heap"]["large"]["freed_bytes"] == 0


def test_inherited_memory_is_counted_once(watch, programs):
    run = watch(programs.family, "inherit", 100)
    assert 102 * MIB <= run.report["peak_bytes"]["heap"] < 103 * MIB
    child = run.report["processes"][1]
    assert 100 * MIB <= child["inherited_bytes"] < 101 * MIB
    assert child["memory"]["heap"]["live_bytes"] == 2 * MIB
    assert "and inherited 100 MiB" in run.err


def test_every_way_of_starting_a_child_is_followed(watch, programs):
    run = watch(programs.family, "every_start")
    assert run.status == 0, run.err
    assert run.report["process_count"] == 11
    assert run.report["memory"]["heap"]["large"]["allocated_bytes"] == 30 * MIB
    assert run.report["peak_bytes"]["heap"] < 4 * MIB
    assert run.report["unwatched_programs"] == {}


def test_a_failed_exec_changes_nothing(watch, programs):
    run = watch(programs.family, "failed_exec", 10)
    assert run.status == 0, run.err
    assert 20 * MIB <= run.report["peak_bytes"]["heap"] < 21 * MIB
    assert run.report["unwatched_programs"] == {}
    assert "unwatched_program" not in run.root


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_programs_that_never_join_are_listed(watch, programs, shell):
    script = f"{programs.static_program}; {programs.static_program}; env -i true; /bin/true; :"
    run = watch(shell, "-c", script)
    assert run.report["unwatched_programs"] == {"static_program": 2, "true": 1}
    assert "not watched: static_program (2 times), true" in flowing(run.err)


def test_two_thousand_processes_fold_into_a_few_rows(watch):
    run = watch("sh", "-c", "i=0; while [ $i -lt 1000 ]; do /bin/true; /bin/echo; i=$((i+1)); done")
    assert len(summary(run.err).splitlines()) <= 40
    assert run.report["process_count"] == 2001
    assert len(run.report["processes"]) <= 40
    assert run.report["unwatched_programs"] == {}
    assert "1,000 x true" in run.err


def test_a_parallel_build(watch, tmp_path):
    for index in range(6):
        (tmp_path / f"part{index}.c").write_text(f"int part{index}(void) {{ return 1; }}\n")
    (tmp_path / "Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    run = watch("make", "-s", "-j3", "CC=gcc")
    assert run.status == 0 and run.err.startswith("memwatch: summary of")
    assert len(summary(run.err).splitlines()) <= 40
    assert sum(process["name"] == "cc1" for process in run.report["processes"]) == 6


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_python_multiprocessing(watch, tmp_path, method):
    (tmp_path / "pool.py").write_text(
        "import multiprocessing\n"
        "def work(barrier):\n"
        "    held = bytearray(40 << 20)\n"
        "    barrier.wait()\n"
        "if __name__ == '__main__':\n"
        f"    context = multiprocessing.get_context('{method}')\n"
        "    barrier = context.Barrier(3)\n"
        "    workers = [context.Process(target=work, args=[barrier]) for _ in range(3)]\n"
        "    [worker.start() for worker in workers]\n"
        "    [worker.join() for worker in workers]\n"
    )
    run = watch(sys.executable, "pool.py")
    assert run.status == 0 and run.err.startswith("memwatch: summary of")
    assert len(summary(run.err).splitlines()) <= 40
    assert 120 * MIB <= run.report["peak_bytes"]["heap"] < 140 * MIB


def test_a_childs_stderr_stays_clean(watch, programs, tmp_path):
    run = watch("sh", "-c", f"({programs.family} in_turn 2 2> child.err); :")
    assert (tmp_path / "child.err").read_text() == ""
    assert "killed by SIGKILL" in run.err


@pytest.mark.concurrent
def test_a_daemon_does_not_hold_the_pipe_and_stays_in_the_file(watch, programs, tmp_path):
    path = tmp_path / "daemon.json"
    run = watch(programs.family, "start_daemon", JSON=path, timeout=20)
    assert "(1 still running)" in run.err
    assert json.loads(path.read_text())["processes"][1]["end"]["kind"] == "running"
    (tmp_path / "stop").touch()
    assert wait_until(lambda: json.loads(path.read_text())["processes"][1]["end"]["kind"] == "exit")
    daemon = json.loads(path.read_text())["processes"][1]
    assert site_of(daemon["sites"], "in_child")["live_bytes"] == 5 * MIB


@pytest.mark.parametrize("scenario", ["exit_beside_thread", "exit_before_timer"])
@pytest.mark.concurrent
def test_nothing_runs_on_while_the_summary_is_written(watch, programs, tmp_path, scenario):
    # The watcher cannot open its log, and the root must wait, until this has a reader.
    os.mkfifo(tmp_path / "log")
    with subprocess.Popen(["sh", "-c", "sleep 0.5; cat log"], cwd=tmp_path, stdout=PIPE) as reader:
        run = watch(programs.family, scenario, LOG="log")
        assert run.status == 0
        assert b"exit 0" in reader.stdout.read()


def test_a_child_that_is_still_loading_starts_no_run_of_its_own(watch, programs):
    for _ in range(20):
        assert summary(watch(programs.family, "spawn_and_leave").err)


@pytest.mark.concurrent
def test_a_daemon_whose_parent_leaves_at_once_is_kept(watch, programs, tmp_path):
    for index in range(10):
        path = tmp_path / f"daemon{index}.json"
        watch(programs.family, "become_daemon", 30, JSON=path)
        assert wait_until(
            lambda path=path: json.loads(path.read_text())["peak_bytes"]["heap"] >= 30 * MIB
        )


def test_a_service_in_the_background_does_not_hold_the_pipe(unwatched, library, tmp_path):
    service = "exec >/dev/null 2>&1; for i in $(seq 300); do [ -e stop ] || sleep 0.1; done"
    run = unwatched("sh", "-c", f"LD_PRELOAD={library} sh -c '{service}' & sleep 0.1", timeout=20)
    (tmp_path / "stop").touch()
    assert run.err == ""


def test_a_child_in_another_network_namespace_stays_quiet(watch, unwatched):
    if unwatched("unshare", "-rn", "true").status != 0:
        pytest.skip("this machine allows no network namespace")
    assert watch("sh", "-c", "unshare -rn echo hi 2>&1; :").out == "hi\n"


def test_a_file_named_inside_a_run_gets_one_line(watch):
    run = watch("sh", "-c", "export MEMWATCH_JSON=inner.json; /bin/true; /bin/true; :")
    assert run.err.count("has another MEMWATCH_JSON") == 1


def test_address_sanitizer_works_as_it_does_unwatched(watch, unwatched, tmp_path):
    (tmp_path / "mismatch.cpp").write_text("int main() { delete new int[3]; }")
    if unwatched("g++", "-w", "-fsanitize=address", "mismatch.cpp").status != 0:
        pytest.skip("gcc has no AddressSanitizer here")
    for run in [watch("./a.out"), watch("sh", "-c", "./a.out; exit $?")]:
        assert run.status == 1 and "alloc-dealloc-mismatch" in run.err
        assert "not watch" in run.err


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_a_relative_preload_reaches_children_in_other_folders(watch, library, tmp_path, shell):
    (tmp_path / "built").symlink_to(library.parent)
    env = {"LD_PRELOAD": "libm.so.6:built/libmemwatch.so"}
    run = watch(shell, "-c", "cd /; /bin/true; :", env=env)
    assert summary(run.err) == run.err
    assert run.report["process_count"] == 2 and run.report["unwatched_programs"] == {}


def test_each_gives_one_summary_for_each_process(watch, programs):
    run = watch(programs.family, "every_start", SUMMARY="each")
    assert summaries(run.err) == 11
    assert run.err.count('summary of "family allocate 3"') == 10
    assert run.err.count('summary of "family every_start"') == 1


def test_a_script_of_separate_runs_is_quiet_below_min_peak(unwatched, library, programs):
    script = (
        f"export LD_PRELOAD={library} MEMWATCH_MIN_PEAK=10MiB; i=0\n"
        "while [ $i -lt 200 ]; do /bin/echo $i; i=$((i+1)); done\n"
        f"{programs.family} allocate 11; :"
    )
    run = unwatched("sh", "-c", script)
    assert run.out.split() == [str(index) for index in range(200)]
    assert summary(run.err) == run.err and "family allocate 11" in run.err


def test_routine_signals_are_no_alarm(watch):
    script = "set -m; yes | head -1; sleep 30 & sleep 0.1; kill $!; wait; :"
    run = watch("env", "--default-signal=PIPE", "bash", "-c", script, MIN_PEAK="1GiB")
    assert "memwatch" not in run.err
    assert alarms(run.report, "kill") == []
    ends = {p["name"]: p["end"].get("signal") for p in run.report["processes"]}
    assert (ends["yes"], ends["sleep"]) in [(13, 15), (13, None)]
