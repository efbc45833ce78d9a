"""The watcher does its work where it can have no thread, or no child."""

import json
import os
import resource
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from support import ROOT
from support.reports import alarms, only_failure
from support.runs import output_of
from support.text import summaries

pytestmark = pytest.mark.host_system

CLONE3 = 435
THREAD = "import threading; threading.Thread().start()"


@pytest.fixture(scope="module")
def no_threads(tmp_path_factory):
    """Goes before a command. Old container runtimes answered clone3 with EPERM, as this does."""
    path = tmp_path_factory.mktemp("forbid_call") / "forbid_call"
    output_of("cc", "-O1", "-pthread", "-o", path, ROOT / "tests/programs/forbid_call.c")
    return [path, "errno", CLONE3]


def test_a_refused_thread_is_not_memory(watch, no_threads, launcher, library):
    preload = ["/usr/bin/env", f"LD_PRELOAD={library}"]
    command = [*no_threads, *preload, *launcher, "/usr/bin/python3", "-c", THREAD]
    run = watch(*command, env={"LD_PRELOAD": ""})
    assert (run.status, only_failure(run.root)["verdict"]) == (1, "not_memory")


def test_children_join_promptly_and_kills_are_seen(watch, no_threads, memwatch, programs):
    script = f"sleep 1; for n in $(seq 100); do /bin/true; done; {programs.hog} die 8; sleep 0.3"
    started = time.monotonic()
    run = watch(*no_threads, memwatch, "run", "--", "sh", "-c", script, env={"LD_PRELOAD": ""})
    # Served only when a sample is due, they would take 25 s.
    assert time.monotonic() - started < 10
    assert (run.report["process_count"], run.report["unwatched_programs"]) == (105, {})
    assert [kill["name"] for kill in alarms(run.report, "kill")] == ["hog"]


def test_diff_needs_no_thread(unwatched, no_threads, memwatch, report_of, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(report_of()))
    command = [memwatch, "diff", "a.json", "a.json"]
    assert unwatched(*no_threads, *command) == unwatched(*command)


@pytest.fixture
def public_copies(library, memwatch, programs):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for path in (library, memwatch, programs.hazards):
            shutil.copy(path, folder)
        yield Path(folder)


# The program, then the process that starts the watcher, then the watcher's thread and its child.
@pytest.mark.skipif(os.geteuid() != 0, reason="needs a user with no other process")
@pytest.mark.parametrize("processes", [1, 2, 3, 4])
def test_few_processes(unwatched, public_copies, processes):
    user = 2_000_000 + os.getpid() * 4 + processes
    become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
    preload = ["env", f"LD_PRELOAD={public_copies}/libmemwatch.so"]
    command = [*become, *preload, public_copies / "hazards", "allocate_and_fail"]
    run = unwatched(*command, limits={resource.RLIMIT_NPROC: processes})
    assert (run.status, summaries(run.err), "malloc failed" in run.err) == (0, 1, True), run.err
    if processes < 3:
        assert "the watcher could not start" in run.err
    else:
        assert "[too_large]" in run.err
        assert "allocate" in run.err.split("\n  at ")[1].splitlines()[0]
