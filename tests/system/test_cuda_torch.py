"""PyTorch's real allocators, compared with torch.cuda.memory_stats()."""

import pytest

from support import MIB
from support.reports import called_by, cuda_usage, live_under, only_failure

pytestmark = pytest.mark.cuda_torch

EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
ASYNC = {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}
both_caches = pytest.mark.parametrize("env", [{}, EXPANDABLE], ids=["native", "expandable"])


@pytest.fixture
def torch(framework):
    return lambda scenario, env: framework("torch", "torch_scenarios.py", scenario, env=env)


@pytest.fixture
def checked(torch):
    """Runs a scenario, and compares every figure that both sides keep."""

    def check(scenario, env=None):
        run = torch(scenario, env)
        cache = run.root["cuda"]["devices"][0]["torch"]
        tensors = run.root["memory"].get("torch:0", {})
        for ours, theirs in [
            (tensors.get("live_bytes", 0), "allocated_bytes.all.current"),
            (tensors.get("peak_bytes", 0), "allocated_bytes.all.peak"),
            (tensors.get("allocations", 0), "allocation.all.allocated"),
            (tensors.get("small", {}).get("live_bytes", 0), "allocated_bytes.small_pool.current"),
            (cache["allocated_bytes"], "allocated_bytes.all.current"),
            (cache["large_reserved_bytes"], "reserved_bytes.large_pool.current"),
            (cache["small_reserved_bytes"], "reserved_bytes.small_pool.current"),
            (cache["out_of_memory"], "num_ooms"),
        ]:
            assert ours == run.result[theirs], theirs
        return run

    return check


@both_caches
def test_blocks(checked, env):
    run = checked("blocks", env)
    live = run.result["allocated_bytes.all.current"]
    assert live_under(run.root["sites"], "torch:0", "keep") == live
    assert cuda_usage(run.root)["cuda:0"][2] == run.result["reserved_bytes.all.current"]


@both_caches
def test_full(checked, env):
    run = checked("full", env)
    failure = only_failure(run.root)
    assert (failure["verdict"], failure["count"]) == ("device_full", 1)
    assert called_by(failure["holders"][0], "keep")
    assert run.err.count("failed:") == 1


@both_caches
def test_the_scripts_own_retry(checked, env):
    assert only_failure(checked("halve_the_batch", env).root)["outcome"] == "retried"


@both_caches
def test_a_rehearsed_limit(torch, env):
    process = torch("full", {**env, "MEMWATCH_LIMIT": "cuda=400MiB"}).root
    assert only_failure(process)["verdict"] == "rehearsed_limit"
    assert process["memory"]["cuda:0"]["peak_bytes"] <= 400 * MIB


@both_caches
def test_capped(checked, env):
    assert only_failure(checked("capped", env).root)["verdict"] == "framework_limit"


@both_caches
def test_graph_capture(real_gpu, checked, env):
    assert checked("captured", env).result["value"] == 2


def test_retry(checked):
    run = checked("retry")
    assert run.result["num_alloc_retries"] == 1
    assert only_failure(run.root)["outcome"] == "retried"
    assert "1 retry, 0 out of memory" in run.err
    assert "failed:" not in run.err


def test_fragmented(checked):
    run = checked("fragmented")
    failure = only_failure(run.root)
    (pin,) = failure["pins"]
    assert failure["verdict"] == "fragmentation"
    assert pin["idle_bytes"] == run.result["inactive_split_bytes.all.current"]
    assert called_by(pin, "keep")


def test_the_profiler_keeps_its_events(checked):
    assert checked("profiled").result["value"] == 4 * MIB


def test_async_blocks(torch):
    live = 1001 + 32 * MIB + 1
    assert cuda_usage(torch("blocks", ASYNC).root) == {"cuda:0": (100 * MIB + live, 6, live)}


def test_async_graph_capture(real_gpu, torch):
    assert torch("captured", ASYNC).result["value"] == 2


def test_nvidias_python_bindings(framework):
    run = framework("cuda", "framework_scenarios.py", "with_bindings")
    assert cuda_usage(run.root) == {"cuda:0": (run.result, 1, run.result)}
