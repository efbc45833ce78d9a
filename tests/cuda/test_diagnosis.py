"""Verdicts on the mock device: 1 GiB, of which a context takes 32 MiB."""

import resource

import pytest

from support import GIB, MIB
from support.reports import called_by, cuda_usage, live_under, only_failure


@pytest.fixture
def nvml(tmp_path):
    """Settings under which NVML lists these MiB by pid."""

    def settings(processes):
        listing = tmp_path / "processes"
        listing.write_text("".join(f"{pid} {size}\n" for pid, size in processes.items()))
        return {"MOCK_NVML_PROCESSES": listing}

    return settings


@pytest.mark.parametrize(
    ("program", "call", "error"),
    [
        ("mock_shared", "cudaMalloc", "cudaErrorMemoryAllocation"),
        ("mock_static", "cuMemAlloc", "CUDA_ERROR_OUT_OF_MEMORY"),
    ],
)
def test_device_full(on_mock, program, call, error):
    run = on_mock(program, "hold_most", "ask_too_much", "give_up", status=1)
    failure = only_failure(run.root)
    assert (failure["verdict"], failure["outcome"]) == ("device_full", "unresolved")
    assert failure["out_of_memory"]
    assert failure["device"] == {
        "name": "Mock GPU 0",
        "total_bytes": GIB,
        "free_bytes": 248 * MIB,
        "tracked_bytes": 744 * MIB,
        "pool_idle_bytes": 0,
        "graph_bytes": 0,
        "untracked_bytes": 32 * MIB,
    }
    assert live_under(failure["holders"], "cuda:0", "hold") == 744 * MIB
    headline = f"{call} failed: {312 * MIB} bytes (312 MiB): {error} (2, out of memory)\n"
    assert run.err.count(headline) == 1
    assert "cuda:0 (Mock GPU 0) has 248 MiB free of 1.00 GiB" in run.err
    assert "the host has" in run.err
    assert "totals  cuda:0 744 MiB live in 1 block" in run.err
    assert "at      ask_too_much (runtime.cpp:" in run.err


def test_device_shared_without_nvml(on_mock):
    run = on_mock("mock_shared", "hold_most", "ask_too_much", env={"MOCK_CUDA_OTHERS": 800})
    failure = only_failure(run.root)
    assert failure["verdict"] == "device_shared"
    assert failure["device"]["untracked_bytes"] == 832 * MIB
    assert "most likely" in failure["cause"][0]


