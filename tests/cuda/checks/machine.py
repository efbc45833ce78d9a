"""Runs programs under the library, on a GPU or on the mock. Needs only the standard library."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("CUDA_CHECKS_BUILD", HERE.parents[2] / "build")).resolve()
PROGRAMS = BUILD / "tests/cuda/programs"
MOCKS = BUILD / "tests/cuda/mock"
ON_MOCK = os.environ.get("CUDA_CHECKS_ON_MOCK") == "1"

needs_gpu = unittest.skipIf(ON_MOCK, "the mock runs no kernels")


def needs(module):
    return unittest.skipUnless(find_spec(module), f"{module} is not installed")


class Run(NamedTuple):
    out: str
    err: str
    process: dict

    @property
    def result(self):
        return json.loads(self.out.splitlines()[-1])


def run(*command, env=None, watched=True):
    variables = {k: v for k, v in os.environ.items() if not k.startswith(("MEMWATCH_", "PYTORCH_"))}
    preload = [BUILD / "libmemwatch.so"] if watched else []
    if ON_MOCK:
        preload.append(MOCKS / "libcudart_preloaded.so")
        variables.update(LD_LIBRARY_PATH=str(MOCKS), MOCK_CUDA_FINDS_ALL="1")
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        variables.update(
            env or {}, LD_PRELOAD=":".join(map(str, preload)), MEMWATCH_JSON=str(report)
        )
        done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        process = json.loads(report.read_text())["processes"][0] if watched else {}
    return Run(done.stdout, done.stderr, process)


def run_script(script, scenario, **options):
    return run(sys.executable, HERE / script, scenario, **options)
