"""Runs a command under each tool, and measures it together with the tool's own processes."""

import ctypes
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Command:
    words: Sequence[object]
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Tool:
    name: str
    variables: Mapping[str, str] = field(default_factory=dict)
    wrap: Callable[[list[str]], list[str]] = list
    proof: str = ""  # What it prints once it has really watched.


def memray(name: str, *flags: str) -> Tool:
    """For a command whose first word is a Python that has memray."""
    run = ["-m", "memray", "run", "--quiet", "--output", "trace", *flags]
    return Tool(name, wrap=lambda words: [words[0], *run, *words[1:]])


UNWATCHED = Tool("unwatched")
MEMWATCH = Tool("memwatch", {"LD_PRELOAD": str(BUILD / "libmemwatch.so")}, proof="summary of")
SAMPLED = Tool("sampled", {**MEMWATCH.variables, "MEMWATCH_SAMPLE": "on"}, proof="estimate")
HEAPTRACK = Tool("heaptrack", wrap=lambda words: ["heaptrack", "--raw", "-o", "trace", *words])
MEMUSAGE = Tool("memusage", {"LD_PRELOAD": "libmemusage.so"}, proof="Memory usage summary")
JEMALLOC = Tool("jemalloc", {"LD_PRELOAD": "libjemalloc.so.2"})
JEMALLOC_PROFILER = Tool(
    "jemalloc's profiler", {**JEMALLOC.variables, "MALLOC_CONF": "prof:true,prof_final:true"}
)


@dataclass
class Result:
    seconds: float
    cpu_seconds: float
    ended_at: float
    peak_mib: float
    out: str

    @property
    def printed(self) -> list[float]:
        """The program's own line of numbers."""
        return [float(word) for word in re.findall(r"^[\d. ]+$", self.out, re.M)[-1].split()]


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


def collect_children() -> float:
    """Waits for them all, and returns their CPU seconds."""
    seconds = 0.0
    while True:
        try:
            usage = os.wait4(-1, 0)[2]
        except ChildProcessError:
            return seconds
        seconds += usage.ru_utime + usage.ru_stime


def run(tool: Tool, command: Command, *, weigh: bool = False) -> Result:
    """Weighing polls the processes' memory, which spoils the times."""
    # The watcher detaches itself. This makes it a descendant again, so that it is counted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("MEMWATCH_", "LD_PRE"))}
    words = tool.wrap([str(word) for word in command.words])
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/out", "w+") as out:
        start = time.perf_counter()
        process = subprocess.Popen(
            words,
            env={**inherited, **command.variables, **tool.variables},
            cwd=folder,
            stdout=out,
            stderr=out,
        )
        peak = 0
        while weigh and not os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            peak = max(peak, memory_below(os.getpid()))
            time.sleep(0.002)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds, ended_at = time.perf_counter() - start, time.time()
        cpu_seconds = usage.ru_utime + usage.ru_stime + collect_children()
        out.seek(0)
        text = out.read()
    if process.returncode != 0 or tool.proof not in text:
        raise SystemExit(f"{words[0]} failed under {tool.name}:\n{text[-2000:]}")
    return Result(seconds, cpu_seconds, ended_at, peak / 1024, text)


@dataclass
class Sample:
    values: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def paired(self, other: "Sample", combine: Callable[[float, float], float]) -> "Sample":
        """Round by round, so that a change in the machine's speed cancels out."""
        return Sample(list(map(combine, self.values, other.values)))

    def __sub__(self, other: "Sample") -> "Sample":
        return self.paired(other, lambda ours, theirs: ours - theirs)

    def __truediv__(self, other: "Sample") -> "Sample":
        return self.paired(other, lambda ours, theirs: ours / theirs)

    def __format__(self, spec: str) -> str:
        return f"{self.median:{spec}} ({min(self.values):{spec}} to {max(self.values):{spec}})"


def take_turns(command: Command, tools: Sequence[Tool], rounds: int) -> list[list[Result]]:
    """Each tool's results."""
    turns = [[run(tool, command) for tool in tools] for _ in range(rounds)]
    return [list(results) for results in zip(*turns, strict=True)]


def samples(results: list[list[Result]], figure: Callable[[Result], float]) -> list[Sample]:
    return [Sample([figure(result) for result in of_tool]) for of_tool in results]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))
