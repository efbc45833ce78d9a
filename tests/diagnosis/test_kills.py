"""Kills and warnings that need no real OOM killer; the oom suite has those that do."""

import json
import random
import re
import resource
import signal
import time
from pathlib import Path

import pytest

from support import MIB
from support.processes import kill_and_wait, wait_until
from support.reports import alarms, functions, site_of
from support.text import flowing, summary

SYS_FUTEX = 202


def test_a_plain_kill_shows_the_sites_and_is_not_blamed_on_memory(watch, programs):
    run = watch("sh", "-c", f"{programs.hog} die 20; echo after >&2")
    (kill,) = alarms(run.report, "kill")
    assert kill["end"] == {"kind": "signal", "signal": 9} and "verdict" not in kill
    assert "load_dataset" in functions(kill["holders"][0])
    before, _ = run.err.split("after\n")
    assert "killed by SIGKILL (exit 137)" in before and "no evidence of an OOM kill" in before
    assert "load_dataset (hog.cpp:" in before
    assert "out of memory" not in run.err


def test_a_kill_during_the_wait_for_the_summary_is_no_exit_0(start, programs, launcher):
    # So many stacks that the summary takes a while.
    script = f"echo $$; exec {programs.steady} 40 2000 20000 1"
    job = start(*launcher, "sh", "-c", script)
    root = Path("/proc", job.stdout.readline().strip())

    def waits_when_full():
        is_full = int((root / "statm").read_text().split()[1]) * 4096 > 40 * MIB
        return is_full and (root / "syscall").read_text().split()[0] == str(SYS_FUTEX)

    assert wait_until(waits_when_full)
    kill_and_wait(int(root.name))
    text = job.stderr.read()
    assert job.wait() in (137, -9) and "killed" in text and "exit 0" not in text


def test_every_wait_keeps_its_result_and_tells_the_signal(watch, programs):
    run = watch(programs.family, "every_wait")
    assert run.status == 0, run.err
    assert [p["end"].get("signal") for p in run.report["processes"][1:]] == [9] * 5
    assert run.err.count("killed by SIGKILL (exit 137)") == 3
    assert run.report["other_kills"] == 5


def test_a_killed_program_that_was_not_watched_is_reported(watch, programs):
    for shell in ["bash", "dash"]:
        run = watch(shell, "-c", f"{programs.static_program} die; :")
        (kill,) = alarms(run.report, "kill")
        assert (kill["name"], kill["holders"]) == ("static_program", [])
        assert "this program was not watched" in run.err


def test_an_untouched_block_ranks_below_a_smaller_leak(watch, programs):
    run = watch("sh", "-c", f"{programs.hog} leak_beside_untouched_then_die 30; :")
    holders = alarms(run.report, "kill")[0]["holders"]
    assert "leak_large" in functions(holders[0])
    assert site_of(holders, "reserve_untouched")["resident_bytes"] < 3 * MIB
    assert "(mostly untouched)" in run.err


def test_many_untouched_blocks_are_not_blamed(watch, programs):
    run = watch(programs.hog, "leak_beside_untouched_pieces", 900, WARN_AT="40MiB")
    assert "blocks from leak_small" in alarms(run.report, "warning")[0]["next"]
    # These are too small to be looked at, but they could not all be in memory.
    run = watch(programs.hog, "leak_beside_untouched_pieces", 100, WARN_AT="40MiB")
    assert "reserve_untouched" not in alarms(run.report, "warning")[0]["next"]


def test_sigbus_is_not_blamed_on_shared_memory_with_room(watch, programs):
    run = watch("sh", "-c", f"{programs.hog} write_past_file_end 1; :")
    (kill,) = alarms(run.report, "kill")
    assert kill["end"]["signal"] == signal.SIGBUS and "verdict" not in kill
    assert "/dev/shm" in run.err


def test_a_warning_at_a_size_prints_once_and_stops_nothing(watch, programs):
    run = watch(programs.hog, "leak", 60, WARN_AT="30MiB")
    assert run.status == 0 and run.err.count("memwatch: warning:") == 1
    (warning,) = alarms(run.report, "warning")
    assert warning["limit"]["used_bytes"] >= 30 * MIB
    assert "find what keeps the blocks from" in warning["next"]
    assert "leak_small" in functions(warning["holders"][0])


