"""MEMWATCH_LIMIT on the mock's devices of 1 GiB."""

import pytest

from support import MIB
from support.reports import cuda_usage, only_failure

PROGRAMS = ["mock_shared", "mock_static"]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_refusal_looks_like_a_full_device(on_mock, program):
    refused = on_mock(program, "request", env={"BYTES": 65 * MIB}, LIMIT="cuda=64MiB")
    full = on_mock(program, "request", env={"BYTES": 2048 * MIB})
    assert refused.out == full.out == "2 0 2 0\n"
    assert only_failure(refused.root)["verdict"] == "rehearsed_limit"
    fitting = on_mock(program, "request", env={"BYTES": 64 * MIB}, LIMIT="cuda=64MiB")
    assert fitting.out == "0 0 0 0\n"


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_device_reports_the_smaller_size(on_mock, program):
    run = on_mock(program, "hold_most", "ask_too_much", LIMIT="cuda=400MiB")
    assert cuda_usage(run.root)["cuda:0"] == (300 * MIB, 1, 300 * MIB)
    assert only_failure(run.root)["requested_bytes"] == 164 * MIB
    assert "MEMWATCH_LIMIT for cuda:0 is 400 MiB and 300 MiB" in run.err


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_kind_of_device_memory_is_refused(on_mock, program):
    run = on_mock(program, "each_kind_refused", "managed", "pinned", "captured", LIMIT="cuda=1000")
    assert [failure["verdict"] for failure in run.root["failures"]] == ["rehearsed_limit"] * 4


def test_each_device_has_its_own(on_mock):
    assert on_mock("mock_shared", "every_device", LIMIT="cuda=4MiB").root["failures"] == []


def test_a_real_shortage_keeps_its_verdict(on_mock):
    run = on_mock("mock_shared", "hold_most", "ask_too_much", LIMIT="cuda=8GiB")
    assert only_failure(run.root)["verdict"] == "device_full"
