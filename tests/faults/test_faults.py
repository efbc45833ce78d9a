"""When memwatch or the machine fails, the program carries on and the user is told what was lost."""

import fcntl
import os
import resource
import signal
import subprocess
import time

import pytest

from support import MIB
from support.processes import kill_and_wait, wait_until
from support.text import flowing, summaries

CHILDREN = 'echo ready; read line; for n in 1 2 3; do echo "[$(/bin/echo $n 2>&1)]"; done; exit 3'


@pytest.fixture(scope="session")
def fails(programs):
    """A command that has one allocation refused, and succeeds."""
    return f"{programs.hazards} allocate_and_fail"


def test_a_killed_watcher(start):
    job = start("sh", "-c", CHILDREN, says="ready")
    kill_and_wait(job.watcher())
    out, err = job.communicate("\n", 60)
    assert (job.returncode, out, summaries(err)) == (3, "[1]\n[2]\n[3]\n", 1)
    assert "no symbols or verdicts: the watcher" in err


@pytest.mark.parametrize("script", [CHILDREN, "echo ready; read line; exit 3"])
def test_a_stopped_watcher_is_continued(start, script):
    job = start("sh", "-c", script, says="ready")
    os.kill(job.watcher(), signal.SIGSTOP)
    _, err = job.communicate("\n", 60)
    assert (job.returncode, summaries(err)) == (3, 1)
    assert "alone" not in err and "not watched" not in err


def test_the_variable_of_a_run_that_is_over_starts_a_new_one(start, watch):
    job = start("sh", "-c", "echo $MEMWATCH_RUN")
    watcher_and_root_are_gone = job.communicate(timeout=60)[0].strip()
    assert wait_until(lambda: summaries(watch("true", RUN=watcher_and_root_are_gone).err) == 1)


@pytest.fixture
def in_own_mounts(unwatched, library):
    """Runs `setup`, then the watched command, in a mount namespace that ends with them."""
    apart = ["unshare", "--mount"] + (["--map-root-user"] if os.geteuid() != 0 else [])
    if unwatched(*apart, "mount", "-t", "tmpfs", "none", ".").status != 0:
        pytest.skip("cannot make a mount namespace")

    def run(setup, command):
        return unwatched(*apart, "sh", "-ec", f"{setup}; LD_PRELOAD={library} {command}")

    return run


DISKS = {
    "No space left": "mount -t tmpfs -o size=4k none disk; echo > disk/filler",
    "Read-only file system": "mount -t tmpfs -o ro none disk",
}


@pytest.mark.parametrize("reason", DISKS)
@pytest.mark.parametrize("option", ["LOG", "JSON"])
def test_a_disk_that_takes_nothing(in_own_mounts, fails, reason, option):
    run = in_own_mounts(f"mkdir disk; {DISKS[reason]}", f"MEMWATCH_{option}=disk/file {fails}")
    assert (run.status, summaries(run.err), run.err.count("malloc failed")) == (0, 1, 1), run.err
    assert run.err.count(reason) == 1


@pytest.mark.parametrize("hidden", ["/proc", "/dev", "/sys"])
@pytest.mark.parametrize("launcher", ["", "{memwatch} run"])
def test_a_missing_kernel_folder(in_own_mounts, fails, memwatch, hidden, launcher):
    command = f"{launcher.format(memwatch=memwatch)} sh -c '{fails}; exit 3'"
    run = in_own_mounts(f"mount -t tmpfs -o ro none {hidden}", command)
    assert (run.status, summaries(run.err), run.err.count("malloc failed")) == (3, 1, 1), run.err
    assert "allocate (hazards.cpp:" in run.err


@pytest.mark.parametrize("descriptors", range(4, 20))
def test_few_descriptors(watch, fails, descriptors):
    run = watch(*fails.split(), limits={resource.RLIMIT_NOFILE: descriptors})
    assert (run.status, summaries(run.err), "malloc failed" in run.err) == (0, 1, True), run.err


@pytest.mark.parametrize("descriptors", range(9, 20))
def test_few_descriptors_lose_no_file_and_get_the_blame(watch, fails, descriptors):
    run = watch(*fails.split(), limits={resource.RLIMIT_NOFILE: descriptors})
    assert run.report["complete"], run.err
    lost = [note for note in run.report["notes"] if note.startswith("no symbols for")]
    assert all(note.endswith("too many open files (ulimit -n)") for note in lost)
    assert lost or descriptors > 12


