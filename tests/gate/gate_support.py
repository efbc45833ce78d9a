"""Looks things up in the gate's text and in the test programs' sources."""

from pathlib import Path

HERE = Path(__file__).resolve().parent
MIB = 1024 * 1024


def line_with(text, source):
    (number,) = (n for n, line in enumerate(source.splitlines(), 1) if text in line)
    return number


def site_in_gated(function):
    number = line_with(f"line: {function}", (HERE / "gated.c").read_text())
    return f"{function} (gated.c:{number})"


def gate_text(log):
    assert log.count("memwatch: gate ") == 1, log
    return log[log.index("memwatch: gate ") :]


def first_culprit(log):
    """The first row under the first heading of call sites."""
    return gate_text(log).split("  call site\n")[1].splitlines()[0]


def unwrapped(text):
    return " ".join(text.split())
