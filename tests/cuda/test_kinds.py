"""Each kind of memory has its true size, space and lifetime."""

import pytest

from support import MIB
from support.reports import cuda_usage

PYRAMID = (8 * 4 + 4 * 2 + 2 * 1) * 5
KINDS = {
    "pitched": {"cuda:0": (1024 * 10 + 1024 * 30, 2, 0)},
    "managed": {"managed": (3 * MIB, 1, 0)},
    "pinned": {"pinned": (100 + 2000 + 8192, 3, 0)},
    "arrays": {"cuda:0": (8 * (64 * 32 + 16 * 8 * 4 + PYRAMID), 3, 0)},
    "async": {"cuda:0": (32100, 3, 0)},
    "pool_on_device_2": {"cuda:2": (5000, 1, 5000)},
    "captured": {},
    "reset": {"cuda:0": (MIB + 300, 2, 300), "managed": (200, 1, 0), "pinned": (100, 1, 0)},
    "every_device": {
        "cuda:0": (MIB, 1, MIB),
        "cuda:1": (2 * MIB, 1, 0),
        "cuda:2": (3 * MIB, 1, 3 * MIB),
        "cuda:3": (4 * MIB, 1, 4 * MIB),
    },
    "threads": {"cuda:0": (16000 * 512, 16000, 0)},
}


@pytest.mark.parametrize("program", ["mock_shared", "mock_static"])
@pytest.mark.parametrize("kind", KINDS)
def test_kind(on_mock, program, kind):
    assert cuda_usage(on_mock(program, kind).root) == KINDS[kind]


def test_virtual_memory_lives_while_referenced_or_mapped(on_mock):
    assert on_mock("driver", "linked", "virtual_memory").out == "8 8 0 2 0 "


def test_virtual_memory_is_where_it_was_asked_for_and_probes_are_no_failures(on_mock):
    process = on_mock("driver", "linked", "handles_elsewhere").root
    assert cuda_usage(process) == {"cuda:3": (2 * MIB, 1, 2 * MIB), "pinned": (4 * MIB, 1, 4 * MIB)}
    assert process["failures"] == []


@pytest.mark.parametrize("route", ["linked", "get_proc_v2"])
def test_a_context_takes_only_its_own_memory_with_it(on_mock, route):
    assert on_mock("driver", route, "contexts").out == "7 7 6 2 "


@pytest.mark.parametrize("seed", range(3))
def test_live_bytes_follow_the_driver_through_random_calls(on_mock, seed):
    run = on_mock("driver", "linked", "random_calls", env={"SEED": seed})
    assert cuda_usage(run.root)["cuda:0"][1] > 500


def test_a_forked_child_starts_empty(on_mock):
    parent, child = on_mock("mock_shared", "forked").report["processes"]
    assert cuda_usage(parent) == {"cuda:0": (MIB, 1, MIB)}
    assert cuda_usage(child) == {"cuda:0": (2 * MIB, 1, 2 * MIB)}


def test_a_large_tensor_is_flagged_once(on_mock):
    (flagged,) = on_mock("tensors_known", "reuse", LARGE="50MiB").root["large_allocations"]
    assert (flagged["space"], flagged["requested_bytes"]) == ("torch:0", 100 * MIB)


def test_many_devices_keep_the_summary_short(on_mock):
    run = on_mock("mock_shared", "every_device", TOP=3)
    assert run.err.count("call site on") == 1
    assert "call site on cuda:3" in run.err
    names = [device["name"] for device in run.root["cuda"]["devices"]]
    assert names == [f"Mock GPU {device}" for device in range(4)]
