"""Real programs, watched and unwatched, as root and as an ordinary user."""

import os
import pwd
import re
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import PROGRAMS
from support.processes import MARK, free_port, kill_leftovers
from support.reports import figures_of
from support.runs import run_in
from support.text import summaries

pytestmark = pytest.mark.programs

SEARCH_PATH = "/usr/bin:/bin"


@pytest.fixture(scope="session")
def stage(build):
    """memwatch and the programs, in a folder that every user can read."""
    with tempfile.TemporaryDirectory(prefix="memwatch-programs-") as name:
        folder = Path(name)
        shutil.copytree(PROGRAMS / "real", folder, dirs_exist_ok=True)
        shutil.copy(build / "libmemwatch.so", folder)
        shutil.copy(build / "memwatch", folder)
        folder.chmod(0o755)
        yield folder


@pytest.fixture(scope="session")
def built(stage):
    commands = {
        "go": "go build -buildvcs=false -o go churn.go",
        "rust": "rustc --edition 2021 -g -O -o rust churn.rs",
        "openmp": "gcc -g -O2 -fopenmp -o openmp churn.c",
    }

    def program(name):
        if not (stage / name).exists():
            subprocess.run(commands[name].split(), cwd=stage, check=True)
        return stage / name

    return program


@pytest.fixture(params=["root", "ordinary"])
def account(request):
    """Keywords for subprocess."""
    if os.geteuid() != 0:
        return {} if request.param == "ordinary" else pytest.skip("needs root")
    user = pwd.getpwnam("root" if request.param == "root" else "nobody")
    return {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}


@pytest.fixture
def run(stage, account):
    """run(command..., preload="...") in a new folder. `{library}` in any word is memwatch's."""

    def run_in_folder(*command, preload="", timeout=600):
        folder = Path(tempfile.mkdtemp(dir=stage))
        os.chown(folder, account.get("user", -1), account.get("group", -1))
        library, mark = str(stage / "libmemwatch.so"), uuid.uuid4().hex
        env = {
            "PATH": SEARCH_PATH,
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            MARK: mark,
            "LD_PRELOAD": preload.replace("{library}", library),
            "MEMWATCH_LOG": f"{folder}/.log",
            "MEMWATCH_JSON": f"{folder}/.json",
        }
        words = [str(word).replace("{library}", library) for word in command]
        try:
            done = run_in(folder, *words, env=env, timeout=timeout, **account)
        finally:
            left = kill_leftovers(mark)
        log = folder / ".log"
        done.left, done.folder, done.log = left, folder, log.read_text() if log.exists() else ""
        return done.load_report(folder / ".json")

    return run_in_folder


def behaviour(done):
    return [done.status, done.out, done.err, done.left]


@pytest.fixture
def compare(run):
    """Holds a watched run to an unwatched one, and returns it."""

    def check(*command, status=3, preload="{library}"):
        plain = run(*command, preload=preload.replace("{library}", ""))
        assert (plain.status, bool(plain.out)) == (status, True), plain.err
        watched = run(*command, preload=preload)
        assert behaviour(watched) == behaviour(plain)
        assert (summaries(watched.log), watched.report["complete"]) == (1, True), watched.log
        assert watched.report["other_kills"] == 0, watched.log
        return watched

    return check


def allocations_in(done, function):
    return sum(figures_of(process, function)["allocations"] for process in done.report["processes"])


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_shell_script(compare, stage, shell):
    compare(shell, stage / "shell-features")


def test_git(compare, stage):
    script = f"""
    export GIT_AUTHOR_DATE=2020-01-01T00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00Z
    git config --global user.name a; git config --global user.email a@example.com
    git init -q -b main one; cd one; cp {stage}/churn.* .; git add .; git commit -qm first
    git switch -qc side; seq 100000 > numbers; git add .; git commit -qm second
    git switch -q main; echo >> churn.c; git commit -qam third; git rebase -q side
    git gc -q --aggressive; git clone -q --no-local . ../two; cd ../two; git fsck; git log --stat
    """
    compare("sh", "-ec", script, status=0)


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
def test_a_parallel_build(compare, stage, compiler):
    rules = (
        f"--eval=all: a.o b.o c.o; {compiler} -o program a.o; ./program; sha256sum *.o program",
        f"--eval=%.o: {stage}/churn.c; {compiler} -O2 -c -o $@ $<",
    )
    watched = compare("make", "-srj3", *rules, "all", status=0)
    assert watched.report["process_count"] >= 7


