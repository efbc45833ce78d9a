"""Finds the interpreters to test. TEST_PYTHONS, a list like PATH, replaces the search."""

import functools
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import PROGRAMS

SUPPORTED = range(9, 15)
DESCRIBE = """
import ctypes, json, sys, sysconfig
get = sysconfig.get_config_var
print(json.dumps([sys.executable, sys.version_info[1], getattr(sys, "abiflags", ""),
                  sys.base_prefix, "%s/%s" % (get("LIBDIR"), get("INSTSONAME"))]))
"""


@dataclass
class Python:
    path: str
    minor: int
    flags: str
    prefix: str
    library: str

    def __str__(self):
        return self.path


@functools.cache
def interpreters():
    if listed := os.environ.get("TEST_PYTHONS"):
        paths = listed.split(":")
    else:
        paths = ["/usr/bin/python3", *sorted(Path.home().glob(".pyenv/versions/3.*/bin/python"))]
        on_path = [shutil.which(f"python3.{minor}") for minor in SUPPORTED]
        paths += [path for path in on_path if path and "/shims/" not in path]
    found = {}
    for path in filter(os.path.exists, paths):
        done = subprocess.run([path, "-c", DESCRIBE], capture_output=True, check=bool(listed))
        if done.returncode == 0:
            python = Python(*json.loads(done.stdout))
            found.setdefault(os.path.realpath(python.path), python)
    return list(found.values())


def pytest_generate_tests(metafunc):
    supported = [python for python in interpreters() if python.minor in SUPPORTED]
    for name, chosen in {
        "python": supported,
        "one_python": supported[:1],
        "unknown_python": [python for python in interpreters() if python not in supported][-1:],
    }.items():
        if name in metafunc.fixturenames:
            metafunc.parametrize(name, chosen, ids=lambda python: f"3.{python.minor}{python.flags}")


@pytest.fixture
def watch_python(watch, programs):
    """As watch, with what the scripts in tests/programs/python need."""

    def run(*command, env=None, **options):
        needs = {
            "PROBE": programs.python_probe,
            "PYTHONPATH": PROGRAMS / "python",
            "PYTHONDONTWRITEBYTECODE": 1,
            "PYTHONUTF8": 1,
        }
        return watch(*command, env={**needs, **(env or {})}, **options)

    return run
