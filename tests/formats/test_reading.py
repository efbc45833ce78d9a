import json
import random
import resource
import subprocess

import pytest

from support import MIB
from support.edits import site_in


@pytest.fixture
def read(unwatched, memwatch, tmp_path):
    def run(text, *arguments, **keywords):
        (tmp_path / "saved.json").write_bytes(text if isinstance(text, bytes) else text.encode())
        return unwatched(memwatch, "report", *arguments, "saved.json", **keywords)

    return run


@pytest.fixture
def cause(read):
    def refusal(text, **keywords):
        run = read(text, **keywords)
        assert (run.status, run.out, run.err.count("\n")) == (1, "", 1), run.err
        return run.err.partition("cannot read the report saved.json: ")[2].strip()

    return refusal


def through_doubles(report):
    """As JavaScript or jq 1.6 would hold it."""
    return json.dumps(json.loads(json.dumps(report), parse_int=float))


@pytest.mark.parametrize(
    "save",
    [
        lambda report: json.dumps(report, indent="\t"),
        lambda report: json.dumps(report, indent=2).replace("\n", "\r\n") + "\r\n\r\n",
        lambda report: "\ufeff" + json.dumps(report),
        lambda report: "\n  " + json.dumps(report, sort_keys=True),
        lambda report: json.dumps(report, ensure_ascii=False).replace("/", "\\/"),
        lambda report: json.dumps({"added": {"later": [-1, 0.5, None]}, **report}),
        through_doubles,
    ],
    ids=["tabs", "crlf", "bom", "sorted", "escapes", "new_keys", "doubles"],
)
def test_a_report_saved_again_reads_the_same(report_of, read, save):
    report = {**report_of("greedily"), "host": "größe 😀"}
    assert json.loads(read(save(report), "--format", "json").out) == report


@pytest.mark.parametrize("time", ["2027-01-02 15:00:00", "2027-01-02T17:00:00.000+02:00"])
def test_a_time_in_another_form_is_the_same_time(report_of, read, time):
    again = read(json.dumps({**report_of(), "started_at": time}), "--format", "json")
    assert json.loads(again.out)["started_at"] == "2027-01-02T15:00:00Z"


def test_the_largest_size_survives_a_double(report_of, read):
    report = report_of("greedily")
    report["processes"][0]["failures"][0]["requested_bytes"] = 2**64 - 1
    assert f"failed: {2**64 - 1} bytes" in read(through_doubles(report)).out


def test_estimates_stay_estimates(report_of, read):
    report = {**report_of(), "sample_bytes": MIB}
    site_in(report, "load_stock")["estimated"] = True
    assert json.loads(read(json.dumps(report), "--format", "json").out) == report


def test_a_report_cut_anywhere_is_cut_short(report_of, cause):
    whole = json.dumps({**report_of("greedily"), "host": "größe"}, ensure_ascii=False).encode()
    in_a_character = whole.index("ö".encode()) + 1
    ends = [1, in_a_character, len(whole) - 1, *random.Random(1).sample(range(1, len(whole)), 40)]
    assert {cause(whole[:end]) for end in ends} == {"it is cut short"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" \r\n", "it is empty"),
        ("<!doctype html>", "it is not JSON in UTF-8 (at line 1, byte 1)"),
        ('{\n"a":\nx}', "it is not JSON in UTF-8 (at line 3, byte 8)"),
        ("{}".encode("utf-16"), "it is not JSON in UTF-8 (at line 1, byte 1)"),
        ("7", "it is not a memwatch report"),
        ('{"schema": "draft-07", "processes": []}', "it is not a memwatch report"),
        ('{"schema": 7, "tables": []}', "it is not a memwatch report"),
        ('{"a":' * 65, "it nests too deeply to be a report"),
        (json.dumps({str(key): key for key in range(300_000)}), "it is not a memwatch report"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_foreign_file_is_named_for_what_it_is(cause, text, expected):
    assert cause(text) == expected


def test_two_reports_in_one_file(report_of, cause):
    assert cause(2 * (json.dumps(report_of()) + "\n")).startswith(
        "other text follows its end (at line 2"
    )


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_newer_schema_is_not_called_damaged(report_of, cause, sort_keys):
    report = {**report_of(), "schema": 2}
    report["processes"][0]["sites"] = [{"shape": "new"}]
    assert cause(json.dumps(report, sort_keys=sort_keys)).startswith("it has schema 2, and this")


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("bytes_at_peak", -1, '"bytes_at_peak" cannot be -1'),
        ("live_bytes", 1.5, '"live_bytes" cannot be 1.5'),
        ("allocations", 1e30, '"allocations" cannot be 1e+30'),
        ("frames", [{"line": "7"}], '.frames[0], "line" cannot be "7"'),
        ("frames", None, '"frames" cannot be null'),
    ],
)
def test_a_wrong_figure_is_refused_and_not_shown(report_of, cause, key, value, expected):
    report = report_of()
    site_in(report, "load_stock")[key] = value
    found = cause(json.dumps(report))
    assert found.startswith("it is damaged: ") and found.endswith(expected)


def test_other_damage(report_of, cause):
    assert "is not a time" in cause(
        json.dumps({**report_of(), "started_at": "9999-01-01T00:00:00Z"})
    )
    report = report_of()
    report["processes"][0]["sites"].insert(1, 0)
    assert cause(json.dumps(report)) == "it is damaged: .processes[0].sites[1] cannot be 0"


def test_a_large_file_is_judged_before_it_is_parsed(cause):
    # Parsing would find the fault in the second byte.
    padding = "{?" + " " * 9 * MIB
    assert cause(padding + "}") == "it is not a memwatch report"
    assert cause(padding + '"processes": [{"p').startswith("it is cut short")


def test_an_oversized_file_is_not_read(unwatched, memwatch, tmp_path):
    with open(tmp_path / "huge.json", "wb") as file:
        file.truncate(1024 * MIB + 1)
    run = unwatched(memwatch, "report", "huge.json", limits={resource.RLIMIT_AS: 256 * MIB})
    assert run.status == 1 and "huge.json: it is over 1.00 GiB" in run.err


def test_a_folder_and_standard_input_are_named(unwatched, memwatch):
    assert "report /: it is a folder" in unwatched(memwatch, "report", "/").err
    run = subprocess.run([memwatch, "report", "-"], input=b"{", capture_output=True, check=False)
    assert run.returncode == 1 and b"on standard input: it is cut short" in run.stderr
