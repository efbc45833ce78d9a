"""Fixtures for the packages in dist/, a guest kernel, and CUDA programs on a GPU or on the mock."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import PROGRAMS, ROOT
from support.packages import SYSROOT, newest
from support.reports import alarms
from support.text import flowing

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
def old_system(tmp_path, programs):
    """A root folder with glibc 2.28, a static busybox, and test programs that were built for it."""
    root = tmp_path / "root"
    for folder in ["bin", "lib64", "opt", "work"]:
        (root / folder).mkdir(parents=True)
    for name in GLIBC:
        shutil.copy(SYSROOT / "lib64" / name, root / "lib64")
    shutil.copy("/bin/busybox", root / "bin/sh")
    for program in [programs.train, programs.api, programs.hog, programs.family]:
        shutil.copy(program, root / "bin")
        commands = ["--set-interpreter", f"/lib64/{GLIBC[0]}", "--set-rpath", "/programs"]
        subprocess.run(["patchelf", *commands, root / "bin" / program.name], check=True)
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


@pytest.fixture(scope="session")
def guest_files(build, programs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name in ["memwatch", "libmemwatch.so"]:
        subprocess.run(["strip", "-o", folder / name, build / name], check=True)
    for path in [programs.hog, programs.family, programs.steady, shutil.which("dash")]:
        shutil.copy(path, folder)
    # The guest has no disk, so the page cache is filled from a block device in memory.
    modules = Path(os.environ["KERNEL"]).parents[1]
    for module in modules.glob("**/block/brd.ko*"):
        shutil.copy(module, folder)
    return folder


@pytest.fixture
def guest(unwatched, guest_files, tmp_path):
    """guest(command, LIMIT="64M", ...) -> Run; tests/support/guest lists the settings."""

    def run(command, **settings):
        script = f"export MEMWATCH_JSON=/out/report.json\n{command}"
        done = unwatched(
            ROOT / "tests/support/guest", guest_files, ".", script, env=settings, timeout=200
        )
        print(done.out, done.err)
        done.load_report(tmp_path / "report.json")
        done.text = flowing(done.out)
        done.kills, done.warnings = alarms(done.report, "kill"), alarms(done.report, "warning")
        return done

    return run


@pytest.fixture
def on_device(request, watch, unwatched, library, cuda_programs):
    """on_device(command..., env={}, watched=True) -> Run, on a GPU with --gpu, else on the mock."""
    mock = cuda_programs / "mock"
    if request.config.getoption("--gpu"):
        runtime, variables = "", {"LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", "")}
    else:
        runtime = mock / "libcudart_preloaded.so"
        variables = {"LD_LIBRARY_PATH": mock, "MOCK_CUDA_FINDS_ALL": 1}

    def run(*command, env=None, watched=True):
        env = {**variables, "LD_PRELOAD": f"{library if watched else ''} {runtime}", **(env or {})}
        done = (watch if watched else unwatched)(*command, env=env)
        assert done.status == 0, done.err
        return done

    return run


@pytest.fixture
def real_gpu(request):
    if not request.config.getoption("--gpu"):
        pytest.skip("the mock runs no kernels")


@pytest.fixture
def framework(on_device):
    """framework(module, script, scenario) -> Run, whose `result` is the JSON that it printed last.
    Skips the test where the module is missing."""
    python = os.environ.get("TORCH_PYTHON", sys.executable)
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"

    def run(module, script, scenario, **keywords):
        if subprocess.run([python, "-c", probe, module], check=False).returncode != 0:
            pytest.skip(f"{module} is not installed")
        done = on_device(python, PROGRAMS / "python" / script, scenario, **keywords)
        done.result = json.loads(done.out.splitlines()[-1])
        return done

    return run
