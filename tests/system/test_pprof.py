"""Opens profiles with the real pprof."""

import re
import subprocess

import pytest

from support import MIB
from support.edits import ODD_NAMES, site_in, with_names
from support.large_report import large_report
from support.text import line_of

pytestmark = pytest.mark.viewers


@pytest.fixture
def pprof(render, tmp_path):
    """pprof(report, flags...) -> what it prints. It may print no warning."""

    def run(report, *flags):
        profile = tmp_path / "profile.pb.gz"
        profile.write_bytes(render(report, "pprof"))
        command = ["go", "tool", "pprof", *flags, profile]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return run


@pytest.fixture
def top(pprof):
    """top(report, flags...) -> {name: (flat, cumulative)}"""

    def run(report, *flags):
        text = pprof(report, "-top", "-unit=B", "-nodefraction=0", *flags)
        rows = re.findall(r"(?m)^ *(-?\d+)B? +\S+% +\S+% +(-?\d+)B? +\S+%  (.*)$", text)
        return {name: (int(flat), int(cumulative)) for flat, cumulative, name in rows}

    return run


def test_the_default_is_the_heap_at_its_peak(report_of, pprof, top):
    report = report_of()
    rows = top(report)
    assert rows["load_stock"] == (48 * MIB, 48 * MIB) and rows["main"] == (0, 64 * MIB)
    assert sum(flat for flat, _ in rows.values()) == report["peak_bytes"]["heap"]
    assert "Type: peak_space" in pprof(report, "-top")


def test_go_s_flags_choose_the_figure(report_of, top):
    live = top(report_of(), "-inuse_space")
    assert live["keep_receipt"][0] == 16 * MIB and "load_stock" not in live
    assert top(report_of(), "-alloc_objects")["load_stock"][0] == 16


def test_spaces_are_never_added(report_of, top):
    rows = top(report_of(), "-sample_index=mapped_peak_space")
    assert rows == {"map_ledger": (4 * MIB, 4 * MIB), "main": (0, 4 * MIB)}


def test_tensors_lead_when_a_device_holds_the_most(report_of, pprof, top):
    report = report_of()
    report["memory"]["cuda:0"] = report["memory"]["torch:0"] = report["memory"]["heap"]
    report["memory"]["heap"] = report["memory"]["mapped"]
    site_in(report, "load_stock")["space"] = "torch:0"
    assert "Type: torch:0_peak_space" in pprof(report, "-top")
    assert set(top(report)) == {"load_stock", "main"}


def test_lines_and_processes_are_known(report_of, pprof, top):
    line = f"shop.cpp:{line_of('shop.cpp', ' load_stock() {')}"
    assert any(re.fullmatch(f"load_stock .*{line}", name) for name in top(report_of(), "-lines"))
    assert re.search(r"(?s)process: Total.*\): shop", pprof(report_of(), "-tags"))


def test_a_base_profile_shows_what_grew(report_of, render, top, tmp_path):
    report = report_of()
    (tmp_path / "base").write_bytes(render(report, "pprof"))
    site_in(report, "keep_receipt")["bytes_at_peak"] += 5 * MIB
    rows = top(report, f"-diff_base={tmp_path / 'base'}")
    assert {name: flat for name, (flat, _) in rows.items() if flat} == {"keep_receipt": 5 * MIB}


def test_names_are_kept(report_of, top):
    assert list(top(with_names(report_of(), ODD_NAMES))) == ODD_NAMES


def test_many_sites_add_up(top):
    report = large_report(20_000, depth=10)
    assert top(report)["engine::part_0::step_0"][1] == report["peak_bytes"]["heap"]
