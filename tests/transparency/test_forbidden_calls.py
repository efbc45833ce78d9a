"""A program that forbids any one system call and then execs behaves as it does unwatched."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import ROOT
from support.runs import environment, output_of

pytestmark = pytest.mark.host_system

# Every number in use, and some to come. x86-64 has none between these two ranges.
NUMBERS = [*range(336), *range(424, 472)]
EXIT_GROUP = 231
SPARED = {"ptrace": 101, "bind": 49, "listen": 50, "clone": 56, "kill": 62, "setsid": 112}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The program, by its kind of build id."""
    folder = tmp_path_factory.mktemp("forbid_call")
    source = ROOT / "tests/programs/forbid_call.c"
    for kind in ("sha1", "none"):
        output_of("cc", "-O1", "-pthread", f"-Wl,--build-id={kind}", "-o", folder / kind, source)
    return folder


@pytest.mark.parametrize("action", ["kill", "errno"])
@pytest.mark.parametrize(
    ("build_id", "habit"), [("sha1", "plain"), ("sha1", "threaded"), ("none", "plain")]
)
def test_every_call(built, library, tmp_path, action, build_id, habit):
    def outcome(number, env):
        command = [built / "sha1", action, str(number), built / build_id, habit]
        done = subprocess.run(
            command, env=env, cwd=tmp_path, capture_output=True, timeout=30, check=False
        )
        return done.returncode, done.stdout

    def both(number):
        watched = environment({"LD_PRELOAD": library}, SUMMARY="off")
        return outcome(number, environment()), outcome(number, watched)

    # Refused that call, a program with a second thread never ends.
    endless = (action, habit) == ("errno", "threaded")
    numbers = [number for number in NUMBERS if not (endless and number == EXIT_GROUP)]
    with ThreadPoolExecutor(2) as pool:
        outcomes = dict(zip(numbers, pool.map(both, numbers), strict=True))
    assert {number: pair for number, pair in outcomes.items() if pair[0] != pair[1]} == {}
    # The filter works, and most calls are of no concern to the program.
    broken = [number for number, (plain, _) in outcomes.items() if plain != (0, b"done\n")]
    assert 0 < len(broken) < 30


@pytest.mark.parametrize("number", SPARED.values(), ids=SPARED)
def test_a_filter_on_a_call_that_joining_does_without_leaves_the_program_watched(
    watch, built, number
):
    run = watch(built / "sha1", "kill", number, built / "none", "plain")
    assert (run.status, run.root["name"], run.report["unwatched_programs"]) == (0, "none", {})


def test_such_a_program_starts_no_run_for_a_gate_of_its_own(watch, built):
    gated = ["/usr/bin/env", "MEMWATCH_BUDGET=1GiB", built / "none", "plain"]
    run = watch(built / "sha1", "kill", SPARED["bind"], *gated)
    assert (run.status, run.out) == (86, "done\n")


def test_aarch64_has_every_call_that_the_library_makes():
    table = (ROOT / "src/base/system_calls.h").read_text()
    # aarch64 numbers its calls by the kernel's generic list, and asks for fstat in it.
    header = ["-D__ARCH_WANT_NEW_STAT", "-include", "asm-generic/unistd.h"]
    generic = output_of("cc", "-E", "-dM", *header, "-xc", "/dev/null")
    used = set(re.findall(r"\{SYS_(\w+)", table))
    assert "openat" in used
    assert used - set(re.findall(r"#define __NR_(\w+)", generic)) == set()
