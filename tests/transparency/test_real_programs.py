"""Unmodified programs keep their output and status, and their reports make sense."""

import re

import pytest

from support import PROGRAMS
from support.text import site_rows, summaries

SQL = """
create table t(id integer primary key, name text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000)
insert into t select i, printf('%0100d', i * 7919 % 20011) from n;
create index by_name on t(name);
select count(*), max(name) from t;
"""
PERL = 'my %h = map { $_ => "x" x 100 } 1 .. 30000; print scalar(keys %h), "\\n"; exit 3'
PYTHON = """
import json, multiprocessing, threading
blocks = [bytearray(100_000) for _ in range(200)]
thread = threading.Thread(target=lambda: print(len(json.dumps(list(range(50_000))))))
thread.start(), thread.join()
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
try:
    bytearray(1 << 60)
except MemoryError:
    raise SystemExit(4)
"""
GIT = f"""
set -e; rm -rf repository; git init -q -b main repository; cd repository; cp {PROGRAMS}/*.cpp .
git add .; git -c user.name=a -c user.email=a@example.com commit -qm first; git gc -q
git ls-tree HEAD; git grep -c malloc; git fsck
"""
# The command, and what the report's first rows should mention.
CASES = {
    "sqlite3": (["sqlite3", ":memory:", SQL], "sqlite3"),
    "perl": (["perl", "-e", PERL], "Perl_"),
    "python": (["/usr/bin/python3", "-c", PYTHON], "<string>:3|PyByteArray"),
    "git": (["sh", "-c", GIT], "git|deflate"),
    "compiler": (["cc", "-O2", "-S", "-o", "-", PROGRAMS / "plugin_host.c"], "cc1"),
}


@pytest.mark.parametrize("name", CASES)
def test_output_and_status_are_unchanged(watch, unwatched, tmp_path, name):
    command, expected_site = CASES[name]
    env = {"GIT_CONFIG_GLOBAL": "/dev/null", "CCACHE_DISABLE": 1}
    plain = unwatched(*command, env=env)
    run = watch(*command, env=env, LOG="log")
    assert plain.out
    assert (run.status, run.out, run.err) == (plain.status, plain.out, plain.err)
    log = (tmp_path / "log").read_text()
    assert summaries(log) == 1
    assert run.status != 0 or len(log.splitlines()) <= 30
    assert re.search(expected_site, "\n".join(site_rows(log)[:3]))


# valgrind is told not to run libc's and libstdc++'s clean-up at exit, which only it calls.
VALGRIND = ["valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no"]


def valgrind_totals(text):
    numbers = re.search(r"total heap usage: (\S+) allocs, (\S+) frees, (\S+) bytes", text).groups()
    return [int(number.replace(",", "")) for number in numbers]


def memwatch_totals(run):
    heap = run.root["memory"]["heap"]
    return [heap["allocations"], heap["frees"], heap["allocated_bytes"]]


@pytest.mark.parametrize("name", ["names", "train", "sqlite3", "git", "perl"])
def test_counts_equal_valgrinds(watch, unwatched, programs, name):
    command = {
        "names": [programs.names],
        "train": [programs.train, "--steps", 1],
        "sqlite3": ["sqlite3", ":memory:", SQL.replace("20000", "2000")],
        "git": ["git", "diff", "--no-index", PROGRAMS / "figures.cpp", PROGRAMS / "failures.cpp"],
        "perl": ["perl", "-e", PERL.replace("30000", "3000")],
    }[name]
    env = {"PERL_HASH_SEED": 1}
    ours = memwatch_totals(watch(*command, env=env))
    theirs = valgrind_totals(unwatched(*VALGRIND, *command, env=env).err)
    # Each tool adds a few variables of its own to the environment. Perl copies every variable, and
    # git's setenv copies the array of them. Nothing else may differ.
    blocks, size = {"perl": (20, 8192), "git": (0, 128)}.get(name, (0, 0))
    assert ours[:2] == pytest.approx(theirs[:2], abs=blocks)
    assert ours[2] == pytest.approx(theirs[2], abs=size)
