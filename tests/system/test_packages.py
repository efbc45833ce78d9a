"""The tarball and the .deb on a system that has only glibc 2.28, and an install from a clone."""

import gzip
import json
import re
import resource
import shlex
import shutil

import pytest

from support import MIB, ROOT
from support.packages import check_diagnosis, newest
from support.runs import output_of

pytestmark = pytest.mark.package

EXHAUST = "ulimit -v 400000; exec train --steps 1000"


def dpkg(root, *arguments):
    """With a database of its own, in which libc6 is not listed."""
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    force = "--force-depends,not-root,bad-path"
    output_of("dpkg", f"--root={root}", f"--log={root}/dpkg.log", force, *arguments)


@pytest.fixture(params=["tarball", "deb"])
def installed(request, prefix, old_system):
    """The prefix, as the old system sees it."""
    if request.param == "deb":
        dpkg(old_system, "--install", newest("*.deb"))
        return "/usr"
    shutil.copytree(prefix, old_system / "opt/moved")
    return "/opt/moved"


def test_the_system_is_as_old_as_it_should_be(inside):
    assert "version 2.28." in inside("/lib64/libc.so.6").out


def test_a_diagnosis_with_a_plain_preload(inside, installed):
    preload = f"export LD_PRELOAD={installed}/lib/libmemwatch.so"
    check_diagnosis(inside("sh", "-c", f"({preload}; {EXHAUST}); exit $?"))


def test_a_diagnosis_and_every_format_under_run(inside, installed, old_system):
    formats = ["json", "html", "pprof", "folded", "markdown"]
    flags = [f"--{name}=report.{name}" for name in formats]
    check_diagnosis(inside(f"{installed}/bin/memwatch", "run", *flags, "sh", "-c", EXHAUST))
    for name in formats:
        contents = (old_system / f"work/report.{name}").read_bytes()
        assert b"train.cpp" in (gzip.decompress(contents) if name == "pprof" else contents)


def test_a_process_tree_with_a_kill(inside, installed, old_system):
    script = "family allocate 5 && hog die 20; hog hold_briefly 30; exit 3"
    run = inside(f"{installed}/bin/memwatch", "run", "--json=tree.json", "sh", "-c", script)
    assert run.status == 3
    kill, summary = run.err.split("memwatch: summary of")
    assert "killed by SIGKILL (exit 137)" in kill and "load_dataset (hog.cpp:" in kill
    assert "family[" in summary
    report = json.loads((old_system / "work/tree.json").read_text())
    ends = [(p["name"], p["end"]["kind"]) for p in report["processes"][1:]]
    assert ends == [("family", "exit"), ("hog", "signal"), ("hog", "exit")]


def test_a_folder_with_a_space_and_a_jobs_own_libraries(inside, prefix, old_system):
    shutil.copytree(prefix, old_system / "opt/my tools")
    (old_system / "work/libdw.so.1").write_text("not the one that memwatch was built with")
    command = f"LD_LIBRARY_PATH=/work '/opt/my tools/bin/memwatch' run sh -c {shlex.quote(EXHAUST)}"
    check_diagnosis(inside("sh", "-c", command + "; exit $?"))


def test_the_deb_is_preloaded_by_name_and_leaves_nothing_behind(unwatched, inside, old_system):
    dpkg(old_system, "--install", newest("*.deb"))
    # Debian's loader searches /usr/lib by itself, and the sysroot's searches only lib64.
    assert "/usr/lib (system search path)" in output_of("/lib64/ld-linux-x86-64.so.2", "--help")
    preload = "export LD_LIBRARY_PATH=/usr/lib LD_PRELOAD=libmemwatch.so"
    check_diagnosis(inside("sh", "-c", f"({preload}; {EXHAUST}); exit $?"))
    dpkg(old_system, "--purge", "memwatch")
    assert list(old_system.glob("usr/**/*memwatch*")) == []


def test_the_names_and_versions_agree(prefix):
    version = re.search(r"version: '(.*?)'", (ROOT / "meson.build").read_text())[1]
    assert output_of(prefix / "bin/memwatch", "--version") == f"memwatch {version}\n"
    assert prefix.name == f"memwatch-{version}-linux-x86_64"
    assert output_of("dpkg-deb", "--field", newest("*.deb"), "Version") == f"{version}\n"
    for page in ["README.md", "docs/install.md", "docs/recipes.md"]:
        named = re.findall(r"memwatch[-_](\d+\.\d+\.\d+)", (ROOT / page).read_text())
        assert set(named) == {version}


def test_no_file_needs_a_later_glibc_or_the_build_folder(prefix):
    for path in [prefix / "bin/memwatch", *prefix.glob("lib/**/*.so*")]:
        headers = output_of("objdump", "--private-headers", path)
        assert max(map(int, re.findall(r"\bGLIBC_2\.(\d+)", headers))) <= 28, path
        assert str(ROOT) not in headers.replace(str(path), ""), path


def test_the_notices_cover_what_is_inside(prefix):
    notices = (prefix / "share/doc/memwatch/THIRD-PARTY-NOTICES.txt").read_text()
    titles = " ".join(re.findall(r"^={100}\n(.*)", notices, re.MULTILINE))
    for name in "elfutils spdlog fmt cli11 nlohmann libunwind protozero chart.js libzlib".split():
        assert name in titles
    for words in [
        "GNU LESSER GENERAL PUBLIC",
        "GNU GENERAL PUBLIC",
        "LLVM Exceptions",
        "Gabi Melman",
    ]:
        assert words in notices


def test_a_clone_builds_and_installs(unwatched, build, tmp_path):
    output_of("git", "clone", "--quiet", ROOT.as_uri(), tmp_path / "clone")
    target = tmp_path / "prefix"
    for command in [
        ["scripts/install-deps", "build"],
        ["meson", "setup", "build", "--prefix", target, "-Dtests=disabled"],
        ["meson", "install", "-C", "build"],
    ]:
        output_of(*command, cwd=tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")

    output_of("c++", "-O2", "-g", ROOT / "tests/programs/train.cpp", "-o", tmp_path / "train")
    (library,) = target.glob("**/libmemwatch.so")
    train, limits = ["./train", "--steps", 1000], {resource.RLIMIT_AS: 400 * MIB}
    check_diagnosis(unwatched(*train, env={"LD_PRELOAD": library}, limits=limits))
    check_diagnosis(unwatched(target / "bin/memwatch", "run", *train, limits=limits))
