"""A failed allocation is explained as it happens, and its outcome is told at the end."""

import re
import resource
import signal
from pathlib import Path

import pytest

from support import ALLOCATORS, IMPOSSIBLE, MIB
from support.reports import figures_of, functions, only_failure
from support.text import diagnosis, headlines, place_of, summaries, summary

ADDRESS_SPACE = {resource.RLIMIT_AS: 256 * MIB}
# Threads and other allocators reserve much of the address space, but little of this.
DATA = {resource.RLIMIT_DATA: 256 * MIB}
LIMITS = [(ADDRESS_SPACE, "address_space_limit", "ulimit -v"), (DATA, "data_limit", "ulimit -d")]


def at(function):
    return place_of("failures.cpp", function)


def test_an_impossible_tensor(watch, unwatched, programs):
    run = watch(programs.failures, "empty_tensor")
    assert run.out == unwatched(programs.failures, "empty_tensor").out
    assert run.out.startswith("result 12,")
    assert headlines(run.err) == [
        f"memwatch: failures[{run.root['pid']}]: posix_memalign failed: "
        "4000000000000000 bytes (3.55 PiB): ENOMEM (12, Cannot allocate memory)"
    ]
    for essential in ("too_large", " times ", at("empty_tensor"), "cannot help"):
        assert essential in diagnosis(run.err)
    expected = {
        "call": "posix_memalign",
        "requested_bytes": IMPOSSIBLE,
        "error": "ENOMEM",
        "verdict": "too_large",
        "count": 1,
        "outcome": "unresolved",
    }
    assert expected.items() <= only_failure(run.root).items()
    assert run.root["memory"]["heap"]["peak_bytes"] < MIB


def test_einval_is_not_out_of_memory(watch, programs):
    run = watch(programs.failures, "bad_alignment")
    assert run.out == "result 22\n"
    assert "EINVAL (22, Invalid argument)" in headlines(run.err)[0]
    assert "out of memory" not in run.err
    failure = only_failure(run.root)
    assert (failure["verdict"], failure["out_of_memory"]) == ("not_memory", False)


@pytest.mark.parametrize(
    ("scenario", "essentials"),
    [
        (
            "overflowed_int",
            [
                "18446744071914584320 bytes (16.0 EiB)",
                "-1794967296",
                "2500000000 bytes (2.33 GiB)",
                at("overflowed_int"),
            ],
        ),
        ("overflowed_count", ["-1794967296", "10000000000 bytes (9.31 GiB)"]),
        ("overflowed_calloc", ["calloc failed", "1099511627776"]),
        ("overflowed_reallocarray", ["reallocarray failed", "1099511627776"]),
    ],
)
def test_a_size_bug(watch, programs, scenario, essentials):
    run = watch(programs.failures, scenario)
    assert run.status == 0
    assert only_failure(run.root)["verdict"] == "size_bug"
    assert "out of memory" not in run.err
    for essential in essentials:
        assert essential in diagnosis(run.err)


