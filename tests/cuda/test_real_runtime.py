"""NVIDIA's own runtime, with the mock driver or with none."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.reports import called_by, only_failure
from support.runs import CLEAN_ENV, environment

pytestmark = pytest.mark.host_system


@pytest.fixture(params=["shared", "static"])
def linkage(request, cuda_programs):
    if not (cuda_programs / f"real_{request.param}").exists():
        pytest.skip("NVIDIA's runtime library is not installed")
    return request.param


def has_driver(env):
    probe = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libcuda.so.1')"]
    return subprocess.run(probe, env=env, capture_output=True, check=False).returncode == 0


def only_driver(cuda_programs, tmp_path, **settings):
    """Variables under which the mock driver is found, but no mock runtime."""
    os.symlink(cuda_programs / "mock/libcuda.so.1", tmp_path / "libcuda.so.1")
    return {"LD_LIBRARY_PATH": str(tmp_path), **settings}


def test_with_no_driver_the_error_is_the_runtimes_own(watch, cuda_programs, linkage):
    if has_driver(CLEAN_ENV):
        pytest.skip("this machine has a CUDA driver")
    command, env = [cuda_programs / f"real_{linkage}", "request"], {"BYTES": "1024"}
    alone = subprocess.check_output(command, env=environment(env), text=True)
    run = watch(*command, env=env)
    assert run.out == alone
    assert [alone.split()[0], alone.split()[2]] == ["35", "35"]
    if linkage == "shared":
        failure = only_failure(run.root)
        assert (failure["verdict"], failure["out_of_memory"]) == ("not_memory", False)
        assert "cudaErrorInsufficientDriver (35, CUDA driver version is insufficient" in run.err
        assert "out of memory" not in run.err


def test_the_runtime_stores_the_hooks(watch, cuda_programs, tmp_path, linkage):
    env = only_driver(cuda_programs, tmp_path, MOCK_CUDA_FINDS_ALL=1)
    for switch, owner in [("on", "libmemwatch.so"), ("off", "libcuda.so.1")]:
        lines = watch(
            cuda_programs / f"real_table_{linkage}", env=env, CUDA=switch
        ).out.splitlines()
        assert [line.split()[1] for line in lines] == [owner] * 14, lines


def test_the_runtime_calls_a_hook_and_keeps_its_error(watch, cuda_programs, tmp_path, linkage):
    settings = {"MOCK_CUDA_INIT_ERROR": "2", "MOCK_CUDA_FINDS_ALL": "1", "BYTES": "1024"}
    env = only_driver(cuda_programs, tmp_path, **settings)
    command = [cuda_programs / f"real_{linkage}", "request"]
    run = watch(*command, env=env)
    assert run.out == subprocess.check_output(command, env=env, text=True)
    failure = only_failure(run.root)
    assert failure["call"] == {"shared": "cudaMalloc", "static": "cuInit"}[linkage]
    assert failure["error_code"] == 2
    assert called_by(failure, "request")
    assert "at      request (runtime.cpp:" in run.err


@pytest.mark.parametrize(
    ("name", "function"), [("libcublas.so", "cublasCreate_v2"), ("libnccl.so", "ncclMemAlloc")]
)
def test_a_library_with_its_own_runtime_calls_a_hook(
    watch, cuda_programs, tmp_path, name, function
):
    library = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "lib64" / name
    if not library.exists():
        pytest.skip(f"{name} is not installed")
    env = only_driver(cuda_programs, tmp_path, MOCK_CUDA_INIT_ERROR="2", MOCK_CUDA_FINDS_ALL="1")
    env.update(LIBRARY=str(library), FUNCTION=function)
    command = [cuda_programs / "loader", "start_library"]
    run = watch(*command, env=env)
    assert run.out == subprocess.check_output(command, env=env, text=True)
    assert {failure["call"] for failure in run.root["failures"]} == {"cuInit"}
    assert all(called_by(failure, "start_library") for failure in run.root["failures"])
