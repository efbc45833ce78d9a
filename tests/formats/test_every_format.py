import base64
import gzip
import hashlib
import html
import json
import re

import jsonschema
import pytest

from support.checks import SCHEMA
from support.edits import ODD_NAMES, place, with_text_everywhere
from support.large_report import large_report

FORMATS = ["html", "markdown", "pprof", "folded"]


def content(name, data):
    return gzip.decompress(data) if name == "pprof" else data


@pytest.mark.parametrize("name", FORMATS)
def test_a_saved_report_gives_what_the_run_wrote(watch, programs, render, tmp_path, name):
    run = watch(programs.shop, "greedily", **{name.upper(): tmp_path / "out"})
    written = content(name, (tmp_path / "out").read_bytes())
    assert b"load_stock" in written
    assert content(name, render(run.report, name)) == written


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_name_that_is_not_utf8_gets_a_replacement_character(watch, programs, tmp_path, name):
    watch(programs.shop, "odd_file", **{name.upper(): tmp_path / "out"})
    written = content(name, (tmp_path / "out").read_bytes())
    assert re.search(rb"caf(\xef\xbf\xbd|\?)", written) and b"caf\xe9" not in written
    if name != "pprof":
        written.decode("utf-8", errors="strict")


def test_the_page_allows_only_its_own_scripts_and_style(report_of, render):
    page = render(report_of(), "html").decode()
    policy = re.search(r'Content-Security-Policy" content="([^"]*)"', page)[1]
    inlined = re.findall(r"(?s)<(?:script|style)>(.*?)</(?:script|style)>", page)
    digests = [base64.b64encode(hashlib.sha256(part.encode()).digest()) for part in inlined]
    assert re.findall("sha256-([^']*)", policy) == [digest.decode() for digest in digests]
    assert policy.startswith("default-src 'none';") and "unsafe" not in policy
    assert re.findall(r'<\w+ [^>]*(?:src|href)="([^"]*)"', page) == ["data:,"]


@pytest.mark.parametrize("text", ODD_NAMES[:5])
def test_the_page_holds_names_as_text(report_of, render, text):
    report = with_text_everywhere(report_of("greedily"), text)
    page = render(report, "html").decode()
    data = re.search(r'<script id="data" type="application/json">([^<]*)</script>', page)[1]
    assert json.loads(data)["host"] == text
    assert html.unescape(re.search("<title>([^<]*)</title>", page)[1]) == f"memwatch: shop {text}"
    assert (
        html.unescape(re.search("<pre>([^<]*)</pre>", page)[1]) == render(report, "text").decode()
    )


def test_the_page_names_the_line_without_scripts(report_of, render):
    assert place("load_stock") in render(report_of(), "html").decode().partition("<script")[0]


def test_the_generated_report_is_valid_and_is_read_whole(render):
    report = large_report(50)
    jsonschema.validate(report, SCHEMA)
    assert json.loads(render(report, "json")) == report
