"""Looks things up in printed reports, and in the test programs' sources."""

import re

from support import PROGRAMS

HEADLINE = re.compile(r"^memwatch: .*\[\d+\]: .* failed: .*$", re.MULTILINE)


def line_of(source, text):
    """The number of the one line in tests/programs/SOURCE that has the text."""
    lines = (PROGRAMS / source).read_text().splitlines()
    pattern = re.escape(text) + r"(?!\w)"
    (number,) = (n for n, line in enumerate(lines, 1) if re.search(pattern, line))
    return number


def place_of(source, function, text=None):
    """As a report names the line with the text, by default its comment `line: FUNCTION`."""
    return f"{function} ({source}:{line_of(source, text or f'line: {function}')})"


def flowing(text):
    """Without the line breaks that wrapping added."""
    return " ".join(text.split())


def headlines(text):
    return HEADLINE.findall(text)


def diagnosis(text):
    """The last one, on a single line."""
    return flowing(re.match(r".*\n( .*\n)*", text[text.rindex(headlines(text)[-1]) :])[0])


def summaries(text):
    return text.count("memwatch: summary of ")


def summary(text):
    """The one summary."""
    assert summaries(text) == 1, text
    return text[text.index("memwatch: summary of ") :]


def site_rows(text):
    """The rows of the summary's first table of call sites."""
    table = re.search(r"^ +at peak .* call site\n((?: +[\d~-].*\n)*)", summary(text), re.MULTILINE)
    return table[1].splitlines() if table else []


def peak_mib_by_site(text):
    """Of the rows in the first table of call sites that are in MiB."""
    table = text.split("allocations  call site\n")[1].split("\n\n")[0]
    found = re.findall(r"^ *([\d.]+) MiB +\S+% +\S+ \w+ +[\d,]+  (.*?)(?:  .*)?$", table, re.M)
    return {name: float(size) for size, name in found}


def heap_rows(text):
    """{"heap": [current, peak, allocated, freed, allocations], "large": ..., "small": ...}"""
    rows = re.findall(r"^ +(heap|large|small) +(\d.*)$", summary(text), re.MULTILINE)
    return {name: re.findall(r"[\d.,]+(?: \w*B)?", cells) for name, cells in rows[:3]}


def gate_text(log):
    assert log.count("memwatch: gate ") == 1, log
    return log[log.index("memwatch: gate ") :]


def first_culprit(log):
    """The first row under the gate's first heading of call sites."""
    return gate_text(log).split("  call site\n")[1].splitlines()[0]
