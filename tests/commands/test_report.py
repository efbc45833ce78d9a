"""memwatch report and top."""

import json
import os
import subprocess

import pytest

from support.text import summary


@pytest.fixture
def holding(start, memwatch, programs):
    """`memwatch run` around a program that holds 20 MiB until its input ends."""
    return start(memwatch, "run", programs.hog, "hold", 20, env={"LD_PRELOAD": ""}, says="ready")


def test_a_saved_report_reads_as_it_printed(watch, unwatched, memwatch, programs, tmp_path):
    script = f"(ulimit -v 100000; exec {programs.hog} exhaust); {programs.family} in_turn 20; :"
    run = watch("sh", "-c", script, JSON=tmp_path / "saved.json", WARN_AT="off")
    assert "address_space_limit" in run.err and "killed by SIGKILL" in run.err
    assert unwatched(memwatch, "report", "saved.json").out == run.err

    saved = json.loads((tmp_path / "saved.json").read_text())
    assert json.loads(unwatched(memwatch, "report", "--format", "json", "saved.json").out) == saved
    edited = "\ufeff" + json.dumps(saved, indent=4, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "edited.json").write_text(edited)
    assert unwatched(memwatch, "report", "edited.json").out == run.err


def test_report_names_the_file_and_the_cause(watch, unwatched, memwatch, tmp_path):
    whole = json.dumps(watch("true").report)
    for text, cause in [
        ("", "it is empty"),
        (whole[:200], "it is cut short"),
        ("memwatch: summary", "it is not JSON"),
        ("[1]", "it is not a memwatch report"),
        ("[" * 100_000, "nests too deeply"),
        (whole.replace('"schema": 1', '"schema": 2'), "it has schema 2"),
        (whole.replace('"host"', '"guest"'), '"host" is missing'),
        (whole.replace('"oom_kills": 0', '"oom_kills": -1'), '"oom_kills" cannot be -1'),
    ]:
        (tmp_path / "bad.json").write_text(text)
        run = unwatched(memwatch, "report", "bad.json")
        assert run.status == 1 and "bad.json" in run.err and cause in run.err
    assert "No such file" in unwatched(memwatch, "report", "missing.json").err


def test_report_and_top_show_a_running_process(unwatched, memwatch, holding):
    with holding as process:
        text = unwatched(memwatch, "report", process.pid).out
        assert "running after" in summary(text).splitlines()[0] and "load_dataset (hog.cpp:" in text
        heavy = unwatched(memwatch, "report", "--min-bytes", "1GiB", process.pid).out
        assert "other site" in heavy and "load_dataset" not in heavy
        report = json.loads(unwatched(memwatch, "report", "--format", "json", process.pid).out)
        pid = report["processes"][0]["pid"]
        top = unwatched(memwatch, "top", pid, "--count", 2, "--interval", 0.05)
        assert top.status == 0 and top.out.count("load_dataset (hog.cpp:") == 2
        assert "memwatch" not in process.communicate()[1].partition("memwatch: summary")[0]
    assert "there is no process" in unwatched(memwatch, "top", pid).err
    assert "is not being watched" in unwatched(memwatch, "report", os.getpid()).err


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to act as another user")
def test_another_user_gets_no_report(memwatch, holding):
    with holding as process, open(memwatch, "rb") as program:
        asked = subprocess.run(
            [f"/proc/self/fd/{program.fileno()}", "report", str(process.pid)],
            pass_fds=[program.fileno()],
            user=65534,
            cwd="/",
            capture_output=True,
            text=True,
            check=False,
        )
    assert (asked.returncode, asked.stdout) == (1, "") and "only its owner may" in asked.stderr