def test_no_warning_below_the_size_or_when_off(watch, programs):
    for warn_at in ["100MiB", "off"]:
        assert "warning" not in watch(programs.hog, "leak", 10, WARN_AT=warn_at).err


def test_a_warning_at_a_share_of_ulimit(watch, programs):
    limits = {resource.RLIMIT_AS: 400 * MIB}
    run = watch(programs.hog, "hold_briefly", 200, limits=limits, WARN_AT="50%")
    (warning,) = alarms(run.report, "warning")
    assert (warning["limit"]["kind"], warning["limit"]["bytes"]) == ("address_space", 400 * MIB)
    assert "of ulimit -v in hog[" in run.err


def test_a_large_allocation_hides_no_warning_and_no_crash(watch, programs):
    limits = {resource.RLIMIT_AS: 400 * MIB}
    run = watch(programs.hog, "hold_briefly", 200, limits=limits, WARN_AT="50%", LARGE="1KiB")
    assert run.root["large_allocations"] and len(alarms(run.report, "warning")) == 1
    run = watch("sh", "-c", """perl -e 'kill "SEGV", $$'; :""", LARGE="1KiB")
    assert "large " in run.err and "killed by SIGSEGV (exit 139)" in run.err


def test_copy_on_write_is_named(watch, programs):
    run = watch(programs.hog, "copy_on_write", 24, WARN_AT="70MiB")
    (warning,) = alarms(run.report, "warning")
    assert warning["next"].startswith("copy-on-write")


def test_resident_memory_is_reconciled(watch, programs):
    run = watch(programs.hog, "fragment", 64)
    parts = run.root["resident"]
    assert sum(parts.values()) == 2 * parts["rss_bytes"]
    if parts["heap_bytes"] < 20 * MIB:  # Otherwise a look caught it before the frees.
        assert abs(parts["kept_by_malloc_bytes"] - 48 * MIB) < 3 * MIB
    assert abs(parts["heap_bytes"] + parts["kept_by_malloc_bytes"] - 64 * MIB) < 3 * MIB
    assert parts["unexplained_bytes"] < 3 * MIB
    assert "invisible" not in run.err


def test_invisible_memory_is_admitted(watch, programs):
    run = watch(programs.hog, "bypass_hooks", 50)
    assert run.root["resident"]["unexplained_bytes"] >= 50 * MIB
    assert "most of the memory of hog was invisible" in flowing(run.err)


@pytest.mark.host_system  # GCC 14 unrolls the loop into many sites.
def test_only_a_site_that_keeps_growing_is_marked(watch, programs):
    run = watch(programs.hog, "grow_beside_steady", 30)
    assert site_of(run.root["sites"], "leak_small").get("growing")
    assert not site_of(run.root["sites"], "load_dataset").get("growing")
    assert re.search(r"leak_small.*\(growing\)", summary(run.err))
    heap = [point["heap_bytes"] for point in run.report["timeline"]]
    assert 5 <= len(heap) <= 256 and heap == sorted(heap) and heap[-1] > 33 * MIB


def test_a_kill_of_the_watcher_too_leaves_a_recent_unfinished_report(programs, start, tmp_path):
    path = tmp_path / "report.json"
    path.write_text('{"stale": true}')
    process = start(programs.hog, "hold", 20, says="ready", JSON=path)
    assert wait_until(lambda: "load_dataset" in path.read_text())
    kill_and_wait(process.watcher())
    process.kill()
    report = json.loads(path.read_text())
    assert not report["complete"] and report["end"] == {"kind": "running"}


def test_two_hundred_kills_at_random_moments(programs, start, tmp_path):
    moments = random.Random(137)
    for _ in range(200):
        with start(programs.hog, "churn_forever", says="ready", JSON="report.json") as process:
            time.sleep(moments.uniform(0, 0.01))
            process.kill()
            # Not collected until the watcher is done, so that any kernel can tell it the signal.
            text = process.stderr.read()
        report = json.loads((tmp_path / "report.json").read_text())
        (root,) = report["processes"]
        assert report["complete"] and root["pid"] == process.pid
        assert root["end"] == {"kind": "signal", "signal": 9}
        assert site_of(root["sites"], "load_dataset")["live_bytes"] == 2 * MIB
        heap = root["memory"]["heap"]
        assert 2 * MIB <= heap["live_bytes"] <= heap["peak_bytes"] < 200 * MIB
        assert summary(text)
    assert [path.name for path in tmp_path.iterdir()] == ["report.json"]
