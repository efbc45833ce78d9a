"""Each MEMWATCH_ variable does what it says, and a mistake in one never stops the program."""

import json
import os
import re
import socket

import pytest

from support import MIB, ROOT
from support.reports import functions, sites_in
from support.text import headlines, site_rows, summaries


def named_rows(run):
    return [row for row in site_rows(run.err) if "other site" not in row]


def complaints(run):
    return [line for line in run.err.splitlines() if re.match("memwatch: .*MEMWATCH_", line)]


@pytest.mark.parametrize(("value", "rows"), [("", 10), (0, 0), (3, 3), (" 15\r", 15)])
def test_top(watch, programs, value, rows):
    run = watch(programs.figures, "every_form", 1, TOP=value)
    assert (len(named_rows(run)), complaints(run)) == (rows, [])
    assert len(sites_in(run.root)) > 17


def test_hidden_sites_are_added_up(watch, programs):
    run = watch(programs.figures, "every_form", 1, TOP=3)
    counts = [int(row.split()[5].replace(",", "")) for row in site_rows(run.err)]
    assert sum(counts) == run.root["memory"]["heap"]["allocations"]


@pytest.mark.parametrize(("value", "rows"), [("5MB", 1), ("5000001", 0), ("1.5 MiB", 2)])
def test_min_bytes(watch, programs, value, rows):
    assert len(named_rows(watch(programs.names, MIN_BYTES=value))) == rows


def test_min_peak_silences_only_small_clean_runs(watch, programs):
    quiet = watch(programs.lifecycle, "by_return", MIN_PEAK="4MiB")
    assert quiet.err == ""
    assert quiet.report["complete"]
    assert summaries(watch(programs.lifecycle, "by_return", MIN_PEAK="2MiB").err) == 1
    assert summaries(watch(programs.lifecycle, "by_exit", MIN_PEAK="4MiB").err) == 1
    assert summaries(watch(programs.failures, "five_probes", MIN_PEAK="4MiB").err) == 1


@pytest.mark.parametrize(("size", "reported"), [(2 * MIB - 1, False), (2 * MIB, True)])
def test_large(watch, programs, size, reported):
    run = watch(programs.figures, "one_block", size, LARGE="2m")
    before_summary = run.err.partition("memwatch: summary")[0]
    assert (f"{size} bytes (2.00 MiB)" in before_summary) == reported
    assert ("by_malloc (figures.cpp:" in before_summary) == reported
    assert len(run.root["large_allocations"]) == reported
    assert run.root["failures"] == []


def test_large_does_not_flood(watch, programs):
    run = watch(programs.figures, "short_threads", 500, LARGE=1000)
    assert len(run.err.splitlines()) < 50
    counts = {functions(event)[0]: event["count"] for event in run.root["large_allocations"]}
    assert counts["by_malloc"] == 500


@pytest.mark.parametrize(("value", "printed"), [("", 3), (0, 0), (1, 1), (100, 5)])
def test_max_reports(watch, programs, value, printed):
    run = watch(programs.failures, "five_probes", MAX_REPORTS=value)
    assert len(headlines(run.err)) == printed
    assert len(run.root["failures"]) == 5


@pytest.mark.parametrize(("value", "depth"), [("", 64), (1, 1), (5, 5), (80, 80)])
def test_depth(watch, programs, value, depth):
    sites = sites_in(watch(programs.stacks, "recursion", DEPTH=value).root)
    assert max(sum(not f.get("inlined") for f in site["frames"]) for site in sites) == depth


def test_summary_off(watch, programs):
    run = watch(programs.names, SUMMARY="off")
    assert run.err == ""
    assert run.report["complete"]
    run = watch(programs.failures, "empty_tensor", SUMMARY="off")
    assert (len(headlines(run.err)), summaries(run.err)) == (1, 0)


@pytest.mark.parametrize("which", ["library", "lone_library"])
def test_log_is_appended_to(request, watch, programs, tmp_path, which):
    (tmp_path / "out.log").write_text("earlier\n")
    env = {"LD_PRELOAD": request.getfixturevalue(which)}
    for _ in range(2):
        assert watch(programs.failures, "empty_tensor", env=env, LOG="out.log").err == ""
    text = (tmp_path / "out.log").read_text()
    assert text.startswith("earlier\nmemwatch: ")
    assert summaries(text) == 2