@pytest.mark.parametrize(
    ("size", "text", "verdict"),
    [
        (2**50, "1.00 PiB", "too_large"),
        (2**60 - 1, "1.00 EiB", "too_large"),
        (2**63 - 1, "8.00 EiB", "too_large"),
        (2**63, "8.00 EiB", "size_bug"),
        (2**64 - 1, "16.0 EiB", "size_bug"),
    ],
)
def test_sizes_up_to_size_max(watch, programs, size, text, verdict):
    run = watch(programs.failures, "ask_for", size)
    assert f"{size} bytes ({text})" in headlines(run.err)[0]
    assert (only_failure(run.root)["requested_bytes"], only_failure(run.root)["verdict"]) == (
        size,
        verdict,
    )


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS])
def test_every_call_fails_once_and_as_it_would_have(watch, unwatched, programs, allocator):
    command = (programs.failures, "every_call", IMPOSSIBLE)
    plain = unwatched(*command, env={"LD_PRELOAD": allocator})
    run = watch(*command, allocator=allocator)
    assert (run.status, run.out) == (plain.status, plain.out)
    calls = "malloc calloc realloc reallocarray aligned_alloc memalign valloc".split()
    calls += ["operator new"] * 4 + ["operator new[]"] * 4
    if plain.status != 0:
        # mimalloc, when built as C, aborts where it should throw.
        calls = calls[: calls.index("operator new") + 1]
    found = [(f["call"], f["count"], f["requested_bytes"]) for f in run.root["failures"]]
    assert found == [(call, 1, IMPOSSIBLE) for call in calls]


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS])
@pytest.mark.parametrize(
    "scenario",
    [
        "every_call 0",
        "every_call 1024",
        f"every_call {2**64 - 4096}",
        "odd_alignments",
        "handler_gives_up",
        "handler_throws",
    ],
)
def test_results_are_unchanged(watch, unwatched, programs, allocator, scenario):
    plain = unwatched(programs.failures, *scenario.split(), env={"LD_PRELOAD": allocator})
    run = watch(programs.failures, *scenario.split(), allocator=allocator)
    assert (run.status, run.out) == (plain.status, plain.out)


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS])
def test_a_programs_own_operator_new(watch, unwatched, programs, allocator):
    plain = unwatched(programs.replaced_new, env={"LD_PRELOAD": allocator})
    run = watch(programs.replaced_new, allocator=allocator)
    assert (run.status, run.out) == (plain.status, plain.out)
    if not allocator:
        assert run.out == "6 news, 5 deletes\n"
        assert figures_of(run.root, "operator new")["freed_bytes"] == 5 * 1016 + 1024
        assert only_failure(run.root)["count"] == 1


@pytest.mark.parametrize(("limits", "verdict", "name"), LIMITS, ids=["-v", "-d"])
def test_the_holder_is_blamed_rather_than_the_call(watch, programs, limits, verdict, name):
    run = watch(programs.failures, "innocent_call", limits=limits)
    failure = only_failure(run.root)
    assert (failure["verdict"], failure["outcome"]) == (verdict, "unresolved")
    assert functions(failure)[0] == "workspace"
    # The cache is freed before the exit, so only a snapshot at the failure can know this.
    assert figures_of(run.root, "fill_cache")["live_bytes"] == 0
    holder = failure["holders"][0]
    assert holder["live_bytes"] == figures_of(run.root, "fill_cache")["allocated_bytes"] > 128 * MIB

    text = diagnosis(run.err)
    for essential in ("out of memory", name, "256 MiB", "live heap", at("workspace")):
        assert essential in text
    assert at("fill_cache") in text.partition(" held by ")[2].partition(" next ")[0]
    assert at("fill_cache") in text.partition(" next ")[2]
    assert len(headlines(run.err)) == 1


@pytest.mark.parametrize("size", [1, 100, 5000])
@pytest.mark.parametrize(("limits", "verdict", "name"), LIMITS, ids=["-v", "-d"])
def test_tiny_blocks_to_the_last_byte(watch, programs, limits, verdict, name, size):
    run = watch(programs.failures, "tiny_blocks", size, limits=dict.fromkeys(limits, 96 * MIB))
    assert run.status == 1
    assert only_failure(run.root)["verdict"] == verdict
    assert name in diagnosis(run.err)
    assert at("tiny_blocks") in diagnosis(run.err).partition(" held by ")[2]
    assert figures_of(run.root, "tiny_blocks")["allocations"] == int(run.out)
    assert summaries(run.err) == 1


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_a_limit_under_another_allocator(watch, programs, allocator):
    limits = {resource.RLIMIT_AS: 512 * MIB}
    run = watch(programs.failures, "tiny_blocks", 100_000, allocator=allocator, limits=limits)
    assert only_failure(run.root)["verdict"] == "address_space_limit"
    assert figures_of(run.root, "tiny_blocks")["allocations"] == int(run.out)


