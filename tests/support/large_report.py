#!/usr/bin/python3
"""Writes a made-up report with many call sites, to test and time the reader and the formats.
The same arguments give the same report."""

import argparse
import json
import random
import sys
from typing import Any

Json = dict[str, Any]
SITES_PER_PROCESS = 10_000
FUNCTIONS = 20_000


def frame(number: int) -> Json:
    name = f"unit_{number // 20}.cpp"
    return {
        "function": f"engine::part_{number % 97}::step_{number}",
        "file": name,
        "line": 1 + number % 900,
        "path": f"/home/ci/project/src/engine/{name}",
        "module": "libengine.so",
        "offset": 4096 + 48 * number,
    }


def site(chance: random.Random, frames: list[Json], depth: int) -> Json:
    # Stacks share their outer frames and fan out towards the inner ones, as a program's do.
    number, stack = 0, []
    for level in range(depth):
        stack.append(frames[number])
        number = (number * 31 + 1 + chance.randrange(1 + level // 5)) % len(frames)
    size = int(64 * chance.paretovariate(0.8))
    allocations = chance.randint(2, 100)
    frees = chance.randint(1, allocations)
    return {
        "space": "heap",
        "live_bytes": size * (allocations - frees),
        "bytes_at_peak": size * (allocations - frees + 1),
        "allocated_bytes": size * allocations,
        "freed_bytes": size * frees,
        "allocations": allocations,
        "frees": frees,
        "largest_bytes": size,
        "frames": stack[::-1],
    }


def memory(sites: list[Json]) -> Json:
    keys = ["live_bytes", "allocated_bytes", "freed_bytes", "allocations", "frees"]
    usage = {key: sum(each[key] for each in sites) for key in keys}
    usage["peak_bytes"] = sum(each["bytes_at_peak"] for each in sites)
    return {"heap": {**usage, "large": dict.fromkeys(usage, 0), "small": usage}}


def process(pid: int, sites: list[Json]) -> Json:
    return {
        "pid": pid,
        "parent_pid": pid - 1,
        "name": "engine",
        "end": {"kind": "exit", "code": 0},
        "memory": memory(sites),
        "cuda": {"watched": True, "built_in": True, "devices": []},
        "failures": [],
        "large_allocations": [],
        "sites": sorted(sites, key=lambda each: -each["bytes_at_peak"]),
    }


def large_report(site_count: int, depth: int = 20, seed: int = 1) -> Json:
    chance = random.Random(seed)
    frames = [frame(number) for number in range(FUNCTIONS)]
    sites = [site(chance, frames, depth) for _ in range(site_count)]
    starts = range(0, site_count, SITES_PER_PROCESS)
    processes = [
        process(1000 + index, sites[start : start + SITES_PER_PROCESS])
        for index, start in enumerate(starts)
    ]
    totals = memory(sites)
    peak = totals["heap"]["peak_bytes"]
    return {
        "schema": 1,
        "complete": True,
        "started_at": "2027-01-02T15:00:00Z",
        "duration_seconds": 256.0,
        "host": "ci",
        "rank": None,
        "command": ["engine"],
        "end": {"kind": "exit", "code": 0},
        "process_count": len(processes),
        "peak_bytes": {"heap": peak},
        "peak_rss_bytes": peak,
        "memory": totals,
        "notes": [],
        "other_processes": [],
        "peak_rss_is_lower_bound": False,
        "saw_heap": True,
        "unwatched_programs": {},
        "oom_kills": 0,
        "other_kills": 0,
        "alarms": [],
        "timeline": [
            {
                "seconds": float(step),
                "heap_bytes": peak * step // 256,
                "mapped_bytes": 0,
                "device_bytes": 0,
                "resident_bytes": peak * step // 256,
            }
            for step in range(1, 257)
        ],
        "processes": processes,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=100_000)
    parser.add_argument("--depth", type=int, default=20, help="frames in each stack")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    report = large_report(arguments.sites, arguments.depth, arguments.seed)
    sys.stdout.write(json.dumps(report, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
