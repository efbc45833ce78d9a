"""memwatch run, report and top."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from tree_support import MIB, site_of, summary


@contextmanager
def holding(memwatch, programs, clean_env, *flags):
    """`memwatch run` around a program that holds 20 MiB until its input ends."""
    with subprocess.Popen(
        [memwatch, "run", *flags, programs / "hog", "hold", "20"],
        env=clean_env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def test_run_passes_arguments_output_and_status(unwatched, memwatch):
    words = ["--top", "[a,b]", "", "--", "-x y"]
    script = 'printf "%s|" "$@"; exit 42'
    for separator in [["--"], []]:
        run = unwatched(memwatch, "run", "--top=1", *separator, "sh", "-c", script, "sh", *words)
        assert (run.status, run.out) == (42, "|".join(words) + "|")
        assert "exit 42" in summary(run.err)[0]


def test_run_sets_options_from_flags(unwatched, memwatch, programs, tmp_path, valid):
    flags = ["--json", "out.json", "--min-peak", "1 GiB"]
    run = unwatched(memwatch, "run", *flags, programs / "family", "allocate", 3)
    assert (run.status, run.err) == (0, "")
    report = valid(json.loads((tmp_path / "out.json").read_text()))
    (root,) = report["processes"]
    assert site_of(root["sites"], "in_child")["live_bytes"] == 3 * MIB
    assert report["command"][1:] == ["allocate", "3"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_run_passes_signals_both_ways(memwatch, programs, clean_env, tmp_path, number):
    with holding(memwatch, programs, clean_env, "--json", tmp_path / "out.json") as process:
        process.send_signal(number)
        assert process.wait() == -number
    end = json.loads((tmp_path / "out.json").read_text())["end"]
    assert end == {"kind": "signal", "signal": number}


def test_run_delivers_a_signal_to_the_group_once(unwatched, memwatch, programs):
    run = unwatched("setsid", "-w", memwatch, "run", programs / "family", "count_interrupts")
    assert (run.status, run.out) == (0, "1\n")


def test_run_holds_none_of_the_commands_descriptors(unwatched, memwatch):
    command = f"{memwatch} run sh -c 'exec 3>&-; until [ -e seen ]; do sleep 0.01; done'"
    script = f"mkfifo pipe; {command} 3>pipe & cat pipe; touch seen; wait"
    assert unwatched("sh", "-c", script, timeout=20).status == 0


def test_run_prints_a_kill_before_it_returns(unwatched, memwatch, programs):
    run = unwatched("sh", "-c", f"{memwatch} run {programs}/hog die 5; echo status $? >&2")
    assert run.err.endswith("status 137\n")
    assert "killed by SIGKILL" in summary(run.err)[0]


def test_run_as_pid_1(unwatched, memwatch, programs):
    namespace = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if unwatched(*namespace, "true").status != 0:
        pytest.skip("this machine allows no PID namespace")
    orphan_is_collected = "(sleep 0.01 &); sleep 0.5; ! grep -qs ') Z' /proc/*/stat"
    script = f"{orphan_is_collected} && exec {programs}/hog die 5"
    run = unwatched(*namespace, memwatch, "run", "sh", "-c", script)
    assert run.status == 137
    assert "hog[2]: killed by SIGKILL" in run.err and "load_dataset (hog.cpp:" in run.err
    assert summary(run.err)


def test_run_keeps_the_users_preload_and_starts_a_new_run(watch, memwatch, library):
    env = {"LD_PRELOAD": f"libm.so.6 {library}"}
    run = watch(memwatch, "run", "sh", "-c", "echo $LD_PRELOAD", env=env)
    assert run.out == f"{library}:libm.so.6\n"
    assert 'summary of "sh -c' in summary(run.err)[0]


def test_run_from_a_path_with_spaces(unwatched, memwatch, library, programs, tmp_path):
    folder = tmp_path / "my tools"
    folder.mkdir()
    for path in [memwatch, library]:
        shutil.copy(path, folder)
    run = unwatched(
        folder / "memwatch", "run", "sh", "-c", f"cd /; {programs}/family allocate 3; :"
    )
    assert summary(run.err) == run.err.splitlines() and "in_child (family.cpp:" in run.err


def test_run_says_what_it_cannot_watch(unwatched, memwatch, programs):
    run = unwatched(memwatch, "run", programs / "static_program")
    assert run.status == 7
    assert "it is statically linked" in run.err and "heap      not seen" in run.err
    killed = unwatched(memwatch, "run", programs / "static_program", "die")
    assert killed.status == -9 and "static_program[" in killed.err


def test_run_with_bad_input(unwatched, memwatch, tmp_path):
    (tmp_path / "plain").write_text("")
    for words, status, message in [
        (["missing"], 127, "cannot run missing: command not found"),
        (["./plain"], 126, "cannot run ./plain: it is not executable"),
        ([], 2, "a command is required"),
        (["--colour", "1", "true"], 2, "--colour"),
    ]:
        run = unwatched(memwatch, "run", *words)
        assert run.status == status and message in run.err and "summary" not in run.err


def test_a_saved_report_reads_as_it_printed(watch, unwatched, memwatch, programs, tmp_path):
    script = f"(ulimit -v 100000; exec {programs}/hog exhaust); {programs}/family in_turn 20; :"
    run = watch("sh", "-c", script, JSON=tmp_path / "saved.json", WARN_AT="off")
    assert "address_space_limit" in run.err and "killed by SIGKILL" in run.err
    assert unwatched(memwatch, "report", "saved.json").out == run.err

    saved = json.loads((tmp_path / "saved.json").read_text())
    assert json.loads(unwatched(memwatch, "report", "--format", "json", "saved.json").out) == saved
    edited = "\ufeff" + json.dumps(saved, indent=4, sort_keys=True).replace("\n", "\r\n")
    (tmp_path / "edited.json").write_text(edited)
    assert unwatched(memwatch, "report", "edited.json").out == run.err


def test_a_stored_schema_1_report_opens_whole(unwatched, memwatch):
    # Never regenerate this file: it stands for the reports that users have kept.
    path = Path(__file__).with_name("schema-1.json")
    text = unwatched(memwatch, "report", path).out
    assert "[address_space_limit]" in text and "in_child (family.cpp:" in text
    again = json.loads(unwatched(memwatch, "report", "--format", "json", path).out)
    assert again == json.loads(path.read_text())


def test_report_names_the_file_and_the_cause(watch, unwatched, memwatch, tmp_path):
    whole = json.dumps(watch("true").report)
    for text, cause in [
        ("", "it is empty"),
        (whole[:200], "it is cut short"),
        ("memwatch: summary", "it is not JSON"),
        ("[1]", "it is not a memwatch report"),
        ("[" * 100_000, "nests too deeply"),
        (whole.replace('"schema": 1', '"schema": 2'), "it has schema 2"),
        (whole.replace('"host"', '"guest"'), "key 'host' not found"),
    ]:
        (tmp_path / "bad.json").write_text(text)
        run = unwatched(memwatch, "report", "bad.json")
        assert run.status == 1 and "bad.json" in run.err and cause in run.err
    assert "No such file" in unwatched(memwatch, "report", "missing.json").err


def test_report_and_top_show_a_running_process(unwatched, memwatch, programs, clean_env, valid):
    with holding(memwatch, programs, clean_env) as process:
        text = unwatched(memwatch, "report", process.pid).out
        assert "running after" in summary(text)[0] and "load_dataset (hog.cpp:" in text
        report = json.loads(unwatched(memwatch, "report", "--format", "json", process.pid).out)
        pid = valid(report)["processes"][0]["pid"]
        top = unwatched(memwatch, "top", pid, "--count", 2, "--interval", 0.05)
        assert top.status == 0 and top.out.count("load_dataset (hog.cpp:") == 2
        assert "memwatch" not in process.communicate()[1].partition("memwatch: summary")[0]
    assert "there is no process" in unwatched(memwatch, "top", pid).err
    assert "is not being watched" in unwatched(memwatch, "report", os.getpid()).err


@pytest.mark.skipif(os.getuid() != 0, reason="needs root, to act as another user")
def test_another_user_gets_no_report(memwatch, programs, clean_env):
    with holding(memwatch, programs, clean_env) as process, open(memwatch, "rb") as program:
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
