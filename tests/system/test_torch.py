"""Real NumPy and PyTorch, on the CPU."""

import os
import re

import pytest

from support import PROGRAMS
from support.text import line_of, peak_mib_by_site

pytestmark = pytest.mark.torch

SCRIPTS = PROGRAMS / "python"


@pytest.fixture
def run_file(watch):
    return lambda *arguments: watch(os.environ["TORCH_PYTHON"], *arguments, timeout=300)


@pytest.fixture
def run_source(run_file, tmp_path):
    def run(source):
        (tmp_path / "job.py").write_text(source)
        return run_file(tmp_path / "job.py")

    return run


def test_absurd_tensor_names_its_line(run_source):
    run = run_source("import torch\ndef build():\n    return torch.empty(10**15)\nbuild()")
    assert run.status == 1
    assert re.search(r"^  at +empty \(\S+\) < job.py:3 build < job.py:4 <module>$", run.err, re.M)
    assert [failure["verdict"] for failure in run.root["failures"]] == ["too_large"]


def test_holder_is_named_though_the_optimizer_fails(run_file):
    program = "keep_activations.py"
    run = run_file(SCRIPTS / program)
    assert run.status == 1
    at, holders = re.search(r"\n  at (.*?)\n  held by[^\n]*\n([^\n]*)", run.err, re.S).groups()
    assert "adam.py:" in at
    assert f"{program}:{line_of(SCRIPTS / program, 'optimizer.step()')} step" in at
    assert f"{program}:{line_of(SCRIPTS / program, 'torch.relu')} step -> relu" in holders


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_worker_leak_is_in_the_one_summary(run_file, start_method):
    program = "worker_leak.py"
    run = run_file(SCRIPTS / program, start_method)
    assert (run.status, run.out) == (0, "200\n")
    assert run.err.count("memwatch: summary") == 1
    name, size = next(iter(peak_mib_by_site(run.err).items()))
    assert name == f"{program}:{line_of(SCRIPTS / program, 'torch.ones')} __getitem__ -> ones"
    assert size == 200
    assert re.search(r"-> ones .*x2\]", run.err)


def test_late_small_leak_has_a_row_and_the_import_has_one(run_source):
    run = run_source("import torch\nkept = [torch.zeros(4) for _ in range(50000)]")
    found = list(peak_mib_by_site(run.err))
    assert found[0] == "import torch"
    assert re.fullmatch(r"job.py:2 <\w+> -> zeros", found[1])
    tail = [site for site in run.root["sites"] if not site["frames"]]
    assert sum(site["bytes_at_peak"] for site in tail) == 0


def test_rows_name_operators_and_autograd_nodes(run_source):
    run = run_source(
        "import torch\n"
        "weight = torch.ones(4096, 4096, requires_grad=True)\n"
        "out = torch.ones(2048, 4096)[:1] @ weight\n"
        "more = weight.detach()[:3000] + 1\n"
        "out.sum().backward()\n"
    )
    assert {
        "job.py:2 <module> -> ones": 64,
        "job.py:4 <module> -> add": 46.9,
        "job.py:5 <module> -> MmBackward0": 64,
    }.items() <= peak_mib_by_site(run.err).items()


def test_thread_without_python_frames_is_named_by_its_operator(run_source):
    """On the CPU, autograd moves to a thread of its own once backward calls nest over 60 deep."""
    run = run_source(
        "import torch\n"
        "weight = torch.ones(4096, 4096, requires_grad=True)\n"
        "class Nest(torch.autograd.Function):\n"
        "    @staticmethod\n"
        "    def forward(context, x, depth): context.depth = depth; return x.clone()\n"
        "    @staticmethod\n"
        "    def backward(context, gradient): return nest(context.depth + 1), None\n"
        "@torch.enable_grad()\n"
        "def nest(depth):\n"
        "    one = torch.ones(1, requires_grad=True)\n"
        "    out = Nest.apply(one, depth) if depth < 61 else torch.ones(1, 4096) @ weight\n"
        "    out.sum().backward()\n"
        "nest(0)\n"
    )
    assert peak_mib_by_site(run.err).get("MmBackward0 (libtorch_cpu.so)") == 64, run.err


def test_numpy(run_source):
    run = run_source("import numpy\nones = numpy.ones(10 << 20)\ntwice = ones[: 5 << 20] * 2")
    (first, first_size), (second, second_size), (third, _) = list(
        peak_mib_by_site(run.err).items()
    )[:3]
    assert (first, first_size) == ("job.py:2 <module> -> ones", 80)
    assert second.startswith("job.py:3 <module> -> ")
    assert second_size == 40
    assert third == "import numpy"
