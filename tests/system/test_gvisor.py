"""gVisor has a kernel of its own: no pidfd, no peer credentials, a thin /proc, an odd vDSO."""

import json
import os

import pytest

from support import MIB
from support.reports import alarms, called_by, figures_of, only_failure, sites_in
from support.text import summaries

pytestmark = pytest.mark.gvisor


@pytest.fixture
def sandboxed(unwatched, tmp_path, tmp_path_factory):
    """sandboxed(script) -> Run, in the test's folder. The first process is an unwatched shell."""
    flags = ["--network=none", "--ignore-cgroups", f"--root={tmp_path_factory.mktemp('runsc')}"]
    flags += [] if os.geteuid() == 0 else ["--rootless"]

    def run(script):
        script = f"dmesg | grep -q gVisor || exit 97; {script}; exit $?"
        command = ["runsc", *flags, "do", "--force-overlay=false", "sh", "-c", script]
        done = unwatched(*command, env={"MEMWATCH_JSON": tmp_path / "report.json"})
        print(done.out, done.err)
        return done.load_report(tmp_path / "report.json")

    return run


@pytest.fixture(params=["preload", "memwatch run"])
def watched(request, library, memwatch):
    return f"env LD_PRELOAD={library}" if request.param == "preload" else f"{memwatch} run --"


def ends(run, name):
    return [process["end"] for process in run.report["processes"] if process["name"] == name]


def test_a_summary_has_the_figures_that_linux_gives(sandboxed, watched, watch, programs):
    run = sandboxed(f"{watched} {programs.family} allocate 3")
    assert (run.status, summaries(run.err), run.report["complete"]) == (0, 1, True)
    on_linux = watch(programs.family, "allocate", 3)
    assert figures_of(run.root, "in_child") == figures_of(on_linux.root, "in_child")
    assert figures_of(run.root, "in_child")["live_bytes"] == 3 * MIB


@pytest.mark.parametrize(
    ("command", "verdict", "function"),
    [
        ("{hazards} allocate_and_fail", "too_large", "allocate"),
        ("sh -c 'ulimit -v 200000; exec {hog} exhaust'", "address_space_limit", "exhaust"),
    ],
)
def test_a_diagnosis(sandboxed, watched, programs, command, verdict, function):
    run = sandboxed(f"{watched} {command.format(**vars(programs))}")
    failure = only_failure(run.root)
    assert (failure["verdict"], called_by(failure, function)) == (verdict, True)
    assert f"[{verdict}]" in run.err


def test_every_way_to_start_a_child(sandboxed, watched, programs):
    run = sandboxed(f"{watched} {programs.family} every_start")
    assert (run.status, run.report["process_count"], run.report["unwatched_programs"]) == (
        0,
        11,
        {},
    )
    assert run.report["memory"]["heap"]["large"]["allocated_bytes"] == 30 * MIB
    assert "running" not in [end["kind"] for end in ends(run, "family")]


def test_a_killed_child(sandboxed, watched, programs):
    run = sandboxed(f"{watched} sh -c '{programs.hog} die 20; exit 3'")
    (kill,) = alarms(run.report, "kill")
    assert (run.status, kill["name"], ends(run, "hog")) == (3, "hog", [kill["end"]])
    assert "killed by SIGKILL" in run.err
    assert "load_dataset (hog.cpp:" in run.err


def test_a_killed_root_never_passes_for_an_exit(sandboxed, watched, programs):
    # The shell does not collect it, so the watcher meets a zombie, whose status gVisor shows as 0.
    run = sandboxed(f"{watched} {programs.hog} die 20 & exec sleep 3")
    assert (run.report["complete"], summaries(run.err)) == (True, 1)
    assert run.report["end"]["kind"] == ("signal" if "run --" in watched else "unknown")


def test_a_running_job_answers(sandboxed, library, memwatch, programs):
    job = f"mkfifo in out; LD_PRELOAD={library} {programs.hog} hold 20 <in >out & exec 3>in"
    run = sandboxed(f"cd /dev/shm; {job}; read line <out; {memwatch} report --format json $!")
    assert any(called_by(site, "hold") for site in sites_in(json.loads(run.out)["processes"][0]))


def test_tables_grow(sandboxed, watched, programs):
    run = sandboxed(f"{watched} {programs.locks} grows_tables 15000")
    assert (run.status, run.report["notes"]) == (0, [])
    assert "15,000  descend (locks.cpp" in run.err


def test_a_handler_that_interrupts_the_vdso(sandboxed, watched, programs):
    run = sandboxed(f"{watched} {programs.habits} allocates_above_the_vdso")
    sites = [site for site in sites_in(run.root) if called_by(site, "in_alarm")]
    modules = {frame.get("module") for site in sites for frame in site["frames"]}
    assert any("vdso" in str(module) for module in modules)
