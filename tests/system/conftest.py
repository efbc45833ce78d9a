"""The packages in dist/, unpacked outside the checkout. scripts/test-package runs this folder."""

import shutil
import subprocess
from pathlib import Path

import pytest
from package_support import SYSROOT, newest

# Nothing else that the sysroot has: no NSS modules and no iconv.
GLIBC = [
    "ld-linux-x86-64.so.2",
    "libc.so.6",
    "libdl.so.2",
    "libm.so.6",
    "libpthread.so.0",
    "librt.so.1",
]


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unpacked")
    subprocess.run(["tar", "-xf", newest("*.tar.gz"), "-C", folder], check=True)
    (top,) = folder.iterdir()
    return top


@pytest.fixture
def old_system(tmp_path, build):
    """A root folder with glibc 2.28, a static busybox, and test programs that were built for it."""
    root = tmp_path / "root"
    for folder in ["bin", "lib64", "opt", "work"]:
        (root / folder).mkdir(parents=True)
    for name in GLIBC:
        shutil.copy(SYSROOT / "lib64" / name, root / "lib64")
    shutil.copy("/bin/busybox", root / "bin/sh")
    for program in ["programs/train", "programs/api", "tree/hog", "tree/family"]:
        shutil.copy(build / "tests" / program, root / "bin")
        commands = ["--set-interpreter", f"/lib64/{GLIBC[0]}", "--set-rpath", "/programs"]
        subprocess.run(["patchelf", *commands, root / "bin" / Path(program).name], check=True)
    # The programs' own C++ runtime, where memwatch does not look.
    (root / "programs").mkdir()
    for name in ["libstdc++.so.6", "libgcc_s.so.1"]:
        shutil.copy(SYSROOT.parents[1] / "lib" / name, root / "programs")
    return root


@pytest.fixture
def inside(old_system, unwatched):
    """Runs a command as process 1 of the old system, with no network."""

    def run(*command, path="/usr/bin:/bin"):
        sandbox = ["bwrap", "--bind", old_system, "/", "--proc", "/proc", "--dev", "/dev"]
        sandbox += "--unshare-pid --as-pid-1 --unshare-net --die-with-parent --chdir /work".split()
        return unwatched(*sandbox, "--clearenv", "--setenv", "PATH", path, *command)

    return run
