"""memwatch_mark."""

import sys

from support import MIB
from support.text import flowing


def heap_phases(process):
    return {p["name"]: {**p, **p["memory"].get("heap", {})} for p in process["phases"]}


def test_each_phase_has_its_own_exact_peak(watch, programs):
    done = watch(programs.marks, "stages")
    assert done.status == 0
    phases = heap_phases(done.root)
    assert [(name, p["count"], p["rise_bytes"], p["kept_bytes"]) for name, p in phases.items()][
        1:
    ] == [
        ("load", 1, 40 * MIB, 8 * MIB),
        ("step", 3, 3 * MIB, 3000),
        ("small", 1, 123, 0),
        ("save", 1, 0, -8 * MIB),
    ]
    before = phases["load"]["peak_bytes"] - 40 * MIB
    assert phases["load"]["peak_bytes"] == done.report["peak_bytes"]["heap"]
    assert phases["step"]["peak_bytes"] == before + 11 * MIB + 2000
    assert phases["(unmarked)"]["count"] == 2
    assert [name for name, phase in phases.items() if phase.get("last")] == ["save"]
    assert "+40.0 MiB +8.00 MiB 1 load" in flowing(done.err)


def test_marks_leave_the_sites_at_the_peak_alone(watch, programs):
    root = watch(programs.marks, "stages").root
    at_peak = sum(site["bytes_at_peak"] for site in root["sites"] if site["space"] == "heap")
    assert at_peak == root["memory"]["heap"]["peak_bytes"]


def test_without_the_library_a_mark_returns_0(unwatched, programs):
    assert unwatched(programs.marks, "stages").status == 3


def test_a_saved_report_has_the_same_table(watch, unwatched, memwatch, programs):
    done = watch(programs.marks, "stages", JSON="report.json")
    assert unwatched(memwatch, "report", "report.json").out == done.err


def test_the_heavy_ones_of_100000_phases_are_kept(watch, programs):
    done = watch(programs.marks, "many_tests")
    phases = heap_phases(done.root)
    assert len(phases) == 4097
    assert len(phases) + done.root["unlisted_phases"] == 100_002
    assert phases["test 77777"]["rise_bytes"] == 2 * MIB + 100
    assert phases["test 5"]["rise_bytes"] == MIB + 100
    assert phases["test 99999"]["peak_bytes"] == done.report["peak_bytes"]["heap"]
    assert "test 77777\n" in done.err
    assert "99,996 other phases\n" in done.err


def test_a_kill_names_its_phase(watch, launcher, programs):
    done = watch(*launcher, programs.marks, "killed")
    assert "+16.0 MiB +16.0 MiB 1 fatal (ended here)" in flowing(done.err)


def test_threads_and_forked_children_may_mark(watch, programs):
    done = watch(programs.marks, "threads_and_forks")
    assert heap_phases(done.root)["counted"]["count"] == 6000
    children = [heap_phases(process) for process in done.report["processes"][1:]]
    assert [list(phases) for phases in children] == [["(unmarked)", "child"]] * 10
    assert {phases["child"]["rise_bytes"] for phases in children} == {2 * MIB}


def test_ctypes_with_odd_names(watch):
    script = """
import ctypes
mark = ctypes.CDLL(None).memwatch_mark
for name in [b"epoch 1", b"a\\nb\\x1b\\xff", ("\\u00e9" * 500 + " tail").encode()]:
    assert mark(name) == 1
    bytearray(20 << 20)
"""
    done = watch(sys.executable, "-c", script)
    assert done.status == 0
    _, *phases = heap_phases(done.root).items()
    assert [name for name, _ in phases] == ["epoch 1", "a\nb\x1b\ufffd", f"...{'é' * 123} tail"]
    assert all(20 * MIB <= phase["rise_bytes"] < 21 * MIB for _, phase in phases)
    assert "\x1b" not in done.err
