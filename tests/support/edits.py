"""Edited copies of the report of tests/programs/shop.cpp."""

import copy

from support import MIB
from support.reports import site_of
from support.text import place_of

# Each would break out of one format or another, if it were not kept as text.
ODD_NAMES = [
    "</script><script>document.title='broken'</script>",
    "<!--<script>",
    "<img src=x onerror=\"document.title='broken'\">",
    "</pre></title></details>&amp;",
    "@DATA@ @TEXT@ {{script}}",
    "operator|(a || b) \\| c \\",
    "`tick` ``` ````",
    "**bold** _x_ [link](x) @name :tada: $x$",
    "one;two three",
    "größe 数据 😀",
]


def place(function):
    return place_of("shop.cpp", function, f" {function}() {{")


def site_in(report, function):
    return site_of(report["processes"][0]["sites"], function)


def with_names(report, names):
    """A copy whose sites are one for each name, heaviest first, each at line 1 of a.cpp."""
    report = copy.deepcopy(report)
    model = site_in(report, "load_stock")
    report["processes"][0]["sites"] = [
        {
            **model,
            "bytes_at_peak": 4 * MIB - index,
            "frames": [{"function": name, "path": "/src/a.cpp", "line": 1, "module": "shop"}],
        }
        for index, name in enumerate(names)
    ]
    return report


def with_text_everywhere(report, text):
    """A copy with the text in the command, host, notes, process, phases and diagnoses."""
    report = with_names(report, [text])
    report.update(command=["shop", text], host=text, notes=[text])
    report["limit"]["name"] = text
    process = report["processes"][0]
    process["name"] = text
    for phase in process["phases"]:
        phase["name"] = text
    for failure in process["failures"]:
        failure.update(cause=[text], next=text, frames=process["sites"][0]["frames"])
    return report
