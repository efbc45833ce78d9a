"""Recorded frames, against what each interpreter itself says."""

import itertools
import json
import signal
from pathlib import Path

import pytest

from support import PROGRAMS

EVALUATOR = "_PyEval_EvalFrameDefault"


def is_python(frame):
    return frame.get("language") == "python"


def python_frames(site):
    return [[f["path"], f.get("line"), f["function"]] for f in site["frames"] if is_python(f)]


def sites_by_size(run, space="heap"):
    return {
        (process["pid"], site["largest_bytes"]): site
        for process in run.report["processes"]
        for site in process["sites"]
        if site["space"] == space
    }


def site_of_size(run, size):
    return sites_by_size(run)[run.root["pid"], size]


def check_marks(run, at_least):
    """Marks with one stack share a site, which then holds all their bytes."""
    expected = {}
    marks = [json.loads(line) for line in run.out.splitlines()]
    assert len(marks) >= at_least, run.err
    for mark in marks:
        key = (mark["pid"], json.dumps(mark["frames"]))
        expected[key] = expected.get(key, 0) + mark["size"]
    recorded = {}
    for (pid, size), site in sites_by_size(run).items():
        if 100_000 < size < 200_000 and site["frames"][0].get("function") == "probe_allocate":
            key = (pid, json.dumps(python_frames(site)))
            # A loop's other turns allocate 8 bytes each from the same line.
            small = site["allocations"] - site["allocated_bytes"] // 100_000
            recorded[key] = recorded.get(key, 0) + site["allocated_bytes"] - 8 * small
    assert recorded == expected


def test_frames_match_traceback(watch_python, python):
    run = watch_python(python, PROGRAMS / "python/shapes.py")
    assert run.status == -signal.SIGKILL, run.err
    check_marks(run, at_least=34)
    assert len(run.report["processes"]) == 2
    # Python frames lie just inside the loop that runs them. Parts of it may have no symbol.
    runners = {
        outer.get("function", EVALUATOR)
        for site in run.root["sites"]
        for inner, outer in itertools.pairwise(site["frames"])
        if is_python(inner) and not is_python(outer)
    }
    assert runners == {EVALUATOR}


def test_reused_code_addresses(watch_python, python):
    run = watch_python(python, PROGRAMS / "python/reuse.py")
    assert run.status == 0, run.err
    # A free-threaded build's allocator is slow to hand an address out again.
    assert int(run.err.split()[0]) > 50 or "t" in python.flags, "no addresses were reused"
    check_marks(run, at_least=60)
    for index in range(90):
        site = site_of_size(run, 200_000 + index)
        path, line, name = python_frames(site)[0]
        assert site["allocations"] == 1
        expected = [
            f"name{index:03}",
            f"/{index:03}/the/same/ending/of/over/thirty/two/letters.py",
            1001 + index,
        ]
        assert [name, path, line][index % 3] == expected[index % 3]


def test_frames_are_interleaved_in_call_order(watch_python, python):
    source = """
import ctypes
from marks import allocate, probe
def inner(): allocate(123457)
def middle(): inner()
def outer(): probe.probe_call(ctypes.CFUNCTYPE(None)(middle))
outer()
peak = bytearray(30 << 20)
"""
    frames = site_of_size(watch_python(python, "-c", source), 123457)["frames"]
    known = {"probe_allocate", "probe_call", "Py_RunMain", "Py_BytesMain"}
    order = [f["function"] for f in frames if is_python(f) or f.get("function") in known]
    assert order[:6] == ["probe_allocate", "inner", "middle", "probe_call", "outer", "<module>"]
    assert order[6:], "the native frames outside the script are missing"


def test_mappings_have_python_frames(watch_python, python):
    run = watch_python(
        python, "-c", "import mmap\nkept = mmap.mmap(-1, 77 << 20, mmap.MAP_PRIVATE)"
    )
    site = sites_by_size(run, "mapped")[run.root["pid"], 77 << 20]
    assert python_frames(site) == [["<string>", 2, "<module>"]]


def test_embedded_interpreter(watch_python, python, programs):
    if ".so" not in python.library or not Path(python.library).exists():
        pytest.skip("this Python has no shared library")
    source = "def fill():\n  return bytearray(3456788)\nfill()"
    run = watch_python(
        programs.python_host, python.library, source, env={"PYTHONHOME": python.prefix}
    )
    assert run.status == 0, run.err
    sites = [site for site in run.root["sites"] if site["largest_bytes"] // 100 == 34567]
    assert sum(site["allocations"] for site in sites) == 2
    for site in sites:
        assert python_frames(site) == [["<string>", 2, "fill"], ["<string>", 3, "<module>"]]
        assert "python_host.c" in [frame.get("file") for frame in site["frames"]]


def test_exit_while_daemon_threads_allocate(watch_python, python):
    source = """
import threading, time
from marks import probe
for _ in range(3): threading.Thread(target=probe.probe_churn_for_ever, daemon=True).start()
time.sleep(0.02)
"""
    run = watch_python(python, "-c", source)
    assert run.status == 0, run.err
    busiest = max(
        run.root["sites"], key=lambda site: site["allocations"] * any(python_frames(site))
    )
    assert python_frames(busiest)[0][2] == "run"


def test_profiler_and_tracer_slots_stay_free(watch_python, one_python):
    run = watch_python(one_python, "-c", "import sys; print(sys.getprofile(), sys.gettrace())")
    assert run.out == "None None\n"


def test_switched_off(watch_python, one_python):
    run = watch_python(one_python, "-c", "kept = bytearray(9 << 20)", PYTHON="off")
    assert run.root["sites"][0]["frames"]
    assert not any(python_frames(site) for site in run.root["sites"])
    assert "no Python frames" not in run.err


def test_unknown_version_falls_back_and_says_so(watch_python, unknown_python):
    run = watch_python(unknown_python, "-c", "kept = bytearray(9 << 20)")
    assert run.status == 0
    assert run.root["sites"][0]["frames"]
    assert not any(python_frames(site) for site in run.root["sites"])
    note = f"no Python frames: the layout of this build of Python 3.{unknown_python.minor}."
    assert note in run.err
