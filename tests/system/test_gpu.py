"""What only a GPU can show. The first device must be otherwise idle."""

import unittest

from cuda_figures import MIB, called_by, only_failure, usage
from machine import ON_MOCK, PROGRAMS, needs, needs_gpu, run, run_script


class SharedRuntime(unittest.TestCase):
    linkage = "shared"

    def program(self, kind):
        path = PROGRAMS / f"{kind}_{self.linkage}"
        if not path.exists():
            self.skipTest(f"{path.name} was not built")
        return path

    def watch(self, *scenarios, **options):
        return run(self.program("mock" if ON_MOCK else "real"), *scenarios, **options)

    @needs_gpu
    def test_nvcc_program(self):
        done = run(self.program("nvcc"))
        self.assertEqual(done.out, "2.5\n")
        self.assertEqual(usage(done.process), {"cuda:0": (4 * MIB, 1, 0)})
        self.assertRegex(done.err, r"call site on cuda:0\n.*  main \(kernel\.cu:\d+\)")

    def test_every_kind_is_counted_once_and_freed(self):
        done = self.watch("pitched", "managed", "pinned", "arrays", "async", "captured")
        counts = {space: figures[1:] for space, figures in usage(done.process).items()}
        self.assertEqual(counts, {"cuda:0": (8, 0), "managed": (1, 0), "pinned": (3, 0)})

    def test_reset(self):
        live = {space: figures[2] for space, figures in usage(self.watch("reset").process).items()}
        self.assertEqual(live, {"cuda:0": 300, "managed": 0, "pinned": 0})

    def test_total_agrees_with_the_driver(self):
        done = self.watch("measured")
        self.assertAlmostEqual(usage(done.process)["cuda:0"][2], int(done.out), delta=4 * MIB)

    def test_out_of_memory(self):
        failure = only_failure(self.watch("hold_most", "ask_too_much").process)
        self.assertEqual(failure["verdict"], "device_full")
        self.assertTrue(called_by(failure["holders"][0], "hold"))
        self.assertEqual(failure["requested_bytes"], failure["device"]["free_bytes"] + 64 * MIB)

    @needs_gpu
    def test_nvml_finds_the_process(self):
        failure = only_failure(self.watch("hold_most", "ask_too_much").process)
        self.assertIn("other_processes_bytes", failure["device"])

    def test_retry(self):
        self.assertEqual(only_failure(self.watch("retry").process)["outcome"], "retried")

    def test_result_and_last_error_are_unchanged(self):
        env = {"BYTES": str(1 << 42)}
        done = self.watch("request", env=env)
        self.assertEqual(done.out, self.watch("request", env=env, watched=False).out)
        self.assertEqual(only_failure(done.process)["verdict"], "too_large")

    def test_a_failure_leaves_a_capture_intact(self):
        self.assertIn(
            "free_bytes", only_failure(self.watch("refused_in_capture").process)["device"]
        )


class StaticRuntime(SharedRuntime):
    linkage = "static"


@needs_gpu
class Frameworks(unittest.TestCase):
    def check(self, scenario):
        done = run_script("framework_scenarios.py", scenario)
        self.assertAlmostEqual(usage(done.process)["cuda:0"][2], done.result, delta=128 * MIB)

    @needs("cupy")
    def test_cupy(self):
        self.check("with_cupy")

    @needs("jax")
    def test_jax(self):
        self.check("with_jax")

    @needs("torch")
    def test_training_overhead(self):
        seconds = {False: [], True: []}
        for watched in [False, True] * 2:
            done = run_script("torch_scenarios.py", "train", watched=watched)
            seconds[watched].append(done.result["value"])
        ratio = min(seconds[True]) / min(seconds[False])
        print(f"a training step takes {ratio:.3f}x its {min(seconds[False]) * 1000:.1f} ms")
        self.assertLessEqual(ratio, 1.03)