@pytest.mark.concurrent
def test_a_fork_with_no_descriptors_left_is_listed(watch, programs):
    run = watch(programs.habits, "forks_with_no_descriptors_left")
    assert (run.status, run.report["unwatched_programs"]) == (0, {"habits": 1})


@pytest.mark.parametrize("kib", [2000, 3000, 4000, 6000, 8000])
def test_little_room_for_data(watch, kib):
    run = watch("echo", "a", limits={resource.RLIMIT_DATA: kib * 1024})
    assert (run.status, run.out) == (0, "a\n"), run.err
    assert summaries(run.err) == 1 or "not watching" in run.err


def test_an_emptied_environment(watch, unwatched, library, fails):
    run = watch("sh", "-c", f"env -i {fails}; :")
    assert (run.status, run.report["unwatched_programs"]) == (0, {"hazards": 1})
    run = unwatched("env", "-i", f"LD_PRELOAD={library}", *fails.split())
    assert (run.status, summaries(run.err)) == (0, 1)
    assert "allocate (hazards.cpp:" in run.err


def test_a_full_pipe_that_is_read_only_after_the_exit(start, programs, lone_library):
    job = start(programs.habits, "fills_its_stderr", 0, env={"LD_PRELOAD": lone_library})
    assert job.wait(60) == 0


def test_a_non_blocking_pipe_loses_nothing(start, programs):
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    # The complaints are longer than the pipe.
    unknown = {f"MEMWATCH_UNKNOWN_{number}": "1" for number in range(20)}
    os.set_blocking(writer, False)
    job = start(programs.habits, "fills_its_stderr", 1, env=unknown, stderr=writer)
    os.close(writer)
    text = b""
    while piece := os.read(reader, MIB):
        text += piece
        time.sleep(0.05)
    os.close(reader)
    assert (job.wait(60), text.count(b"is not an option"), summaries(text.decode())) == (0, 20, 1)


def test_a_log_pipe_that_closes_midway(start, fails):
    job = start("sh", "-c", f"{fails}; read line; {fails}; exit 3", stdout=subprocess.DEVNULL)
    assert "malloc failed" in job.stderr.readline()
    job.stderr.close()
    job.stdin.close()
    assert job.wait(60) == 3


@pytest.mark.parametrize("seed", range(8))
def test_a_program_that_writes_over_its_ledger(watch, programs, seed):
    run = watch(programs.scribbler, "on_the_ledger", seed)
    assert (run.status, run.out) == (0, "carried on\n"), run.err
    assert "wrote over memwatch's records" in flowing(run.err)


@pytest.mark.parametrize("seed", range(4))
def test_a_program_that_writes_over_the_runs_page(watch, programs, seed):
    run = watch(programs.scribbler, "on_the_run_page", seed)
    assert (run.status, run.out) == (0, "carried on\n"), run.err
    assert summaries(run.err) >= 1


def machine_with(total, available):
    """The setup that makes /proc/meminfo say so, in KiB."""
    figures = f"MemTotal: {total} kB\\nMemAvailable: {available} kB\\n"
    return f"printf '{figures}' > meminfo; mount --bind meminfo /proc/meminfo"


def test_brief_children_do_not_use_up_the_allowance(in_own_mounts, programs):
    run = in_own_mounts(machine_with(512 << 10, 500 << 10), f"{programs.family} many_brief 2000")
    assert run.status == 0 and "2,001 processes" in run.err and "ran short" not in run.err


def test_a_container_that_ends_with_its_root_has_its_summary(in_own_mounts, library, programs):
    container = f"unshare --pid --fork env LD_PRELOAD={library} {programs.steady} 30 4000 1 1"
    run = in_own_mounts(f"{machine_with(256 << 10, 14 << 10)}; exec {container}", "")
    assert "memwatch: summary" in run.err and "steady.cpp:" in run.err


def test_with_almost_no_room_there_is_still_a_summary(in_own_mounts, programs):
    run = in_own_mounts(machine_with(2 << 20, 2 << 10), f"{programs.steady} 30 2000 15000 1")
    assert run.status == 0 and "exit 0 after" in run.err and "memory ran short" in run.err