def test_node(compare, stage):
    compare("node", stage / "churn.js")


def test_java(compare, stage):
    compare("java", "-XX:-UsePerfData", stage / "Churn.java")


def test_go_with_cgo(compare, built):
    watched = compare(built("go"))
    assert allocations_in(watched, "churn") == 32 * 5000
    assert "echo" in [process["name"] for process in watched.report["processes"]]


def test_rust(compare, built):
    (failure,) = compare(built("rust")).report["processes"][0]["failures"]
    assert failure["requested_bytes"] == 1 << 60


def test_openmp(compare, built):
    assert allocations_in(compare(built("openmp")), "churn") == 20_000


def test_redis_under_load_with_a_background_save(compare, stage):
    watched = compare(stage / "redis-session", free_port(), status=0)
    assert "mem_allocator:jemalloc" in watched.out
    assert watched.report["peak_bytes"]["heap"] > 5_000_000


@pytest.mark.parametrize("allocator", ["libtcmalloc_minimal.so.4", "libmimalloc.so"])
@pytest.mark.parametrize("first", ["memwatch", "allocator"])
def test_other_allocators(compare, stage, built, allocator, first):
    preload = f"{{library}} {allocator}" if first == "memwatch" else f"{allocator} {{library}}"
    compare("node", stage / "churn.js", preload=preload)
    compare("bash", stage / "shell-features", preload=preload)
    watched = compare(built("openmp"), preload=preload)
    assert allocations_in(watched, "churn") == (20_000 if first == "memwatch" else 0)
    assert ("was not seen" in watched.log) == (first == "allocator")


@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize("sanitizer", ["address", "thread", "leak", "undefined"])
def test_sanitized_programs(compare, stage, compiler, sanitizer):
    program = stage / f"{compiler}-{sanitizer}"
    flags = [f"-fsanitize={sanitizer}", "-o", program]
    subprocess.run([compiler, *flags, stage / "churn.c"], check=True)
    # Older runtimes cannot start where the kernel randomises many address bits.
    compare("setarch", "-R", program)


@pytest.mark.parametrize("watched", ["gdb too", "the program only"])
def test_under_gdb(run, built, watched):
    def debug(preload):
        steps = ["set print thread-events off", "break main", "run", "print churn(5)", "continue"]
        if watched == "the program only":
            steps, preload = [f"set exec-wrapper env 'LD_PRELOAD={preload}'", *steps], ""
        flags = [word for step in steps for word in ("-ex", step)]
        done = run("gdb", "-nx", "-batch", *flags, built("openmp"), preload=preload)
        done.out = re.sub(r"process \d+", "process", done.out)
        return done

    done = debug("{library}")
    assert behaviour(done) == behaviour(debug(""))
    assert "$1 = 5" in done.out and "exited with code 03" in done.out
    assert (summaries(done.log), allocations_in(done, "churn")) == (1, 20_001)
    assert done.report["alarms"] == []


CPYTHON_TESTS = (
    "os subprocess threading signal mmap ctypes asyncio "
    "multiprocessing_fork multiprocessing_forkserver multiprocessing_spawn"
).split()


@pytest.mark.parametrize("module", CPYTHON_TESTS)
def test_cpython(run, module):
    def outcomes(preload, cases=()):
        only = [word for case in cases for word in ("--match", case)]
        command = ["python3", "-m", "test", "--junit-xml", "results", *only, f"test_{module}"]
        done = run(*command, preload=preload, timeout=1800)
        results = {
            case.get("name"): sorted(
                {child.tag for child in case} & {"failure", "error", "skipped"}
            )
            for case in ElementTree.parse(done.folder / "results").iter("testcase")
        }
        return done, results

    (plain, expected), (watched, results) = outcomes(""), outcomes("{library}")
    assert results.keys() == expected.keys()
    assert sum(not outcome for outcome in results.values()) > len(results) // 2
    assert (summaries(watched.log), watched.left) == (1, plain.left)
    print(
        f"{module}: {len(results)} cases, {sum(map(bool, expected.values()))} not passed unwatched"
    )
    # Some of these tests race a timer, so a difference counts once it has shown three times.
    differing = [name for name in expected if results[name] != expected[name]]
    for _ in range(2):
        if not differing:
            break
        print("running again:", differing)
        expected, results = outcomes("", differing)[1], outcomes("{library}", differing)[1]
        differing = [name for name in differing if results[name] != expected[name]]
    assert differing == []
