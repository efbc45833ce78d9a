"""What only a GPU can show. The first device must be otherwise idle."""

import re

import pytest

from support import MIB
from support.reports import called_by, cuda_usage, only_failure

pytestmark = pytest.mark.gpu


@pytest.fixture(params=["shared", "static"])
def program(request, cuda_programs):
    """program(kind) -> its path, with each way of linking the runtime."""

    def path_of(kind):
        path = cuda_programs / f"{kind}_{request.param}"
        return path if path.exists() else pytest.skip(f"{path.name} was not built")

    return path_of


@pytest.fixture
def run(request, on_device, program):
    path = program("real" if request.config.getoption("--gpu") else "mock")
    return lambda *scenarios, **keywords: on_device(path, *scenarios, **keywords)


def test_nvcc_program(real_gpu, on_device, program):
    done = on_device(program("nvcc"))
    assert done.out == "2.5\n"
    assert cuda_usage(done.root) == {"cuda:0": (4 * MIB, 1, 0)}
    assert re.search(r"call site on cuda:0\n.*  main \(kernel\.cu:\d+\)", done.err)


def test_every_kind_is_counted_once_and_freed(run):
    done = run("pitched", "managed", "pinned", "arrays", "async", "captured")
    counts = {space: figures[1:] for space, figures in cuda_usage(done.root).items()}
    assert counts == {"cuda:0": (8, 0), "managed": (1, 0), "pinned": (3, 0)}


def test_reset(run):
    live = {space: figures[2] for space, figures in cuda_usage(run("reset").root).items()}
    assert live == {"cuda:0": 300, "managed": 0, "pinned": 0}


def test_total_agrees_with_the_driver(run):
    done = run("measured")
    assert cuda_usage(done.root)["cuda:0"][2] == pytest.approx(int(done.out), abs=4 * MIB)


def test_out_of_memory(run):
    failure = only_failure(run("hold_most", "ask_too_much").root)
    assert failure["verdict"] == "device_full"
    assert called_by(failure["holders"][0], "hold")
    assert failure["requested_bytes"] == failure["device"]["free_bytes"] + 64 * MIB


def test_nvml_finds_the_process(real_gpu, run):
    assert "other_processes_bytes" in only_failure(run("hold_most", "ask_too_much").root)["device"]


def test_retry(run):
    assert only_failure(run("retry").root)["outcome"] == "retried"


def test_result_and_last_error_are_unchanged(run):
    env = {"BYTES": 1 << 42}
    done = run("request", env=env)
    assert done.out == run("request", env=env, watched=False).out
    assert only_failure(done.root)["verdict"] == "too_large"


def test_a_failure_leaves_a_capture_intact(run):
    assert "free_bytes" in only_failure(run("refused_in_capture").root)["device"]


@pytest.mark.parametrize("name", ["cupy", "jax"])
def test_framework(real_gpu, framework, name):
    done = framework(name, "framework_scenarios.py", f"with_{name}")
    assert cuda_usage(done.root)["cuda:0"][2] == pytest.approx(done.result, abs=128 * MIB)


def test_training_overhead(real_gpu, framework):
    seconds = {False: [], True: []}
    for watched in [False, True] * 2:
        done = framework("torch", "torch_scenarios.py", "train", watched=watched)
        seconds[watched].append(done.result["value"])
    ratio = min(seconds[True]) / min(seconds[False])
    print(f"a training step takes {ratio:.3f}x its {min(seconds[False]) * 1000:.1f} ms")
    assert ratio <= 1.03
