"""Times programs unwatched, under memwatch and under heaptrack, and prints Markdown tables.

The three take turns, so that a change in the machine's speed reaches all alike.
"""

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
PROGRAMS = BUILD / "tests" / "benchmark"
ALL_TOOLS = ("unwatched", "memwatch", "heaptrack")

SQL = """create table t(id integer primary key, name text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
insert into t select i, printf('%040d', i * 7919 % 300007) from n;
create index by_name on t(name); select count(distinct upper(name)) from t;"""
PERL = 'for (1 .. 3) { my %h = map { $_ => "x$_" } 1 .. 200000 }'
PYTHON = """import json
for _ in range(5): json.loads(json.dumps([{"k": "x" * 600, "n": i} for i in range(30000)]))"""


@dataclass
class Sample:
    values: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.values)

    def text(self, unit: float) -> str:
        digits = 1 if self.median / unit < 100 else 0
        median, low, high = (
            f"{value / unit:,.{digits}f}"
            for value in (self.median, min(self.values), max(self.values))
        )
        return f"{median} ({low}-{high})"


def run_once(tool: str, command: Sequence[object]) -> float:
    """The nanoseconds that the program prints, or else those that the whole command took."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(("MEMWATCH_", "LD_PRELOAD"))}
    words = [str(word) for word in command]
    if tool == "memwatch":
        env["LD_PRELOAD"] = str(BUILD / "libmemwatch.so")
    with tempfile.TemporaryDirectory() as folder:
        if tool == "heaptrack":
            words = ["heaptrack", "--raw", "-o", f"{folder}/trace", *words]
        start = time.perf_counter_ns()
        done = subprocess.run(words, env=env, capture_output=True, text=True, check=True)
        took = time.perf_counter_ns() - start
    if tool == "memwatch" and "memwatch: summary of" not in done.stderr:
        raise SystemExit(f"{words[0]} was not watched:\n{done.stderr}")
    printed = re.search(r"^([\d.]+) ns each$", done.stdout, re.MULTILINE)
    return float(printed[1]) if printed else took


def measure(command: Sequence[object], tools: Sequence[str], rounds: int) -> list[Sample]:
    turns = [[run_once(tool, command) for tool in tools] for _ in range(rounds)]
    return [Sample(list(values)) for values in zip(*turns, strict=True)]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def pairs(rounds: int) -> None:
    print_heading(
        "Nanoseconds per malloc/free pair, `churn THREADS 4000000 16 256 1024`:",
        *("Threads", *ALL_TOOLS, "memwatch adds", "heaptrack adds", "Ratio"),
    )
    for threads in (1, 2):
        samples = measure(
            [PROGRAMS / "churn", threads, 4_000_000, 16, 256, 1024], ALL_TOOLS, rounds
        )
        ours, theirs = (sample.median - samples[0].median for sample in samples[1:])
        figures = [sample.text(1) for sample in samples]
        print_row(str(threads), *figures, f"{ours:.1f}", f"{theirs:,.0f}", f"{ours / theirs:.3f}")


def programs(rounds: int) -> None:
    # The compiler proper, since heaptrack does not follow the driver's children.
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    with tempfile.NamedTemporaryFile(suffix=".ii") as source:
        train = ROOT / "tests" / "programs" / "train.cpp"
        subprocess.run(["g++", "-E", train, "-o", source.name], check=True)
        commands = {
            "sqlite3": ["sqlite3", ":memory:", SQL],
            "perl": ["perl", "-e", PERL],
            "python3": ["/usr/bin/python3", "-c", PYTHON],
            "cc1plus": [compiler, "-quiet", "-O2", "-fpreprocessed", source.name, "-o", os.devnull],
        }
        print_heading(
            "Milliseconds for the whole command, with memwatch's report but not heaptrack's:",
            *("Program", *ALL_TOOLS, "memwatch slowdown", "heaptrack slowdown"),
        )
        for name, command in commands.items():
            samples = measure(command, ALL_TOOLS, rounds)
            slowdowns = [f"{sample.median / samples[0].median:.2f}x" for sample in samples[1:]]
            print_row(name, *(sample.text(1e6) for sample in samples), *slowdowns)


def processes(rounds: int) -> None:
    print_heading("Microseconds per process:", "Case", *ALL_TOOLS[:2], "memwatch adds")
    commands: dict[str, Sequence[object]] = {
        "`ls /`, from its start to its summary": ["ls", "/"],
        "A child that runs `/bin/true`": [PROGRAMS / "children", "spawned", 200],
        "A fork that exits at once": [PROGRAMS / "children", "forked", 200],
    }
    for name, command in commands.items():
        plain, watched = measure(command, ALL_TOOLS[:2], 2 * rounds + 1)
        added = (watched.median - plain.median) / 1e3
        print_row(name, plain.text(1e3), watched.text(1e3), f"{added:,.0f}")


def main() -> None:
    parts = {part.__name__: part for part in (pairs, programs, processes)}
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peer = subprocess.check_output(["heaptrack", "--version"], text=True).strip()
    print(f"{len(processor)} x {processor[0]}, load {os.getloadavg()[0]:.1f}; {peer} with --raw.")
    print(f"Medians of at least {arguments.rounds} runs, with the lowest and the highest.")
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.rounds)


if __name__ == "__main__":
    main()
