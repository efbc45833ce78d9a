"""PyTorch's real allocators, compared with torch.cuda.memory_stats()."""

import unittest

from cuda_figures import MIB, called_by, live_under, only_failure, usage
from machine import needs, needs_gpu, run_script

EXPANDABLE = {"PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True"}
ASYNC = {"PYTORCH_CUDA_ALLOC_CONF": "backend:cudaMallocAsync"}


@needs("torch")
class Native(unittest.TestCase):
    env = {}

    def checked(self, scenario):
        """Runs it, and compares every figure that both sides keep."""
        run = run_script("torch_scenarios.py", scenario, env=self.env)
        stats = run.result
        cache = run.process["cuda"]["devices"][0]["torch"]
        tensors = run.process["memory"].get("torch:0", {})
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
            self.assertEqual(ours, stats[theirs], theirs)
        return run

    def test_blocks(self):
        run = self.checked("blocks")
        live = run.result["allocated_bytes.all.current"]
        self.assertEqual(live_under(run.process["sites"], "torch:0", "keep"), live)
        self.assertEqual(usage(run.process)["cuda:0"][2], run.result["reserved_bytes.all.current"])

    def test_full(self):
        run = self.checked("full")
        failure = only_failure(run.process)
        self.assertEqual((failure["verdict"], failure["count"]), ("device_full", 1))
        self.assertTrue(called_by(failure["holders"][0], "keep"))
        self.assertEqual(run.err.count("failed:"), 1)

    def test_the_scripts_own_retry(self):
        self.assertEqual(
            only_failure(self.checked("halve_the_batch").process)["outcome"], "retried"
        )

    def test_a_rehearsed_limit(self):
        env = {**self.env, "MEMWATCH_LIMIT": "cuda=400MiB"}
        process = run_script("torch_scenarios.py", "full", env=env).process
        self.assertEqual(only_failure(process)["verdict"], "rehearsed_limit")
        self.assertLessEqual(process["memory"]["cuda:0"]["peak_bytes"], 400 * MIB)

    def test_capped(self):
        self.assertEqual(only_failure(self.checked("capped").process)["verdict"], "framework_limit")

    @needs_gpu
    def test_graph_capture(self):
        self.assertEqual(self.checked("captured").result["value"], 2)


class Expandable(Native):
    env = EXPANDABLE


@needs("torch")
class Segments(unittest.TestCase):
    env = {}
    checked = Native.checked

    def test_retry(self):
        run = self.checked("retry")
        self.assertEqual(run.result["num_alloc_retries"], 1)
        self.assertEqual(only_failure(run.process)["outcome"], "retried")
        self.assertIn("1 retry, 0 out of memory", run.err)
        self.assertNotIn("failed:", run.err)

    def test_fragmented(self):
        run = self.checked("fragmented")
        failure = only_failure(run.process)
        (pin,) = failure["pins"]
        self.assertEqual(failure["verdict"], "fragmentation")
        self.assertEqual(pin["idle_bytes"], run.result["inactive_split_bytes.all.current"])
        self.assertTrue(called_by(pin, "keep"))

    def test_the_profiler_keeps_its_events(self):
        self.assertEqual(self.checked("profiled").result["value"], 4 * MIB)


@needs("torch")
class Async(unittest.TestCase):
    def test_blocks(self):
        process = run_script("torch_scenarios.py", "blocks", env=ASYNC).process
        live = 1001 + 32 * MIB + 1
        self.assertEqual(usage(process), {"cuda:0": (100 * MIB + live, 6, live)})

    @needs_gpu
    def test_graph_capture(self):
        self.assertEqual(run_script("torch_scenarios.py", "captured", env=ASYNC).result["value"], 2)


@needs("cuda")
class Bindings(unittest.TestCase):
    """NVIDIA's Python bindings, which come with the wheel."""

    def test_block(self):
        run = run_script("framework_scenarios.py", "with_bindings")
        self.assertEqual(usage(run.process), {"cuda:0": (run.result, 1, run.result)})
