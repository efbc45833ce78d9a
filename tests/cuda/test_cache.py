"""The hooks into PyTorch's cache, against a mock of it. The cuda-torch suite has the real one."""

from support import MIB
from support.reports import called_by, cuda_usage, live_under, only_failure


def cache(process):
    return process["cuda"]["devices"][0]["torch"]


def test_tensors_are_under_their_own_sites_and_not_on_top_of_segments(on_mock):
    run = on_mock("tensors_known", "reuse")
    live = 30 * MIB + 512
    assert cuda_usage(run.root) == {
        "cuda:0": (100 * MIB, 1, 100 * MIB),
        "torch:0": (100 * MIB + live, 3, live),
    }
    assert live_under(run.root["sites"], "torch:0", "hold") == live
    assert (cache(run.root)["allocated_bytes"], cache(run.root)["reserved_bytes"]) == (
        live,
        100 * MIB,
    )
    assert "call site on torch:0" in run.err
    assert "call site on cuda:0" not in run.err


def test_the_profiler_still_gets_its_events(on_mock):
    assert on_mock("tensors_known", "full").out == (
        f"usage {900 * MIB} {900 * MIB} {900 * MIB} 1:0\n"
        f"refused {200 * MIB} {900 * MIB} {900 * MIB} 1:0\n"
    )


def test_a_retry_is_no_alarm(on_mock):
    run = on_mock("tensors_known", "retry")
    assert "failed:" not in run.err
    assert "1 retry, 0 out of memory" in run.err
    assert only_failure(run.root)["outcome"] == "retried"


def test_giving_up_is_one_failure(on_mock):
    run = on_mock("tensors_known", "full")
    failure = only_failure(run.root)
    assert (failure["call"], failure["count"]) == ("cudaMalloc", 1)
    assert failure["verdict"] == "device_full"
    assert [(h["space"], h["live_bytes"]) for h in failure["holders"]] == [("torch:0", 900 * MIB)]
    assert (cache(run.root)["retries"], cache(run.root)["out_of_memory"]) == (0, 1)
    assert run.err.count("failed:") == 1


def test_the_programs_own_retry(on_mock):
    assert only_failure(on_mock("tensors_known", "halve_the_batch").root)["outcome"] == "retried"


def test_a_request_that_ends_in_another_exception_is_no_retry(on_mock):
    run = on_mock("tensors_known", "halve_the_batch", env={"MOCK_TORCH_THROWS": 1})
    assert (cache(run.root)["retries"], only_failure(run.root)["retries"]) == (0, 0)


def test_fragmentation_names_what_pins_the_segments(on_mock):
    run = on_mock("tensors_known", "fragmented")
    failure = only_failure(run.root)
    (pin,) = failure["pins"]
    assert failure["verdict"] == "fragmentation"
    assert (pin["idle_bytes"], pin["blocks"], pin["live_bytes"]) == (799 * MIB, 1, MIB)
    assert called_by(pin, "hold")
    assert "pinning" in run.err


def test_framework_limit(on_mock):
    assert only_failure(on_mock("tensors_known", "capped").root)["verdict"] == "framework_limit"


def test_an_unknown_pytorch_is_seen_at_segment_level(on_mock):
    run = on_mock("tensors_unknown", "full")
    assert cuda_usage(run.root) == {"cuda:0": (900 * MIB, 1, 900 * MIB)}
    assert any("segment level" in note for note in run.report["notes"])
    assert "[device_full]" in run.err
