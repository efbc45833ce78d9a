"""Stacks come with functions, files and lines, and rows name the frame a person cares about."""

import shutil

import pytest

from support.reports import figures_of, functions, sites_in
from support.runs import output_of
from support.text import diagnosis, line_of, place_of, site_rows

INLINED = [
    ("shop::innermost", "names.cpp", line_of("names.cpp", "line: innermost"), True),
    ("shop::middle", "names.cpp", line_of("names.cpp", "line: middle"), True),
    ("shop::outermost", "names.cpp", line_of("names.cpp", "line: outermost"), None),
    ("main", "names.cpp", line_of("names.cpp", "line: main"), None),
]


def top_frames(run):
    keys = ("function", "file", "line", "inlined")
    return [tuple(map(frame.get, keys)) for frame in sites_in(run.root)[0]["frames"][:4]]


def test_inlined_frames(watch, programs):
    assert top_frames(watch(programs.names)) == INLINED


def test_rows_look_past_the_standard_library(watch, programs):
    rows = site_rows(watch(programs.names).err)
    assert place_of("names.cpp", "shop::Basket::fill", "line: fill") in rows[1]
    # The map's nodes and the strings have different stacks, and share the line.
    (index,) = (row for row in rows if "shop::index" in row)
    assert f" 2,000  shop::index (names.cpp:{line_of('names.cpp', 'line: index')})" in index
    assert not any("std::" in row or "operator new" in row for row in rows)


@pytest.mark.parametrize("folder", [".", ".debug"])
def test_a_separate_debug_file(watch, programs, tmp_path, folder):
    debug_file = tmp_path / folder / "names.debug"
    debug_file.parent.mkdir(exist_ok=True)
    output_of(
        "objcopy", "--only-keep-debug", "--compress-debug-sections", programs.names, debug_file
    )
    output_of(
        "objcopy",
        "--strip-all",
        f"--add-gnu-debuglink={debug_file}",
        programs.names,
        tmp_path / "names",
    )
    assert top_frames(watch("./names")) == INLINED


def test_without_debug_information(watch, programs, tmp_path):
    output_of("objcopy", "--strip-debug", programs.names, tmp_path / "names")
    run = watch("./names")
    assert top_frames(run)[:2] == [("shop::outermost", *[None] * 3), ("main", *[None] * 3)]
    assert "shop::outermost" in site_rows(run.err)[0]


def test_a_stripped_programs_offsets_suit_addr2line(watch, unwatched, programs, tmp_path):
    output_of("objcopy", "--strip-all", programs.names, tmp_path / "names")
    run = watch("./names")
    frame = sites_in(run.root)[0]["frames"][0]
    assert "function" not in frame
    assert f"names+{frame['offset']:#x}" in site_rows(run.err)[0]
    found = unwatched("addr2line", "-e", programs.names, hex(frame["offset"])).out
    assert f"names.cpp:{INLINED[0][2]}" in found


def test_a_path_with_spaces_and_accents(watch, programs, tmp_path):
    folder = tmp_path / "mes données"
    folder.mkdir()
    shutil.copy(programs.names, folder / "été {0} %s")
    run = watch(folder / "été {0} %s")
    assert top_frames(run) == INLINED
    assert run.root["name"] == "été {0} %s"
    assert "été {0} %s" in run.err


def test_a_plugin_loaded_where_another_was(watch, programs):
    run = watch(programs.plugin_host, *[programs.plugin_a, programs.plugin_b] * 2)
    assert run.status == 0
    for name in ("plugin_a", "plugin_b"):
        assert figures_of(run.root, f"in_{name}")["allocations"] == 2000
        for entry in sites_in(run.root) + run.root["failures"]:
            if functions(entry)[:1] == [f"in_{name}"]:
                assert functions(entry)[1:3] == ["plugin_allocate", "main"]
                assert entry["frames"][0]["module"] == f"{name}.so"
    assert sum(failure["count"] for failure in run.root["failures"]) == 4
    if len(set(run.out.split()[1:])) != 1:
        pytest.skip("the figures are right, but the loader did not reuse the address")


def test_a_cxx_plugin_loaded_by_python(watch, programs):
    script = f"""
import ctypes
allocate = ctypes.CDLL({str(programs.plugin_a)!r}).plugin_allocate
print(allocate(ctypes.c_size_t(7_000_000)), allocate(ctypes.c_size_t(1 << 60)))
"""
    run = watch("/usr/bin/python3", "-c", script)
    assert (run.status, run.out) == (0, "1 0\n")
    figures = figures_of(run.root, "in_plugin_a")
    assert (figures["allocations"], figures["freed_bytes"]) == (1, 7_000_000)
    assert [(f["call"], f["count"]) for f in run.root["failures"]] == [("operator new[]", 1)]
    assert place_of("plugin.cpp", "in_plugin_a", "line: plugin") in diagnosis(run.err)


@pytest.mark.parametrize("changes", [[], ["--remove-section=.note.gnu.build-id"]])
def test_a_file_that_was_replaced_gives_no_wrong_names(watch, programs, tmp_path, changes):
    output_of("objcopy", *changes, programs.plugin_a, tmp_path / "plugin.so")
    output_of("objcopy", *changes, programs.plugin_b, tmp_path / "new.so")
    script = """
import ctypes, os
ctypes.CDLL("./plugin.so").plugin_allocate(ctypes.c_size_t(7_000_000))
os.rename("new.so", "plugin.so")
"""
    frame = sites_in(watch("/usr/bin/python3", "-c", script).root)[0]["frames"][0]
    assert frame["module"] == "plugin.so"
    assert frame.get("function") in (None, "in_plugin_a")
