"""Programs with unusual habits behave as they do without memwatch."""

import os
import signal
import socket

import pytest

from support.reports import figures_of
from support.text import flowing, summaries

pytestmark = pytest.mark.host_system


@pytest.fixture
def same(watch, unwatched):
    """Holds a watched run to an unwatched one, and returns it."""

    def check(*command):
        plain, run = unwatched(*command), watch(*command)
        assert plain.status == 0, plain.err
        assert (run.status, run.out, summaries(run.err)) == (0, plain.out, 1), run.err
        return run

    return check


@pytest.mark.parametrize(
    ("scenario", "allocations"),
    [
        pytest.param("holds_the_loaders_lock", 1, marks=pytest.mark.concurrent),
        ("trades_with_a_deep_bound_plugin", 100),
        ("calls_from_generated_code", 1000),
    ],
)
def test_allocations_in_awkward_places(same, programs, scenario, allocations):
    run = same(programs.habits, scenario)
    assert figures_of(run.root, "allocate")["allocations"] == allocations


def test_no_signal_is_taken_or_added(same, programs):
    same(programs.habits, "waits_for_its_own_signal")


def test_a_program_that_adopts_orphans_never_meets_the_watcher(unwatched, programs, library):
    run = unwatched(programs.habits, "adopts_orphans", library)
    assert (run.status, summaries(run.err)) == (0, 1), run.err


def test_variables_with_the_names_of_cuda_functions(same, watch, programs, library):
    assert same(programs.habits, "loads_cuda_by_hand").out == "41\n42\n43\n"
    at_start = {"LD_PRELOAD": f"{library} {programs.cuda_loader_user}"}
    assert watch(programs.habits, "loads_cuda_by_hand", env=at_start).out == "41\n42\n43\n"


def test_the_auxiliary_vector_still_follows_the_environment(same, programs):
    assert same(programs.habits, "reads_the_auxiliary_vector").out == "2\n2\n"


def test_children_of_the_first_environment_join_the_run(same, programs):
    run = same(programs.habits, "passes_on_the_first_environment")
    assert [process["name"] for process in run.report["processes"]] == ["habits", "echo"]


def test_a_program_that_never_ran_is_not_listed(same, programs):
    assert same(programs.habits, "searches_a_long_path").report["unwatched_programs"] == {}


@pytest.mark.concurrent
def test_a_fork_that_is_killed_at_once_is_no_alarm(same, programs):
    run = same(programs.habits, "kills_a_fork_at_once")
    assert (run.report["alarms"], run.report["other_kills"]) == ([], 0)


@pytest.mark.parametrize("scenario", ["tight_by_prctl", "tight_by_seccomp"])
def test_a_filter_that_kills_for_any_other_call(same, programs, scenario):
    run = same(programs.sandbox, scenario)
    assert run.root["memory"]["heap"]["allocations"] >= 200_026
    assert len(run.root["failures"]) == 1
    assert "the seccomp filter of sandbox forbids" in flowing(run.err)


def test_strict_mode(same, programs):
    assert same(programs.sandbox, "strict_mode").out == "done\n"


@pytest.mark.parametrize("scenario", ["refused_by_the_kernel", "no_ptrace"])
def test_a_filter_that_forbids_nothing_needed_costs_nothing(same, programs, scenario):
    run = same(programs.sandbox, scenario)
    assert figures_of(run.root, "inside")["allocations"] == 200_026
    assert "seccomp" not in run.err


def test_children_inherit_a_filter_that_kills_for_a_socket(same, programs):
    run = same(programs.sandbox, "no_sockets_for_children")
    assert sum(run.report["unwatched_programs"].values()) == 2


# memwatch stands aside only for a tool that replaces malloc.
@pytest.mark.parametrize(("tool", "watched"), [("memcheck", False), ("none", True)])
def test_valgrind_has_nothing_to_say(watch, tool, watched):
    run = watch("valgrind", "-q", "--error-exitcode=9", f"--tool={tool}", "echo", "a", LOG="log")
    assert (run.status, run.out, run.err) == (0, "a\n", "")
    assert (run.root["name"] == "echo") == watched
    left_out = [name.partition("-")[0] for name in run.report["unwatched_programs"]]
    assert left_out == ([] if watched else [tool])


def test_the_watcher_holds_none_of_the_programs_other_descriptors(start):
    reader, writer = os.pipe()
    job = start("bash", "-c", f"exec {writer}>&- >&-; read", pass_fds=[writer])
    os.close(writer)
    assert (os.read(reader, 1), job.stdout.read()) == (b"", "")
    os.close(reader)
    job.stdin.close()
    assert summaries(job.stderr.read()) == 1


def test_the_watcher_outlives_a_kill_of_the_process_group(start):
    job = start("sh", "-c", "echo ready; read line", says="ready", start_new_session=True)
    os.killpg(job.pid, signal.SIGKILL)
    assert summaries(job.stderr.read()) == 1


def test_symbols_are_never_fetched(watch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert summaries(watch("ls", env={"DEBUGINFOD_URLS": url}).err) == 1
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_joining_needs_the_runs_secret(watch):
    forge = 'MEMWATCH_RUN="${MEMWATCH_RUN%%:*}:aaaaaaaaaaaaaaaa:${MEMWATCH_RUN#*:*:}"'
    run = watch("sh", "-c", f"{forge} /bin/echo forged; :")
    assert (run.out, run.report["unwatched_programs"]) == ("forged\n", {"echo": 1})
