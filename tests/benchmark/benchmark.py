"""Times programs unwatched, under memwatch and under its peers, and prints Markdown tables.

The tools take turns, so that a change in the machine's speed reaches all alike.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import workloads
from pytorch import pytorch
from runner import (
    BUILD,
    HEAPTRACK,
    JEMALLOC,
    JEMALLOC_PROFILER,
    MEMUSAGE,
    MEMWATCH,
    ROOT,
    SAMPLED,
    UNWATCHED,
    Command,
    print_heading,
    print_row,
    run,
    samples,
    take_turns,
)

PROGRAMS = BUILD / "tests/benchmark"


def program(name: str, *arguments: object) -> Command:
    return Command([PROGRAMS / name, *arguments])


def pairs(rounds: int, _: Path) -> None:
    commands = {
        "`churn 1 4000000 16 256 1024`": program("churn", 1, 4_000_000, 16, 256, 1024),
        "`churn 2 4000000 16 256 1024`": program("churn", 2, 4_000_000, 16, 256, 1024),
        "Shallow stacks": program("churn", 1, 4_000_000, 1, 16, 1024),
        "2 million live blocks": program("churn", 1, 8_000_000, 16, 256, 2_000_000),
        "`new` and `delete`": program("patterns", "objects", 4_000_000),
        "`realloc` growth": program("patterns", "growth", 4_000_000),
        "Frees on another thread": program("patterns", "handover", 4_000_000),
    }
    print_heading(
        "Nanoseconds for each allocation and its free:",
        *("Work", "Unwatched", "memwatch adds", "heaptrack adds", "Ratio", "Sampled adds"),
    )
    for name, command in commands.items():
        results = take_turns(command, [UNWATCHED, MEMWATCH, SAMPLED, HEAPTRACK], rounds)
        plain, *others = samples(results, lambda result: result.printed[0])
        ours, sampled, theirs = (sample - plain for sample in others)
        print_row(
            *(name, f"{plain.median:.1f}", f"{ours:.1f}", f"{theirs:,.0f}"),
            *(f"1/{theirs.median / ours.median:.0f}", f"{sampled.median:.1f}"),
        )


def whole_programs(title: str, commands: Mapping[str, Command], rounds: int) -> None:
    tools = [UNWATCHED, MEMWATCH, SAMPLED, HEAPTRACK, MEMUSAGE, JEMALLOC, JEMALLOC_PROFILER]
    print_heading(
        title,
        *("Program", "Unwatched", "memwatch", "Its CPU", "Sampled", "heaptrack", "memusage"),
        *("jemalloc's profiler", "Share of heaptrack's"),
    )
    medians = []
    for name, command in commands.items():
        results = take_turns(command, tools, rounds)
        plain, *others, jemalloc, profiler = samples(results, lambda result: result.seconds)
        plain_cpu, our_cpu = samples(results[:2], lambda result: result.cpu_seconds)
        ours, sampled, heaptrack, memusage = (sample / plain for sample in others)
        ratios = [ours, our_cpu / plain_cpu, sampled, heaptrack, memusage, profiler / jemalloc]
        medians.append([ratio.median for ratio in ratios])
        print_row(
            *(name, f"{plain.median:.2f} s", f"{ours:.2f}"),
            *(f"{median:.2f}" for median in medians[-1][1:]),
            f"{(ours.median - 1) / (heaptrack.median - 1):.0%}",
        )
    means = (statistics.geometric_mean(column) for column in zip(*medians, strict=True))
    print_row("Geometric mean", "", *(f"{mean:.2f}" for mean in means), "")


def programs(rounds: int, folder: Path) -> None:
    whole_programs("Slowdown of the whole command:", workloads.tuned(folder), rounds)


def held_out(rounds: int, folder: Path) -> None:
    whole_programs("The same, for programs kept out of tuning:", workloads.held_out(folder), rounds)


def memory(_: int, folder: Path) -> None:
    commands = {
        "Almost nothing": Command(["sleep", 0.2]),
        "8 million blocks of 56 bytes": program("patterns", "small_heap", 8_000_000),
        "16,000 blocks of 64 KiB": program("patterns", "large_heap", 16_000),
        "1,000 mostly idle threads": program("patterns", "idle_threads", 1000),
        **workloads.tuned(folder),
    }
    print_heading("Peak MiB:", "Work", "Unwatched", "memwatch adds", "Sampled adds")
    for name, command in commands.items():
        plain, *others = (
            run(tool, command, weigh=True).peak_mib for tool in (UNWATCHED, MEMWATCH, SAMPLED)
        )
        print_row(name, f"{plain:,.1f}", *(f"{peak - plain:.1f}" for peak in others))


def calls(rounds: int, _: Path) -> None:
    commands = {
        "A child that runs `/bin/true`": program("calls", "spawned", 200),
        "A fork that exits at once": program("calls", "forked", 200),
        "`mmap` and `munmap`": program("calls", "mapped", 200_000),
        "`dlsym`": program("calls", "looked_up", 1_000_000),
    }
    if (PROGRAMS / "device_calls").exists():
        commands["`cudaMalloc` and `cudaFree`, over the mock"] = Command(
            [PROGRAMS / "device_calls", 500_000],
            {"LD_LIBRARY_PATH": str(BUILD / "tests/programs/cuda/mock")},
        )
    print_heading("Microseconds:", "Case", "Unwatched", "memwatch adds")
    tools = [UNWATCHED, MEMWATCH]
    results = take_turns(Command(["ls", "/"]), tools, 2 * rounds + 1)
    plain, watched = samples(results, lambda result: result.seconds * 1e6)
    print_row("`ls /`, from start to summary", f"{plain.median:,.0f}", f"{watched - plain:,.0f}")
    for name, command in commands.items():
        results = take_turns(command, tools, 2 * rounds + 1)
        plain, watched = samples(results, lambda result: result.printed[0] / 1e3)
        spec = ".0f" if plain.median > 100 else ".2f"
        print_row(name, f"{plain.median:{spec}}", f"{watched - plain:{spec}}")


def reports(rounds: int, folder: Path) -> None:
    files = {name: folder / f"{name}.json" for name in ("ls", "clang", "generated")}
    for name, command in {"ls": Command(["ls"]), "clang": workloads.tuned(folder)["clang"]}.items():
        run(MEMWATCH, Command(command.words, {"MEMWATCH_JSON": str(files[name]), "RANK": "0"}))
    generated = subprocess.check_output([sys.executable, ROOT / "tests/support/large_report.py"])
    files["generated"].write_bytes(re.sub(rb'"rank": *null', b'"rank":0', generated, count=1))
    sizes = (f"{name}, {file.stat().st_size / 1e6:,.2f} MB" for name, file in files.items())
    print_heading("Seconds for a command on a saved report:", "Command", *sizes)

    def time_command(*words: str) -> None:
        cells = []
        for file in files.values():
            arguments = [file if word == "FILE" else word for word in words]
            command = Command([BUILD / "memwatch", *arguments])
            results = take_turns(command, [UNWATCHED], 1 if file.stem == "generated" else rounds)
            cells.append(f"{samples(results, lambda result: result.seconds)[0].median:.3f}")
        print_row(f"`{' '.join(words[:4])}`", *cells)

    for form in ("text", "json", "markdown", "html", "folded", "pprof"):
        time_command("report", "FILE", "--format", form, "-o", "result")
    time_command("diff", "FILE", "FILE")
    time_command("merge", "FILE")


def main() -> None:
    every_part = (pairs, programs, held_out, memory, calls, reports, pytorch)
    parts = {part.__name__: part for part in every_part}
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    arguments = parser.parse_args()

    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peer = subprocess.check_output(["heaptrack", "--version"], text=True).strip()
    print(f"{len(processor)} x {processor[0]}, load {os.getloadavg()[0]:.1f}; {peer} with --raw.")
    print(f"Medians of at least {arguments.rounds} runs, with the lowest and the highest.")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            parts[name](arguments.rounds, Path(folder))


if __name__ == "__main__":
    main()
