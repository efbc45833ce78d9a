"""Overhead on Python and PyTorch, beside memray's."""

import subprocess
from pathlib import Path

import workloads
from runner import (
    MEMWATCH,
    ROOT,
    UNWATCHED,
    Command,
    memray,
    print_heading,
    print_row,
    run,
    samples,
    take_turns,
)

TRAIN = ROOT / "tests/programs/python/train.py"
# Left to itself, glibc returns the top of the heap after each step or never, by the luck of the
# heap's layout. The page faults that follow would hide any tool's cost.
STEADY_MALLOC = {"MALLOC_TRIM_THRESHOLD_": str(1 << 30), "MALLOC_MMAP_THRESHOLD_": str(16 << 20)}


def pytorch(rounds: int, folder: Path) -> None:
    python = subprocess.check_output([ROOT / "scripts/helpers/torch-python"], text=True).strip()
    tools = [UNWATCHED, MEMWATCH, memray("memray"), memray("memray --native", "--native")]
    loop = Command([python, TRAIN, 200, 256, 512], STEADY_MALLOC)
    tiny_loop = Command([python, TRAIN, 2000, 32, 64], STEADY_MALLOC)
    importing = Command([python, "-c", "import torch"], STEADY_MALLOC)

    # First, so that it also warms the file cache.
    peaks = [run(tool, loop, weigh=True).peak_mib for tool in tools]
    loops = take_turns(loop, tools, rounds)
    times = [
        samples(loops, lambda result: result.printed[0]),
        samples(take_turns(tiny_loop, tools, rounds), lambda result: result.printed[0]),
        *(
            samples(take_turns(command, tools, rounds), lambda result: result.seconds)
            for command in (importing, workloads.python_command(folder, python))
        ),
    ]
    exits = samples(loops, lambda result: result.ended_at - result.printed[1])

    print_heading(
        "PyTorch on the CPU:",
        *("", "Training loop", "Tiny loop", "`import torch`", "`PYTHONMALLOC=malloc`"),
        *("Peak memory", "Last line to exit"),
    )
    for index, tool in enumerate(tools):
        if tool is UNWATCHED:
            cells = [*(f"{column[0].median:.2f} s" for column in times), f"{peaks[0]:.0f} MiB"]
        else:
            cells = [f"{(column[index] / column[0]).median:.2f}x" for column in times]
            cells.append(f"{peaks[index] - peaks[0]:+.0f} MiB")
        print_row(tool.name, *cells, f"{exits[index].median:.2f} s")