@pytest.mark.parametrize(
    ("listed", "named"),
    [
        ({7: 500, 8: 176, 9: 300}, [(7, 500), (9, 300)]),  # With pids of another namespace.
        ({8: 176}, []),  # The others are in other containers.
    ],
)
def test_device_shared_with_nvml(on_mock, nvml, listed, named):
    env = {"MOCK_CUDA_OTHERS": 800, **nvml(listed)}
    failure = only_failure(on_mock("mock_shared", "hold_most", "ask_too_much", env=env).root)
    device = failure["device"]
    assert failure["verdict"] == "device_shared"
    assert (device["other_processes_bytes"], device["untracked_bytes"]) == (800 * MIB, 32 * MIB)
    assert [(p["pid"], p["bytes"] // MIB) for p in device.get("other_processes", [])] == named


def test_nvml_clears_others_of_what_this_process_holds(on_mock, cuda_programs, nvml):
    env = {"MOCK_CUDA_OTHERS": 800, **nvml({})}
    command = f"{cuda_programs}/mock_shared hold_most ask_too_much"
    script = f'echo $$ 976 >"$MOCK_NVML_PROCESSES"; exec {command}'
    failure = only_failure(on_mock("/bin/sh", "-c", script, env=env).root)
    assert failure["verdict"] == "device_full"
    assert failure["device"]["other_processes_bytes"] == 0


def test_nvml_that_hangs_is_left_out(on_mock, nvml):
    env = {"MOCK_NVML_HANGS": 1, **nvml({8: 776})}
    run = on_mock("mock_shared", "hold_most", "ask_too_much", env=env)
    assert "other_processes_bytes" not in only_failure(run.root)["device"]
    assert "[device_full]" in run.err


def test_too_large_leaves_result_errno_and_last_error(on_mock):
    run = on_mock("mock_shared", "request", env={"BYTES": 3 * GIB})
    assert run.out == "2 0 2 0\n"
    assert only_failure(run.root)["verdict"] == "too_large"
    assert "3.0 times the whole device (1.00 GiB)" in run.err


@pytest.mark.parametrize("program", ["mock_shared", "mock_static"])
def test_size_bug(on_mock, program):
    run = on_mock(program, "overflow")
    failure = only_failure(run.root)
    assert (failure["verdict"], failure["out_of_memory"]) == ("size_bug", False)
    assert "-1794967296" in run.err
    assert "2500000000 bytes (2.33 GiB)" in run.err


def test_fragmentation_in_the_driver(on_mock):
    run = on_mock("mock_shared", "request", env={"BYTES": 300 * MIB, "MOCK_CUDA_LARGEST": 100})
    assert only_failure(run.root)["verdict"] == "fragmentation"


def test_memory_kept_by_a_pool(on_mock):
    failure = only_failure(on_mock("mock_shared", "fill_pool", "ask_too_much").root)
    assert failure["verdict"] == "fragmentation"
    assert failure["device"]["pool_idle_bytes"] == 744 * MIB


def host_memory():
    with open("/proc/meminfo") as lines:
        return {line.split(":")[0]: int(line.split()[1]) * 1024 for line in lines}


def test_pinned_memory_is_the_hosts(on_mock):
    ram = host_memory()["MemTotal"]
    for size, verdict in [(ram, "host_full"), (2 * ram, "too_large"), (MIB, "unknown")]:
        run = on_mock("mock_shared", "request_pinned", env={"BYTES": size, "MOCK_CUDA_HOST": 0})
        failure = only_failure(run.root)
        assert (failure["space"], failure["verdict"]) == ("pinned", verdict)


def test_address_space_limit(on_mock):
    env = {"BYTES": 8 * GIB, "MOCK_CUDA_CAPACITY": 16384, "MOCK_CUDA_LARGEST": 100}
    run = on_mock("mock_shared", "request", env=env, limits={resource.RLIMIT_AS: 4 * GIB})
    assert only_failure(run.root)["verdict"] == "address_space_limit"


def test_a_refused_reservation_does_not_blame_the_device(on_mock):
    failure = only_failure(on_mock("driver", "linked", "reserve_everything").root)
    assert failure["verdict"] == "unknown"
    assert "range of addresses" in failure["cause"][0]


@pytest.mark.parametrize(
    ("command", "call"),
    [
        (["mock_shared", "create_context"], "cudaFree"),
        (["mock_static", "create_context"], "cuDevicePrimaryCtxRetain"),
        (["driver", "linked", "create_context"], "cuCtxCreate"),
    ],
)
def test_no_room_for_a_context(on_mock, nvml, command, call):
    run = on_mock(*command, env={"MOCK_CUDA_OTHERS": 1000, **nvml({7: 1000})})
    failure = only_failure(run.root)
    assert (failure["call"], failure["verdict"]) == (call, "device_shared")
    assert called_by(failure, "create_context")
    assert f"{call} failed: " in run.err
    assert "pid 7 with" in run.err


def test_a_first_allocation_that_cannot_get_its_context(on_mock):
    run = on_mock("mock_shared", "request", env={"MOCK_CUDA_OTHERS": 1000, "BYTES": 1})
    failure = only_failure(run.root)
    assert (failure["verdict"], failure["out_of_memory"]) == ("unknown", True)
    assert "a new context" in failure["cause"][0]


def test_no_room_for_a_module(on_mock):
    failure = only_failure(on_mock("driver", "linked", "load_module").root)
    assert (failure["call"], failure["verdict"]) == ("cuModuleLoadData", "device_full")


def test_a_sticky_error_is_not_memory_and_frees_nothing(on_mock):
    process = on_mock("mock_shared", "sticky_error").root
    failure = only_failure(process)
    assert (failure["error_code"], failure["verdict"]) == (700, "not_memory")
    assert not failure["out_of_memory"]
    assert cuda_usage(process) == {"cuda:0": (MIB, 1, MIB)}


def test_a_capture_is_not_disturbed(on_mock):
    failure = only_failure(on_mock("mock_shared", "refused_in_capture").root)
    assert failure["device"]["free_bytes"] == 992 * MIB


@pytest.mark.parametrize("program", ["mock_shared", "mock_static"])
def test_retried(on_mock, program):
    failure = only_failure(on_mock(program, "retry").root)
    assert (failure["verdict"], failure["outcome"]) == ("device_full", "retried")


def test_a_loop_of_failures_prints_once(on_mock):
    run = on_mock("mock_shared", "fail_often")
    assert only_failure(run.root)["count"] == 100_000
    assert run.err.count("cudaMalloc failed") == 1


def test_a_warning_as_the_device_fills(on_mock):
    run = on_mock("mock_shared", "hold_most", WARN_AT="60%")
    (warning,) = run.report["alarms"]
    assert (warning["limit"]["kind"], warning["limit"]["bytes"]) == ("device", GIB)
    assert {holder["space"] for holder in warning["holders"]} == {"cuda:0"}
    assert "of cuda:0 in mock_shared[" in run.err
