"""A change is made in another checkout, and CI compares it with the main branch."""

import json
import subprocess

import pytest

from support import PROGRAMS
from support.text import first_culprit, line_of

SOURCE = (PROGRAMS / "inventory.cpp").read_text()
MOVED = "// A new comment\n// moves every line.\n" + SOURCE
REPLY = "  std::vector<char> reply("
LEAK = "  std::memcpy(new char[kRecordBytes], request.data(), kRecordBytes);\n"


def build_in(folder, source, *flags):
    (folder / "inventory.cpp").write_text(source)
    compiler = ["c++", "-g", *flags, folder / "inventory.cpp", "-o", folder / "inventory"]
    subprocess.run(compiler, check=True)
    return folder / "inventory"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return build_in(tmp_path_factory.mktemp("main"), SOURCE)


@pytest.fixture
def diff(watch, unwatched, memwatch, original):
    """Of the original's main.json and the test's new.json."""
    watch(original, JSON="main.json")
    return lambda *flags: unwatched(memwatch, "diff", *flags, "main.json", "new.json").out


def test_a_leak_fails_the_gate_and_every_report_names_its_line(watch, diff, tmp_path):
    program = build_in(tmp_path, MOVED.replace(REPLY, LEAK + REPLY))
    site = f"handle_request (inventory.cpp:{line_of(tmp_path / 'inventory.cpp', 'new char')})"
    done = watch(
        program,
        BASELINE="main.json",
        JSON="new.json",
        HTML="page.html",
        MARKDOWN="summary.md",
    )
    assert (done.status, done.out) == (86, "15728640 bytes handled\n")
    assert first_culprit(done.err).split()[:2] == ["+10.0", "MiB"]
    assert first_culprit(done.err).endswith(site)

    assert diff().startswith("memwatch: diff: 1 call site changed; the heap peak grew by 10.0 MiB")
    assert diff().endswith(f"{site}  (new)\n")
    for name in ("page.html", "summary.md"):
        document = (tmp_path / name).read_text()
        assert site in document[document.index("gate failed") :]


def test_two_runs_differ_by_nothing(watch, diff, original):
    watch(original, JSON="new.json")
    assert diff() == "memwatch: diff: no differences\n"
    assert json.loads(diff("--format", "json")) == {"memory": {}, "notes": [], "sites": []}


def test_nor_do_moved_lines_and_other_compiler_flags(watch, diff, tmp_path):
    program = build_in(tmp_path, MOVED, "-O1", "-fno-builtin").rename(tmp_path / "renamed")
    assert watch(program, JSON="new.json", BASELINE="main.json", TOLERANCE=0).status == 0
    assert diff() == "memwatch: diff: no differences\n"
