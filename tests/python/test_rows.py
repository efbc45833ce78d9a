"""How the rows and the diagnosis of a Python program are named."""

import re

import pytest

from support.text import peak_mib_by_site


@pytest.fixture
def run_script(watch_python, one_python, tmp_path):
    """Runs the source as a file, with the package `heavy` and the module `helper` installed."""
    packages = tmp_path / "site-packages"
    (packages / "heavy").mkdir(parents=True)
    (packages / "helper.py").write_text("table = [bytes(1000 + n) for n in range(3000)]")
    (packages / "heavy/part.py").write_text("import helper\nbig = bytearray(5 << 20)")
    (packages / "heavy/__init__.py").write_text(
        "from . import part\n"
        "def _make(size): return bytearray(size)\n"
        "def load(size): return _make(size)\n"
        "def apply(function): return function()\n"
        "def descend(depth): return descend(depth - 1) if depth else bytearray(40 << 20)\n"
    )

    def run(source, name="job.py", **options):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
        return watch_python(one_python, tmp_path / name, env={"PYTHONPATH": packages}, **options)

    return run


def test_row_is_the_users_line_then_what_it_called(run_script):
    run = run_script(
        "import heavy\n"
        "def step(): return heavy.load(30 << 20)\n"
        "def callback(): return bytearray(20 << 20)\n"
        "kept = step(), heavy.apply(callback), heavy.descend(300)\n"
    )
    assert list(peak_mib_by_site(run.err).items())[:3] == [
        ("job.py:4 <module> -> descend", 40),
        ("job.py:2 step -> load", 30),
        ("job.py:3 callback", 20),
    ]


def test_an_import_is_one_row(run_script):
    found = peak_mib_by_site(run_script("import heavy.part\nkept = bytearray(2 << 20)").err)
    assert list(found)[:2] == ["import heavy", "job.py:2 <module>"]
    assert found["import heavy"] == pytest.approx(5 + 7.3, abs=0.2)


def test_the_users_own_module_keeps_its_lines(run_script, tmp_path):
    (tmp_path / "mine.py").write_text("import helper\nrows = [bytes(999) for _ in range(9999)]")
    first, second = list(peak_mib_by_site(run_script("import mine").err))[:2]
    assert first.startswith("mine.py:2 ")
    assert second == "import helper"


def test_an_installed_programs_launcher_does_not_lead(run_script):
    run = run_script("import heavy\nheavy.load(30 << 20)", name="bin/tool")
    assert next(iter(peak_mib_by_site(run.err))) == "__init__.py:2 _make"


def test_failure_shows_python_lines_and_hides_the_interpreter(run_script):
    run = run_script("import heavy\ndef größe(): heavy.load(1 << 60)\ngröße()", name="训练.py")
    at = re.search(r"^  at +(.*)$", run.err, re.M)[1]
    assert at == "__init__.py:2 _make < __init__.py:3 load < 训练.py:2 größe < 训练.py:3 <module>"


def test_failure_in_an_import_names_the_package_and_the_users_line(run_script, tmp_path):
    (tmp_path / "site-packages/greedy.py").write_text("bytearray(1 << 60)")
    at = re.search(r"^  at +(.*)$", run_script("import greedy").err, re.M)[1]
    assert at == "greedy.py:1 <module> < import greedy < job.py:1 <module>"


def test_saved_report_names_rows_alike(run_script, unwatched, memwatch, tmp_path):
    saved = tmp_path / "saved.json"
    run = run_script("import heavy\nkept = heavy.load(30 << 20), bytearray(9 << 20)", JSON=saved)
    again = unwatched(memwatch, "report", saved)
    assert peak_mib_by_site(again.out) == peak_mib_by_site(run.err)
    assert len(peak_mib_by_site(run.err)) == 3


def test_workers_share_a_row_that_counts_them(run_script):
    run = run_script(
        "import os\n"
        "for _ in range(3):\n"
        "    if os.fork() == 0: kept = bytearray(50 << 20); os._exit(0)\n"
        "    os.wait()\n"
    )
    assert re.search(r"50.0 MiB +100% +150 MiB +\d+  job.py:3 <module>  \[x3\]", run.err), run.err