def test_too_many_mappings(watch, programs):
    most = int(Path("/proc/sys/vm/max_map_count").read_text())
    if most > 2**20:
        pytest.skip("vm.max_map_count is too high to reach safely")
    run = watch(programs.failures, "too_many_mappings")
    (failure,) = (failure for failure in run.root["failures"] if failure["call"] == "malloc")
    assert failure["verdict"] == "map_count_limit"
    assert f"vm.max_map_count is {most:,}" in diagnosis(run.err)


def test_the_demo_blames_the_leak(watch, programs):
    run = watch(programs.train, "--steps", 1000, limits=ADDRESS_SPACE)
    assert run.status == 1
    assert run.err.index(headlines(run.err)[0]) < run.err.index("train: std::bad_alloc")
    assert "Model::forward (train.cpp:" in diagnosis(run.err).partition(" next ")[2]


@pytest.mark.parametrize(
    ("scenario", "outcome"),
    [
        ("retry 0", "retried"),
        ("retry 1", "retried"),
        ("retry_smaller", "retried"),
        ("handler_frees", "retried"),
        (f"ask_for {IMPOSSIBLE}", "survived"),
        ("error_message_is_no_retry", "unresolved"),
        pytest.param("other_thread_is_no_retry", "unresolved", marks=pytest.mark.concurrent),
    ],
)
def test_outcomes(watch, programs, scenario, outcome):
    run = watch(programs.failures, *scenario.split(), limits=DATA)
    assert {failure["outcome"] for failure in run.root["failures"]} == {outcome}
    assert len(headlines(run.err)) == 1
    assert outcome in summary(run.err)
    failures = sum(failure["count"] for failure in run.root["failures"])
    retried = failures if outcome == "retried" else 0
    assert re.search(rf"failures +{failures} out of memory, {retried} retried", run.err)


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS[:2]])
def test_a_new_handler_that_makes_room(watch, programs, allocator):
    run = watch(programs.failures, "handler_frees", allocator=allocator, limits=DATA)
    assert (run.status, run.out) == (0, "1 calls\n")
    assert only_failure(run.root)["count"] == 1
    sites = [site for site in run.root["sites"] if site["largest_bytes"] == 64 * MIB]
    blocks = [(site["allocations"], site["frees"]) for site in sites if site["space"] == "heap"]
    assert blocks == [(1, 1)]


def test_a_million_failures_print_once(watch, programs):
    # A snapshot for each would take hours.
    run = watch(programs.failures, "million")
    assert only_failure(run.root)["count"] == 10**6
    assert len(headlines(run.err)) == 1
    assert len(run.err.splitlines()) < 40
    assert "1,000,000" in summary(run.err)


def test_the_fatal_failure_is_explained_after_harmless_ones(watch, programs):
    run = watch(programs.failures, "probes_then_death", limits=ADDRESS_SPACE)
    assert len(headlines(run.err)) == 4
    assert "address_space_limit" in diagnosis(run.err)
    assert at("fill_cache") in diagnosis(run.err)
    assert len(run.root["failures"]) == 6


@pytest.mark.concurrent
def test_threads_that_fail_at_once(watch, programs):
    run = watch(programs.failures, "threads_at_once", MAX_REPORTS=10)
    assert [failure["count"] for failure in run.root["failures"]] == [1600] * 5
    assert len(headlines(run.err)) == 5
    labels = re.findall(r"^(memwatch|  cause|  next)", run.err, re.MULTILINE)
    assert labels == ["memwatch", "  cause", "  next"] * 5 + ["memwatch"]


def test_an_uncaught_bad_alloc(watch, programs):
    run = watch(programs.failures, "uncaught")
    assert run.status == -signal.SIGABRT
    assert run.err.index("operator new failed") < run.err.index("std::bad_alloc")
    assert only_failure(run.root)["outcome"] == "unresolved"
    assert (len(headlines(run.err)), summaries(run.err)) == (1, 1)