def test_placeholders(watch, programs, tmp_path):
    watch(programs.names, env={"RANK": 3}, LOG="%h-%r-%p.log", JSON="new/%p.json")
    (path,) = (tmp_path / "new").iterdir()
    report = json.loads(path.read_text())
    pid = report["processes"][0]["pid"]
    assert (path.name, report["rank"]) == (f"{pid}.json", 3)
    assert summaries((tmp_path / f"{socket.gethostname()}-3-{pid}.log").read_text()) == 1


def test_paths_are_relative_to_where_the_run_started(watch, programs, tmp_path):
    watch("sh", "-c", f"mkdir sub; cd sub; exec {programs.names}", LOG="log", JSON="json")
    assert "shop::innermost" in (tmp_path / "log").read_text()
    assert json.loads((tmp_path / "json").read_text())["complete"]
    assert list((tmp_path / "sub").iterdir()) == []


def test_json_to_stdout_is_written_once(watch, programs):
    assert json.loads(watch(programs.names, JSON="/dev/stdout").out)["complete"]


def test_a_stale_json_report_is_replaced_at_the_start(watch, tmp_path):
    (tmp_path / "out.json").write_text('{"complete": true, "stale": true}')
    script = "while grep -q 'sta[l]e' out.json; do sleep 0.01; done; cat out.json"
    assert (
        json.loads(watch("sh", "-c", script, JSON="out.json", timeout=20).out)["complete"] is False
    )


def test_json_survives_any_argument(watch, programs, tmp_path):
    # A program's name is never masked.
    program = tmp_path / 'a"b\\\n\x1b[31m'
    program.symlink_to(programs.nothing)
    run = watch(program, "\udcff", "x" * 100_000)
    assert run.report["command"][0] == str(program)


@pytest.mark.parametrize("which", ["library", "lone_library"])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TOP", "ten"),
        ("TOP", "-1"),
        ("MIN_BYTES", "1,5MiB"),
        ("MIN_PEAK", "16EiB"),
        ("LARGE", "big"),
        ("MAX_REPORTS", "2.5"),
        ("DEPTH", "0"),
        ("DEPTH", "100000"),
        ("SUMMARY", "maybe"),
        ("TOPP", "3"),
    ],
)
def test_a_bad_value_gets_one_line_for_the_run(request, watch, programs, which, name, value):
    env = {"LD_PRELOAD": request.getfixturevalue(which)}
    run = watch(programs.lifecycle, "spawned", env=env, **{name: value})
    (line,) = complaints(run)
    assert f"MEMWATCH_{name}" in line
    assert (run.status, summaries(run.err)) == (0, 1)


@pytest.mark.parametrize("name", ["LOG", "JSON"])
@pytest.mark.parametrize("path", ["/proc/none/out", "file/out", "/proc", "/dev/full"])
def test_an_unwritable_path_gets_one_line_and_stderr(watch, programs, tmp_path, name, path):
    (tmp_path / "file").touch()
    run = watch(programs.failures, "empty_tensor", **{name: path})
    (line,) = complaints(run)
    assert f"MEMWATCH_{name}" in line
    assert path in line
    assert (run.status, len(headlines(run.err)), summaries(run.err)) == (1, 1, 1)


def test_an_unwritable_json_path_overrides_silence(watch, programs):
    assert summaries(watch(programs.names, JSON="/proc/none/out", SUMMARY="off").err) == 1


def test_the_docs_list_what_help_lists(unwatched, memwatch):
    text = unwatched(memwatch, "--help").out
    in_help = dict(re.findall(r"^ *(MEMWATCH_\w+) .*\(default: (.*)\)$", text, re.MULTILINE))
    docs = (ROOT / "docs/options.md").read_text().replace("`", "")
    assert dict(re.findall(r"^\| (MEMWATCH_\w+) \| (.*?) \|", docs, re.MULTILINE)) == in_help
    assert "MEMWATCH_TOP" in in_help


@pytest.mark.parametrize("option", ["LOG", "MARKDOWN"])
def test_a_named_pipe_that_nobody_reads(watch, programs, tmp_path, option):
    os.mkfifo(tmp_path / "pipe")
    run = watch(programs.names, **{option: "pipe"})
    assert f"cannot write MEMWATCH_{option} file {tmp_path}/pipe: Broken pipe" in run.err
    assert (summaries(run.err), "alone" in run.err) == (1, False)
