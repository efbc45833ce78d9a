"""However a program reaches CUDA, each block is counted once, under the program's own line."""

import re

import pytest

from support import MIB
from support.reports import cuda_usage, live_under

DRIVER_ROUTES = [
    "linked",
    "dlsym",
    "dlsym_default",
    "dlsym_next",
    "get_proc_v1",
    "get_proc_v2",
    "get_proc_newer",
    "runtime",
    "runtime_11",
    "runtime_by_version",
]


@pytest.mark.parametrize("program", ["mock_shared", "mock_static"])
def test_runtime(on_mock, program):
    run = on_mock(program, "plain")
    assert cuda_usage(run.root) == {"cuda:0": (8 * MIB + 1000, 2, 1000)}
    assert run.root["failures"] == []
    assert re.search(r"call site on cuda:0\n +8\.00 MiB .*  plain \(runtime\.cpp:\d+\)\n", run.err)


@pytest.mark.parametrize("route", DRIVER_ROUTES)
def test_driver(on_mock, route):
    run = on_mock("driver", route, "every_kind")
    assert cuda_usage(run.root) == {
        "cuda:0": (1 + 20 + 300 + 512 * 4 + 100 * 50 * 4 + 2 * MIB, 6, 0),
        "managed": (7000, 1, 0),
        "pinned": (8000, 1, 0),
    }
    sites = [site for site in run.root["sites"] if site["space"] in cuda_usage(run.root)]
    assert {site["frames"][0]["module"] for site in sites} == {"driver"}


def test_older_and_unknown_abis_pass_through(on_mock):
    assert cuda_usage(on_mock("driver", "linked", "other_abis").root) == {}


def test_two_local_runtimes_each_get_their_own_calls(on_mock):
    process = on_mock("loader", "two_runtimes").root
    assert cuda_usage(process) == {"cuda:0": (3 * MIB, 2, 3 * MIB)}
    assert live_under(process["sites"], "cuda:0", "plugin_allocate") == 3 * MIB
    assert {failure["call"] for failure in process["failures"]} == {"cudaMalloc"}
    assert sum(failure["count"] for failure in process["failures"]) == 4


def test_runtime_loaded_globally(on_mock):
    assert cuda_usage(on_mock("loader", "global_runtime").root) == {"cuda:0": (2 * MIB, 2, 2 * MIB)}


def test_runtime_loaded_again_and_again(on_mock):
    process = on_mock("loader", "reloaded_runtime").root
    assert cuda_usage(process) == {"cuda:0": (10 * MIB, 10, 10 * MIB)}
    sites = [site for site in process["sites"] if site["space"] == "cuda:0"]
    assert {site["frames"][0]["module"] for site in sites} == {"loader"}


@pytest.mark.parametrize("switch", ["on", "off"])
def test_probes_for_cuda_fail_and_load_nothing(on_mock, switch):
    assert on_mock("loader", "probe_for_cuda", CUDA=switch).root["failures"] == []


def test_dlsym_still_sees_its_caller(on_mock):
    assert "no CUDA allocations" in on_mock("loader", "ordinary_lookups").err


@pytest.mark.parametrize(
    "command",
    [
        ["mock_shared", "plain", "ask_too_much"],
        ["mock_static", "plain", "ask_too_much"],
        ["driver", "dlsym", "every_kind"],
        ["tensors_known", "retry"],
    ],
)
def test_switched_off(on_mock, command):
    run = on_mock(*command, CUDA="off")
    assert (cuda_usage(run.root), run.root["failures"]) == ({}, [])
    assert "not watched: MEMWATCH_CUDA=off" in run.err
