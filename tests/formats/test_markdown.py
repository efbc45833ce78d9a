"""Markdown is checked as cmark-gfm, GitHub's own parser, reads it."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from support import MIB
from support.edits import ODD_NAMES, place, site_in, with_names, with_text_everywhere
from support.large_report import large_report

pytestmark = pytest.mark.skipif(not shutil.which("cmark-gfm"), reason="needs cmark-gfm")


def parsed(markdown):
    extensions = ["-e", "table", "-e", "autolink", "-e", "strikethrough"]
    html = subprocess.check_output(["cmark-gfm", "--unsafe", *extensions], input=markdown)
    return ElementTree.fromstring(b"<body>" + html + b"</body>")


def text_of(element):
    return "".join(element.itertext())


def rows_under(page, heading):
    tables = [[[*map(text_of, row)] for row in table.iter("tr")] for table in page.iter("table")]
    (table,) = [table for table in tables if heading in table[0]]
    return table[1:]


def test_tables_give_the_totals_and_the_sites(report_of, render):
    page = parsed(render(report_of(), "markdown"))
    assert text_of(page.find("h3")) == "memwatch: shop"
    assert ["mapped", "4.00 MiB", "4.00 MiB", "4.00 MiB", "1"] in rows_under(page, "Space")
    assert rows_under(page, "Call site (heap)")[:2] == [
        ["48.0 MiB", "75%", "0 B", "16", place("load_stock")],
        ["16.0 MiB", "25%", "16.0 MiB", "16", place("keep_receipt")],
    ]
    assert [element.tag for element in page][:3] == ["h3", "p", "table"]


def test_the_diagnosis_comes_first_and_is_the_log_s(report_of, render):
    report = report_of("greedily")
    page = parsed(render(report, "markdown"))
    assert [element.tag for element in page][:4] == ["h3", "p", "pre", "table"]
    assert text_of(page[0]).startswith("❌") and "[too_large]" in text_of(page[2])
    assert render(report, "text").decode().startswith(text_of(page[2]))


def test_the_gate_s_result_is_shown(report_of, render):
    failed = parsed(render(report_of(BUDGET="heap=10MiB"), "markdown"))
    assert text_of(failed[0]).startswith("❌") and "gate failed" in text_of(failed[2])
    assert place("load_stock") in text_of(failed[2])
    passed = parsed(render(report_of(BUDGET="heap=1GiB"), "markdown"))
    assert text_of(passed[0]).startswith("✅") and "gate passed" in text_of(passed[2])


def test_phases_are_shown(report_of, render):
    blocks = map(text_of, parsed(render(report_of(), "markdown")).iter("pre"))
    assert any("stocking" in block and "+64.0 MiB" in block for block in blocks)


def test_options_choose_the_rows(report_of, render):
    for options in [{"TOP": 1}, {"MIN_BYTES": "20MiB"}]:
        first, rest = rows_under(
            parsed(render(report_of(), "markdown", **options)), "Call site (heap)"
        )
        assert first[-1] == place("load_stock") and "other site" in rest[-1]


def test_estimates_are_marked(report_of, render):
    report = {**report_of(), "sample_bytes": MIB}
    site_in(report, "keep_receipt")["estimated"] = True
    page = parsed(render(report, "markdown"))
    exact, estimated = rows_under(page, "Call site (heap)")[:2]
    assert (exact[0], estimated[0], estimated[3]) == ("48.0 MiB", "~16.0 MiB", "~16")
    assert "once per 1.00 MiB" in text_of(page) and page.find(".//del") is None


def test_names_stay_text(report_of, render):
    page = parsed(render(with_names(report_of(), [*ODD_NAMES, "a\nb"]), "markdown", TOP=99))
    names = [row[-1] for row in rows_under(page, "Call site (heap)")]
    assert names == [f"{name} (a.cpp:1)" for name in [*ODD_NAMES, "a?b"]]


@pytest.mark.parametrize("text", [*ODD_NAMES, "a\n```\n# b\n| Space |", "`", " "])
def test_no_text_changes_the_structure(report_of, render, text):
    def tags(words):
        page = parsed(render(with_text_everywhere(report_of("greedily"), words), "markdown"))
        return [element.tag for element in page.iter()]

    assert tags(text) == tags("plain")


def test_reports_can_follow_each_other_and_other_text(report_of, render):
    markdown = render(report_of(), "markdown")
    page = parsed(b"no newline" + markdown + markdown)
    assert [text_of(heading) for heading in page.findall("h3")] == ["memwatch: shop"] * 2


def test_the_largest_report_fits_a_comment(report_of, render):
    report = with_text_everywhere(report_of("greedily"), "é|`" * 3000)
    process = report["processes"][0]
    process["sites"] = large_report(3000, depth=40)["processes"][0]["sites"]
    process["failures"] *= 50
    report["notes"] *= 50
    markdown = render(report, "markdown", TOP=10_000, MAX_REPORTS=1000)
    assert len(markdown) < 65536
    assert "other sites" in rows_under(parsed(markdown), "Call site (heap)")[-1][-1]


@pytest.mark.parametrize(
    ("used_kib", "how", "tags"),
    [
        (600, "", ["h3", "p"]),
        (800, "", []),
        (800, "greedily", ["h3", "p", "pre"]),
        (1023, "greedily", []),
    ],
)
def test_a_full_step_summary_keeps_its_room_for_findings(
    watch, programs, tmp_path, used_kib, how, tags
):
    summary = tmp_path / "summary.md"
    summary.write_bytes(b"\n" * used_kib * 1024)
    watch(programs.shop, how, MARKDOWN=summary, env={"GITHUB_STEP_SUMMARY": summary})
    assert [element.tag for element in parsed(summary.read_bytes())] == tags
