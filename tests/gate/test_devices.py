"""The gate on GPU memory, over the mock driver."""

from support import MIB
from support.text import gate_text


def test_a_budget_holds_for_each_device_and_not_their_sum(on_mock):
    assert on_mock("mock_shared", "every_device", BUDGET="cuda=4MiB").status == 0
    done = on_mock("mock_shared", "every_device", BUDGET="cuda=3MiB", status=86)
    assert "cuda:3 peak 4.00 MiB is 1.00 MiB over the budget" in gate_text(done.err)
    assert done.report["gate"]["checks"][0]["sites"][0]["value"] == 4 * MIB


def test_a_baseline_notices_new_devices(on_mock):
    on_mock("mock_shared", "pool_on_device_2", JSON="base.json")
    assert on_mock("mock_shared", "pool_on_device_2", BASELINE="base.json").status == 0
    done = on_mock("mock_shared", "every_device", BASELINE="base.json", status=86)
    checks = done.report["gate"]["checks"]
    failed = {check["space"]: check["baseline"] for check in checks if not check["passed"]}
    assert failed.items() >= {"cuda:0": 0, "cuda:2": 5000}.items()


def test_managed_memory_has_a_budget(on_mock):
    on_mock("mock_shared", "managed", BUDGET="managed=3MiB")
    done = on_mock("mock_shared", "managed", BUDGET="managed=2MiB", status=86)
    assert "managed peak 3.00 MiB is 1.00 MiB over the budget" in gate_text(done.err)
