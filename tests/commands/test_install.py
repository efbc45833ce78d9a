"""What the library needs and exports, its header, and how it is installed and found."""

import json
import re
import subprocess

import pytest

from support import PROGRAMS
from support.runs import output_of
from support.text import site_rows, summaries

pytestmark = pytest.mark.host_system

HEAP_HOOKS = {
    *"malloc calloc realloc reallocarray free".split(),
    *"posix_memalign aligned_alloc memalign valloc pvalloc".split(),
}
OTHER_EXPORTS = re.compile(
    r"""_Z(nw|na|dl|da).* | memwatch_.* | cu[A-Z].* | cuda[A-Z].* | _ZN3c10.* | dlsym
      | _exit | _Exit | quick_exit | m(un|re)?map(64)? | wait.* | f?exec.* | pthread_create
      | posix_spawnp? | system | popen | mlockall
      | __asan_default_options | __gmon_start__ | prctl | syscall""",
    re.VERBOSE,
)


def test_the_library_needs_only_libc(library):
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "-d", library)))
    # Before glibc 2.34, the last two were apart.
    assert needed - {"ld-linux-x86-64.so.2", "libdl.so.2", "libpthread.so.0"} == {"libc.so.6"}


def test_the_library_exports_only_hooks_and_its_api(library):
    names = set(output_of("nm", "-D", "--defined-only", "-j", library).split())
    assert HEAP_HOOKS <= names
    assert len([name for name in names if re.match("_Z(nw|na|dl|da)", name)]) == 20
    assert [name for name in names - HEAP_HOOKS if not OTHER_EXPORTS.fullmatch(name)] == []


def test_the_header_with_the_library(watch, programs):
    run = watch(programs.api)
    assert json.loads(run.out) == {
        **{"watched": 2, "unknown": 0, "reported": 1, "dlerror": 0},
        **{"live": 1234, "peak": 5_000_000, "allocated": 5_001_234, "freed": 5_000_000},
        **{"allocations": 2, "frees": 1},
    }
    asked_for = run.err.partition("before the report\n")[2].partition("after the report\n")[0]
    assert "main (api.c:" in site_rows(asked_for)[0]
    assert summaries(run.err) == 2


def test_the_header_without_the_library(unwatched, programs):
    run = unwatched(programs.api)
    assert (run.status, run.err) == (0, "before the report\nafter the report\n")
    assert set(json.loads(run.out).values()) == {0}


@pytest.fixture(scope="module")
def installed(build, tmp_path_factory):
    """The installed files by name, away from the prefix that they were configured for."""
    stage = tmp_path_factory.mktemp("stage")
    output_of("meson", "install", "-C", build, "--no-rebuild", "--destdir", stage)
    return {path.name: path for path in stage.rglob("*") if path.is_file()}


def test_installed_into_a_prefix(watch, installed, tmp_path):
    names = {"libmemwatch.so", "memwatch", "memwatch.h", "memwatch.1", "memwatch.pc"}
    assert set(installed) == names
    flags = output_of("pkg-config", "--cflags", "--libs", installed["memwatch.pc"]).split()
    assert "-lmemwatch" not in flags
    strict = ["-g", "-Wall", "-Wextra", "-Werror", "-xc++"]
    output_of("c++", *strict, PROGRAMS / "api.c", *flags, "-o", tmp_path / "api")
    preload = output_of("pkg-config", "--variable=preload", installed["memwatch.pc"]).strip()
    assert installed["libmemwatch.so"].samefile(preload)
    at_exit = watch("./api", env={"LD_PRELOAD": preload}).err.partition("after the report")[2]
    assert "main (api.c:" in site_rows(at_exit)[0]


def test_the_version_is_the_same_everywhere(installed):
    version = output_of("pkg-config", "--modversion", installed["memwatch.pc"]).strip()
    assert output_of(installed["memwatch"], "--version") == f"memwatch {version}\n"
    assert f'"memwatch {version}"' in installed["memwatch.1"].read_text()


def test_the_man_page_has_all_that_help_has(installed):
    typeset = ["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", installed["memwatch.1"]]
    page = subprocess.run(typeset, check=True, capture_output=True, text=True)
    assert page.stderr == ""
    helps = output_of(installed["memwatch"], "--help")
    for command in ["run", "report", "diff", "merge", "top"]:
        helps += output_of(installed["memwatch"], command, "--help")
    for name in set(re.findall(r"MEMWATCH_\w+|--[a-z-]+", helps)) - {"--help"}:
        assert name in page.stdout
    assert "MEMWATCH_TOP Call sites listed (default: 10)" in " ".join(page.stdout.split())


@pytest.mark.parametrize("way", ["relative", "link", "search_path"])
def test_the_watcher_is_found_however_the_library_is_named(watch, programs, library, tmp_path, way):
    (tmp_path / "build").symlink_to(library.parent)
    (tmp_path / "link.so").symlink_to(library)
    env = {
        "relative": {"LD_PRELOAD": "build/libmemwatch.so"},
        "link": {"LD_PRELOAD": tmp_path / "link.so"},
        "search_path": {"LD_PRELOAD": "libmemwatch.so", "LD_LIBRARY_PATH": library.parent},
    }[way]
    assert "shop::innermost" in site_rows(watch(programs.names, env=env).err)[0]


def test_memwatch_does_not_watch_itself(watch, memwatch):
    run = watch(memwatch, "--version")
    assert (run.status, run.err, run.report) == (0, "", None)
