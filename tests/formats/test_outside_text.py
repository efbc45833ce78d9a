"""Text from outside stays text, and secrets stay out."""

import gzip
import json
import os
import re
import subprocess

import pytest

from support.runs import environment, output_of

HOSTILE = {
    "escape": b"\x1b[2J\x1b]0;title\x07\rsection_start:1:a\x7f",
    "c1": b"\xc2\x9b2J \x9b2J \xc2\x85a \xe2\x80\xa8b \xe2\x80\xaec",
    "not_utf8": b"\xff\xfe \xc0\x9b \xed\xa0\x80 \xe2\x82",
    "github": b"a\n::error::b ::stop-commands::c ##[error]d",
    "wrapped": b" ::error::aaaaaaaa" * 12,
    "other_runners": b"##vso[task.complete] ##teamcity[message] ##",
}
UNSAFE = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e]|^\s*::|##(vso|teamcity)?\[", re.MULTILINE
)


def json_strings(value):
    if isinstance(value, dict | list):
        values = value.values() if isinstance(value, dict) else value
        return [text for each in values for text in json_strings(each)]
    return [value] if isinstance(value, str) else []


@pytest.fixture
def printed_by(tmp_path):
    """Everything that the command printed, which must be UTF-8 and safe."""

    def run(*command, **env):
        done = subprocess.run(
            command, env=environment(env), cwd=tmp_path, capture_output=True, check=False
        )
        text = (done.stdout + done.stderr).decode()
        assert UNSAFE.findall(text) == [], text
        return text

    return run


@pytest.fixture(params=HOSTILE)
def hostile(request):
    return os.fsdecode(HOSTILE[request.param])


@pytest.fixture
def program(programs, tmp_path, hostile):
    """One whose folder, name and allocating function are all called that."""
    (tmp_path / hostile).mkdir()
    path = tmp_path / hostile / hostile
    symbols = output_of("nm", "-j", programs.hazards)
    symbol = re.search(r"^_Z\w*8allocateEm$", symbols, re.MULTILINE)[0]
    # objcopy splits its argument at the first equals sign only.
    rename = ["--redefine-sym", f"{symbol}={hostile}"]
    output_of("objcopy", "--strip-debug", *rename, programs.hazards, path)
    return path


def test_in_names_arguments_paths_and_symbols(printed_by, memwatch, program, hostile, tmp_path):
    script = '"$0" allocate_and_fail "$1"; env -i "$0" allocate_and_fail; rm "$0"'
    text = printed_by(
        *(memwatch, "run", "--json", "report.json", "sh", "-c", script, program, hostile),
        MEMWATCH_TOP=hostile,
        MEMWATCH_LOG=f"/proc/{hostile}",
    )
    assert "malloc failed" in text and "summary of" in text and "not watched" in text
    report = json.loads((tmp_path / "report.json").read_bytes().decode())
    assert os.fsencode(hostile).decode(errors="replace") in json_strings(report)
    assert "summary of" in printed_by(memwatch, "report", "report.json")


def test_without_a_watcher(printed_by, lone_library, program):
    assert "malloc failed" in printed_by(program, "allocate_and_fail", LD_PRELOAD=lone_library)


def test_in_the_commands_own_complaints(printed_by, memwatch, hostile):
    for command in (["run", hostile], ["report", hostile], [hostile], ["top", hostile]):
        assert printed_by(memwatch, *command)


def test_ordinary_text_is_left_alone(printed_by, library):
    words = "größe 模型 a::b #1 c##1"
    assert f'"true {words}"' in printed_by("true", *words.split(), LD_PRELOAD=library)


def test_no_secret_reaches_any_output(watch, tmp_path):
    names = ("JSON", "LOG", "HTML", "MARKDOWN", "PPROF", "FOLDED")
    script = "held=$(echo memory-$((6 * 7))); DB_PASS=hunter2 /bin/true --token hunter2 -phunter2"
    env = {"HF_TOKEN": "in-the-environment"}
    files = {name: name for name in names}
    watch("sh", "-c", script, "--password", "hunter2", env=env, SUMMARY="each", **files)
    for name in names:
        data = (tmp_path / name).read_bytes()
        data = gzip.decompress(data) if name == "PPROF" else data
        assert b"--password" in data or b"--token" in data or name == "FOLDED"
        assert not re.search(b"hunter2|in-the-environment|memory-42", data)


def test_a_command_that_is_cut_short_shows_no_part_of_a_secret(watch, programs):
    ends = set()
    for length in range(4020, 4100, 4):
        padding = "x" * (length - len(str(programs.nothing)))
        command = watch(programs.nothing, padding, "http://swordfish@example.com/a").report[
            "command"
        ]
        assert "//sw" not in command[-1] + command[-2]
        ends.add(command[-1])
    assert ends == {"http://***@example.com/a", "..."}
