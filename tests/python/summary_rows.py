"""Reads the text summary."""

import re


def rows(run):
    """The call sites of the summary's first table, with their bytes at the peak in MiB."""
    table = run.err.split("allocations  call site\n")[1].split("\n\n")[0]
    found = re.findall(r"^ *([\d.]+) MiB +\S+% +\S+ \w+ +[\d,]+  (.*?)(?:  .*)?$", table, re.M)
    return {name: float(size) for size, name in found}
