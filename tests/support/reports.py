"""Looks things up in reports and in the test programs' sources."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "programs"

KIB = 1024
MIB = 1024 * KIB
IMPOSSIBLE = 4 * 10**15
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]
SITE_FIGURES = (
    "live_bytes",
    "bytes_at_peak",
    "allocated_bytes",
    "freed_bytes",
    "allocations",
    "frees",
)
HEADLINE = re.compile(r"^memwatch: .*\[\d+\]: .* failed: .*$", re.MULTILINE)


def line_of(source, marker):
    """The number of the line that ends in `// line: marker`."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"// line: {marker}"))
    return number


def functions(entry):
    return [frame.get("function") for frame in entry["frames"]]


def heap_sites(process):
    return [site for site in process["sites"] if site["space"] == "heap"]


def figures_of(process, function):
    """The sum over the stacks on which `function` itself called the allocator."""
    sites = [site for site in heap_sites(process) if functions(site)[:1] == [function]]
    total = Counter({name: sum(site[name] for site in sites) for name in SITE_FIGURES})
    total["largest_bytes"] = max((site["largest_bytes"] for site in sites), default=0)
    return dict(total)


def headlines(text):
    return HEADLINE.findall(text)


def summaries(text):
    return text.count("memwatch: summary of ")


def summary(text):
    return text[text.rindex("memwatch: summary of ") :]


def diagnosis(text):
    """The last one, on a single line so that wrapping does not matter."""
    start = text.rindex(headlines(text)[-1])
    return " ".join(re.match(r".*\n( .*\n)*", text[start:])[0].split())


def site_rows(text):
    """The rows of the summary's first table of call sites."""
    table = re.search(r"^ +at peak .* call site\n((?: +[\d~-].*\n)*)", summary(text), re.MULTILINE)
    return table[1].splitlines() if table else []


def heap_rows(text):
    """{"heap": [current, peak, allocated, freed, allocations], "large": ..., "small": ...}"""
    rows = re.findall(r"^ +(heap|large|small) +(\d.*)$", summary(text), re.MULTILINE)
    return {name: re.findall(r"[\d.,]+(?: \w*B)?", cells) for name, cells in rows[:3]}
