"""Overhead on PyTorch, beside memray's, as Markdown. Run with a Python that has both."""

import argparse
import ctypes
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
TRAIN = str(HERE / "programs/train.py")
LOOP = [TRAIN, "200", "256", "512"]
TINY_LOOP = [TRAIN, "2000", "32", "64"]
PR_SET_CHILD_SUBREAPER = 36
# Left to itself, glibc returns the top of the heap after each step or never, by the luck of the
# heap's layout. The page faults that follow would hide any tool's cost.
STEADY_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}


@dataclass
class Tool:
    name: str
    arguments: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    def start(self, program: list[str]) -> "subprocess.Popen[str]":
        return subprocess.Popen(
            [sys.executable, *self.arguments, *program],
            env={**os.environ, **STEADY_MALLOC, **self.variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )


def finish(process: "subprocess.Popen[str]") -> list[float]:
    """The numbers that the program printed."""
    out, _ = process.communicate()
    if process.returncode != 0:
        sys.exit(f"{process.args!r} ended with status {process.returncode}")
    return [float(word) for word in out.split()]


def measure_times(tool: Tool) -> dict[str, float]:
    start = time.perf_counter()
    finish(tool.start(["-c", "import torch"]))
    times = {"import": time.perf_counter() - start}
    times["tiny"], _ = finish(tool.start(TINY_LOOP))
    times["loop"], ended = finish(tool.start(LOOP))
    times["exit"] = time.time() - ended
    return times


def read_proc(path: str) -> str:
    """Empty for a process that has ended."""
    try:
        return Path(f"/proc/{path}").read_text()
    except OSError:
        return ""


def memory_below(pid: int) -> int:
    """KiB in all descendants: shared pages once, and no file pages, which the kernel can drop."""
    total = 0
    for child in map(int, read_proc(f"{pid}/task/{pid}/children").split()):
        shares = re.findall(r"Pss_(?:Anon|Shmem):\s*(\d+)", read_proc(f"{child}/smaps_rollup"))
        total += sum(map(int, shares)) + memory_below(child)
    return total


def measure_peak_mib(tool: Tool) -> float:
    process = tool.start(LOOP)
    peak = 0
    while process.poll() is None:
        peak = max(peak, memory_below(os.getpid()))
        time.sleep(0.005)
    finish(process)
    return peak / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--library", default=str(HERE.parent.parent / "build/libmemwatch.so"))
    options = parser.parse_args()
    # The watcher detaches itself. This makes it a descendant again, so that its memory counts.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    with tempfile.TemporaryDirectory() as folder:
        memray = ["-m", "memray", "run", "--quiet", "--force", "--output", f"{folder}/trace"]
        tools = [
            Tool("unwatched"),
            Tool("memwatch", variables={"LD_PRELOAD": options.library}),
            Tool("memray", memray),
            Tool("memray --native", [*memray, "--native"]),
        ]
        # First, so that it also warms the file cache.
        peaks = [measure_peak_mib(tool) for tool in tools]
        rounds = [[measure_times(tool) for tool in tools] for _ in range(options.rounds)]

    medians = [
        {name: statistics.median(run[name] for run in runs) for name in runs[0]}
        for runs in zip(*rounds, strict=True)
    ]
    print("| | Training loop | Tiny loop | `import torch` | Peak memory | Last line to exit |")
    print("|---|---|---|---|---|---|")
    for tool, times, peak in zip(tools, medians, peaks, strict=True):
        is_base = tool is tools[0]
        cells = [
            f"{times[name]:.2f} s" if is_base else f"{times[name] / medians[0][name]:.2f}x"
            for name in ("loop", "tiny", "import")
        ]
        cells.append(f"{peak:.0f} MiB" if is_base else f"{peak - peaks[0]:+.0f} MiB")
        print(f"| {tool.name} | {' | '.join(cells)} | {times['exit']:.2f} s |")


if __name__ == "__main__":
    main()
