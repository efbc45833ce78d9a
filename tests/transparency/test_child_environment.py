"""A child that could not load the library starts as it does unwatched, and is listed."""

import os
import re
import shutil

import pytest

from support import PROGRAMS
from support.runs import output_of
from support.text import summaries

pytestmark = pytest.mark.host_system

WAYS = ["execve", "execvp", "execlp", "fexecve", "vfork", "posix_spawn", "posix_spawnp"]
AS_ROOT = [] if os.geteuid() == 0 else ["unshare", "--map-root-user"]


@pytest.fixture(scope="module")
def foreign(tmp_path_factory):
    """A folder of programs that print hello."""
    folder = tmp_path_factory.mktemp("foreign")
    source = '#include <stdio.h>\nint main(void) { return puts("hello") < 0; }'
    output_of("musl-gcc", "-xc", "-o", folder / "musl", "-", input=source)
    output_of("as", "--32", "-o", folder / "i386.o", PROGRAMS / "hello32.s")
    loader = ["-dynamic-linker", "/lib/ld-linux.so.2", "/usr/lib32/libc.so.6"]
    output_of("ld", "-m", "elf_i386", *loader, "-o", folder / "i386", folder / "i386.o")
    for name, interpreter in [("script", "musl"), ("nested", "script")]:
        (folder / name).write_text(f"#! {folder / interpreter} word\n")
        (folder / name).chmod(0o755)
    return folder


def child_at(path):
    return {"CHILD": path, "PATH": f"/nonexistent::{os.environ['PATH']}:{os.path.dirname(path)}"}


def assert_left_out(run, out, listed):
    assert (run.status, run.out, run.err) == (0, out, "")
    assert sum(run.report["unwatched_programs"].values()) == listed


@pytest.mark.parametrize(
    ("name", "way"),
    [*(("musl", way) for way in WAYS), ("i386", "execvp"), ("nested", "posix_spawn")],
)
def test_a_program_with_another_loader(watch, unwatched, programs, foreign, name, way):
    command, env = (programs.starts, f"by_{way}"), child_at(foreign / name)
    if name == "i386" and unwatched(*command, env=env).status != 0:
        pytest.skip("this kernel runs no 32-bit programs")
    assert_left_out(watch(*command, env=env, LOG="log"), "hello\n", 1)


def test_memwatch_run_names_the_obstacle(unwatched, memwatch, foreign):
    run = unwatched(memwatch, "run", "--", foreign / "script")
    assert (run.status, run.out) == (0, "hello\n")
    assert f"is run by {foreign}/musl, which is built with musl" in run.err


@pytest.fixture
def jail(unwatched, tmp_path):
    """A root folder with a shell and `env`, and without the library."""
    if unwatched(*AS_ROOT, "chroot", "/", "true").status != 0:
        pytest.skip("cannot change the root folder")
    needed = re.findall(r"(/\S+) \(0x", output_of("ldd", "/bin/sh", "/usr/bin/env"))
    for path in ["/bin/sh", "/usr/bin/env", *needed]:
        copy = tmp_path / f"jail{path}"
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
    return tmp_path / "jail"


@pytest.mark.parametrize("way", [*WAYS, "system", "popen"])
def test_a_root_folder_without_the_library(watch, programs, jail, way):
    command = (*AS_ROOT, programs.starts, f"by_{way}", jail)
    run = watch(*command, env=child_at("/usr/bin/env"), LOG="log")
    assert (run.status, run.err) == (0, "")
    assert "CHILD=/usr/bin/env" in run.out
    assert "LD_PRELOAD" not in run.out
    # libc does not tell which process its shell is.
    assert sum(run.report["unwatched_programs"].values()) == (way in WAYS)


def test_other_preloads_stay(watch, jail):
    run = watch(*AS_ROOT, "chroot", jail, "/usr/bin/env", allocator="libc.so.6", LOG="log")
    assert (run.status, run.err) == (0, "")
    assert re.findall("LD_PRELOAD.*", run.out) == ["LD_PRELOAD=libc.so.6"]


def test_a_root_folder_with_the_library_is_watched(watch, library, jail):
    (jail / library.parent.relative_to("/")).mkdir(parents=True)
    shutil.copy(library, jail / library.relative_to("/"))
    run = watch(*AS_ROOT, "chroot", jail, "/usr/bin/env")
    assert (run.root["name"], run.report["unwatched_programs"]) == ("env", {})


@pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")
def test_a_user_who_may_not_read_the_library(watch, library, memwatch, tmp_path):
    (tmp_path / "private").mkdir(mode=0o700)
    shutil.copy(memwatch, tmp_path / "private")
    env = {"LD_PRELOAD": shutil.copy(library, tmp_path / "private")}
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    assert_left_out(watch(*nobody, "echo", "a", env=env, LOG="log"), "a\n", 1)


def test_bad_pointers_are_the_kernels_to_refuse(watch, programs):
    run = watch(programs.starts, "with_bad_pointers", env=child_at("/bin/true"))
    assert run.status == 0, run.err


def test_a_child_that_is_passed_only_the_preload_joins_the_run(watch):
    run = watch("sh", "-c", 'echo "[$(env -i LD_PRELOAD=$LD_PRELOAD /bin/echo a 2>&1)]"')
    assert (run.out, summaries(run.err), run.report["unwatched_programs"]) == ("[a]\n", 1, {})


def test_a_child_that_is_passed_options_too_has_its_own_run(watch):
    run = watch("sh", "-c", "env -i LD_PRELOAD=$LD_PRELOAD MEMWATCH_TOP=1 /bin/true 2>&1")
    assert (summaries(run.out), summaries(run.err)) == (1, 1)


@pytest.mark.parametrize(
    "scenario", ["no_sockets_in_new_environment", "no_bind_in_new_environment"]
)
def test_a_killing_filter_and_an_environment_without_the_run(watch, programs, scenario):
    assert_left_out(watch(programs.sandbox, scenario, LOG="log"), "done\n", 1)
