"""Which run's report a path holds, when several runs ask for it."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support.processes import wait_until

UNWATCHED = {"LD_PRELOAD": ""}
CONTAINER = ["unshare", "--net", "--pid", "--fork", "--mount-proc"]


def need(*command):
    if subprocess.run([*command, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("no namespaces here")


class Runs:
    """Runs of `gated` that all ask for out/r.json. Each is known by its size."""

    def __init__(self, start, memwatch, gated, folder, launcher=()):
        self.start, self.memwatch, self.gated = start, memwatch, gated
        self.folder, self.launcher = folder, launcher

    def begin(self, size, *flags, within=()):
        run = [self.memwatch, "run", "--json", "out/r.json", *flags, "--", self.gated]
        return self.start(*self.launcher, *within, *run, size, "wait", says="hello", env=UNWATCHED)

    def begin_and_take_path(self, size, **keywords):
        run = self.begin(size, **keywords)
        assert wait_until(lambda: self.holder() == size)
        return run

    def holder(self):
        path = self.folder / "r.json"
        return path.exists() and int(json.loads(path.read_text())["command"][1])

    def finished(self):
        reports = [json.loads(path.read_text()) for path in self.folder.iterdir()]
        assert all(report["complete"] for report in reports)
        return sorted(int(report["command"][1]) for report in reports)


def finish(run):
    run.stdin.close()
    assert run.wait() == 0
    return run.stderr.read()


@pytest.fixture
def stamped(start, memwatch, programs, tmp_path):
    """On a file system with extended attributes."""
    (tmp_path / "out").mkdir()
    try:
        os.setxattr(tmp_path / "out", "user.test", b"")
    except OSError:
        pytest.skip("no extended attributes here")
    return Runs(start, memwatch, programs.gated, tmp_path / "out")


@pytest.fixture
def unstamped(start, memwatch, programs, tmp_path):
    """On one without, which is mounted in a namespace of its own."""
    need("unshare", "--mount")
    script = "mkdir out && mount -t ramfs none out && echo mounted && exec cat"
    pid = start("unshare", "--mount", "sh", "-c", script, says="mounted", env=UNWATCHED).pid
    launcher = ["nsenter", "--target", pid, "--mount", "--wd"]
    return Runs(start, memwatch, programs.gated, Path(f"/proc/{pid}/cwd/out"), launcher)


@pytest.fixture(params=["stamped", "unstamped"])
def runs(request):
    return request.getfixturevalue(request.param)


def test_runs_in_a_row_leave_one_file(runs):
    for size in (1, 2, 3):
        finish(runs.begin(size))
    assert (runs.holder(), runs.finished()) == (3, [3])


@pytest.mark.parametrize("first_to_end", [0, 1])
def test_the_newer_of_two_runs_has_the_path(runs, first_to_end):
    jobs = [runs.begin_and_take_path(1), runs.begin_and_take_path(2)]
    texts = {index: finish(jobs[index]) for index in (first_to_end, 1 - first_to_end)}
    assert (runs.holder(), runs.finished()) == (2, [1, 2])
    assert texts[0].count("a newer run has") == 1 and "newer run" not in texts[1]


def test_containers_whose_roots_have_one_pid_lose_nothing(runs):
    need(*CONTAINER)
    for job in [runs.begin_and_take_path(size, within=CONTAINER) for size in (1, 2, 3)]:
        finish(job)
    assert (runs.holder(), runs.finished()) == (3, [1, 2, 3])


def test_a_file_that_is_mounted_into_two_containers(stamped, tmp_path):
    need("unshare", "--mount")
    (stamped.folder / "r.json").write_text('{"command": ["", 0]}')
    mounted = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount --bind out/r.json out/r.json && exec "$@"',
        "sh",
    ]
    jobs = []
    for size in (1, 2):
        jobs.append(stamped.begin(size, within=mounted))
        # It is written in place, so a reader may see part of it.
        assert wait_until(lambda n=size: f'"{n}","wait"]' in (tmp_path / "out/r.json").read_text())
    for job in reversed(jobs):
        finish(job)
    assert (stamped.holder(), stamped.finished()) == (2, [1, 2])


def test_a_daemon_of_an_earlier_step_diverts_nothing(start, watch, programs, tmp_path):
    step = start("sh", "-c", "exec 3<&0; cat <&3 &", JSON="r.json")
    assert step.wait() == 0
    watch(programs.gated, 8, JSON="r.json")
    step.stdin.close()
    assert wait_until((tmp_path / f"r.{step.pid}.json").exists)
    assert json.loads((tmp_path / "r.json").read_text())["command"][1] == "8"


def test_a_small_run_replaces_nothing(runs):
    finish(runs.begin(20))
    small = runs.begin(1, "--min-peak", "10MiB")
    assert runs.holder() == 20
    assert "memwatch" not in finish(small)
    assert (runs.holder(), runs.finished()) == (20, [20])


def test_a_small_run_replaces_nothing_in_a_refresh(start, programs, tmp_path):
    (tmp_path / "old.html").write_text("old")
    start(programs.gated, 1, "wait", says="hello", JSON="r.json", HTML="old.html", MIN_PEAK="1GiB")
    path = tmp_path / "r.json"
    assert wait_until(lambda: path.exists() and "gated.c" in path.read_text())
    assert (tmp_path / "old.html").read_text() == "old"


def test_a_small_run_makes_a_missing_file_and_gives_it_up(stamped):
    older = stamped.begin_and_take_path(20)
    (stamped.folder / "r.json").unlink()
    finish(stamped.begin(1, "--min-peak", "10MiB"))
    finish(older)
    assert (stamped.holder(), stamped.finished()) == (20, [20])


def test_a_small_run_that_fails_has_the_path(watch, programs, tmp_path):
    for ending, options in [(["exit", 3], {}), ([], {"BUDGET": "1KiB"})]:
        (tmp_path / "r.json").write_text("old")
        watch(programs.gated, 1, *ending, JSON="r.json", MIN_PEAK="1GiB", **options)
        assert json.loads((tmp_path / "r.json").read_text())["complete"]


@pytest.mark.parametrize("first_to_end", [0, 1])
def test_runs_that_are_small_until_their_end_keep_their_order(
    stamped, start, unwatched, memwatch, first_to_end
):
    jobs = []
    for number in (1, 2):
        script = "echo ready; read line; exit 1"
        options = {"JSON": "out/r.json", "MIN_PEAK": "1GiB", "says": "ready"}
        jobs.append(start("sh", "-c", script, number, **options))
        # A watcher that answers has started.
        assert unwatched(memwatch, "report", jobs[-1].pid).status == 0
    for index in (first_to_end, 1 - first_to_end):
        jobs[index].stdin.close()
        assert jobs[index].wait() == 1
    numbers = {p.name: json.loads(p.read_text())["command"][3] for p in stamped.folder.iterdir()}
    assert numbers == {"r.json": "2", f"r.{jobs[0].pid}.json": "1"}


def test_a_report_from_another_clock_is_replaced(stamped):
    finish(stamped.begin(1))
    os.setxattr(stamped.folder / "r.json", "user.memwatch.run", b"9000000000000000000 7 0")
    finish(stamped.begin(2))
    assert (stamped.holder(), stamped.finished()) == (2, [2])
