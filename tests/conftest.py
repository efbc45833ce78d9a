"""Runs programs under the library, for every end-to-end suite."""

import json
import os
import resource
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


def pytest_addoption(parser):
    parser.addoption("--build-dir", default=str(ROOT / "build"))


@dataclass
class Run:
    status: int
    out: str
    err: str
    report: dict

    @property
    def root(self):
        """The root process, in its last program."""
        processes = self.report["processes"]
        return [p for p in processes if p["pid"] == processes[0]["pid"]][-1]


@pytest.fixture(scope="session")
def build(request):
    return Path(request.config.getoption("--build-dir")).resolve()


@pytest.fixture(scope="session")
def library(build):
    return build / "libmemwatch.so"


@pytest.fixture(scope="session")
def memwatch(build):
    return build / "memwatch"


@pytest.fixture(scope="session")
def clean_env():
    # `meson test` sets the last two: one fills every block, and one leads to the mock driver.
    unwanted = ("MEMWATCH_", "LD_PRELOAD", "MALLOC_PERTURB_", "LD_LIBRARY_PATH")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


@pytest.fixture
def unwatched(clean_env, tmp_path):
    """unwatched(program, arguments..., env={}, limits={resource.RLIMIT_AS: n}) -> Run"""

    def run(*command, env=None, limits=None, timeout=120):
        def set_limits():
            for which, value in {resource.RLIMIT_CORE: 0, **(limits or {})}.items():
                resource.setrlimit(which, (value, value))

        done = subprocess.run(
            [str(word) for word in command],
            env={**clean_env, **{name: str(value) for name, value in (env or {}).items()}},
            cwd=tmp_path,
            preexec_fn=set_limits,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr, None)

    return run


@pytest.fixture
def watch(library, unwatched, tmp_path):
    """As unwatched, with the library preloaded. Other keywords are options, as in TOP=3."""

    def run(*command, env=None, limits=None, timeout=120, **options):
        report = Path(tempfile.mkdtemp(dir=tmp_path)) / "report.json"
        variables = {
            "LD_PRELOAD": library,
            **{f"MEMWATCH_{name}": value for name, value in {"JSON": report, **options}.items()},
            **(env or {}),
        }
        done = unwatched(*command, env=variables, limits=limits, timeout=timeout)
        done.report = json.loads(report.read_text()) if report.exists() else None
        return done

    return run


def pytest_configure():
    # Programs inherit an ignored signal, as under nohup or in a shell's background job.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)
