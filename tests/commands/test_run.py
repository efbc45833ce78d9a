"""memwatch run."""

import json
import os
import shutil
import signal
import subprocess

import pytest

from support import MIB
from support.processes import state_of, wait_until
from support.reports import site_of
from support.text import summaries, summary


def test_run_passes_arguments_output_and_status(unwatched, memwatch):
    words = ["--top", "[a,b]", "", "--", "-x y"]
    script = 'printf "%s|" "$@"; exit 42'
    for separator in [["--"], []]:
        run = unwatched(memwatch, "run", "--top=1", *separator, "sh", "-c", script, "sh", *words)
        assert (run.status, run.out) == (42, "|".join(words) + "|")
        assert "exit 42" in summary(run.err).splitlines()[0]


def test_run_sets_options_from_flags(unwatched, memwatch, programs, tmp_path):
    flags = ["--json", "out.json", "--min-peak", "1 GiB"]
    run = unwatched(memwatch, "run", *flags, programs.family, "allocate", 3)
    assert (run.status, run.err) == (0, "")
    report = json.loads((tmp_path / "out.json").read_text())
    (root,) = report["processes"]
    assert site_of(root["sites"], "in_child")["live_bytes"] == 3 * MIB
    assert report["command"][1:] == ["allocate", "3"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_run_passes_signals_both_ways(start, memwatch, programs, tmp_path, number):
    command = [memwatch, "run", "--json", "out.json", programs.hog, "hold", 20]
    process = start(*command, env={"LD_PRELOAD": ""}, says="ready")
    process.send_signal(number)
    assert process.wait() == -number
    end = json.loads((tmp_path / "out.json").read_text())["end"]
    assert end == {"kind": "signal", "signal": number}


def test_run_delivers_a_signal_to_the_group_once(unwatched, memwatch, programs):
    run = unwatched("setsid", "-w", memwatch, "run", programs.family, "count_interrupts")
    assert (run.status, run.out) == (0, "1\n")


def test_run_holds_none_of_the_commands_descriptors(unwatched, memwatch):
    command = f"{memwatch} run sh -c 'exec 3>&-; until [ -e seen ]; do sleep 0.01; done'"
    script = f"mkfifo pipe; {command} 3>pipe & cat pipe; touch seen; wait"
    assert unwatched("sh", "-c", script, timeout=20).status == 0


def test_run_prints_a_kill_before_it_returns(unwatched, memwatch, programs):
    run = unwatched("sh", "-c", f"{memwatch} run {programs.hog} die 5; echo status $? >&2")
    assert run.err.endswith("status 137\n")
    assert "killed by SIGKILL" in summary(run.err).splitlines()[0]


def test_run_as_pid_1(unwatched, memwatch, programs):
    namespace = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if unwatched(*namespace, "true").status != 0:
        pytest.skip("this machine allows no PID namespace")
    orphan_is_collected = "(sleep 0.01 &); sleep 0.5; ! grep -qs ') Z' /proc/*/stat"
    script = f"{orphan_is_collected} && exec {programs.hog} die 5"
    run = unwatched(*namespace, memwatch, "run", "sh", "-c", script)
    assert run.status == 137
    assert "hog[2]: killed by SIGKILL" in run.err and "load_dataset (hog.cpp:" in run.err
    assert summary(run.err)


@pytest.mark.host_system
def test_run_keeps_the_users_preload_and_starts_a_new_run(watch, memwatch, library):
    env = {"LD_PRELOAD": f"libm.so.6 {library}"}
    run = watch(memwatch, "run", "sh", "-c", "echo $LD_PRELOAD", env=env)
    assert run.out == f"{library}:libm.so.6\n"
    assert 'summary of "sh -c' in summary(run.err).splitlines()[0]


@pytest.mark.host_system
def test_run_from_a_path_with_spaces(unwatched, memwatch, library, programs, tmp_path):
    folder = tmp_path / "my tools"
    folder.mkdir()
    for path in [memwatch, library]:
        shutil.copy(path, folder)
    run = unwatched(
        folder / "memwatch", "run", "sh", "-c", f"cd /; {programs.family} allocate 3; :"
    )
    assert summary(run.err) == run.err and "in_child (family.cpp:" in run.err


def test_run_says_what_it_cannot_watch(unwatched, memwatch, programs):
    run = unwatched(memwatch, "run", programs.static_program)
    assert run.status == 7
    assert "it is statically linked" in run.err and "heap      not seen" in run.err
    killed = unwatched(memwatch, "run", programs.static_program, "die")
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


@pytest.mark.parametrize("stop", ["STOP", "TSTP"])
@pytest.mark.parametrize("continued", ["memwatch", "command"])
def test_run_stops_while_its_command_does(start, memwatch, stop, continued):
    script = f"echo $$; kill -{stop} $$; exit 3"
    # In a group of its own in this session, since the kernel ignores SIGTSTP in an orphaned one.
    job = start(memwatch, "run", "sh", "-c", script, preexec_fn=os.setpgrp)
    command = int(job.stdout.readline())
    assert wait_until(lambda: state_of(job.pid) == "T")
    assert os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]) == signal.Signals[f"SIG{stop}"]
    os.kill(job.pid if continued == "memwatch" else command, signal.SIGCONT)
    assert (job.wait(60), summaries(job.stderr.read())) == (3, 1)


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to give a file away")
def test_run_says_that_it_cannot_watch_a_set_id_program(unwatched, memwatch, tmp_path):
    program = shutil.copy("/bin/true", tmp_path)
    shutil.chown(program, "nobody")
    subprocess.run(["chmod", "u+s", program], check=True)
    run = unwatched(memwatch, "run", program)
    assert run.status == 0
    assert "it gains privileges when it starts" in run.err
