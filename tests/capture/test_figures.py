"""Programs with known allocations give exactly the known figures."""

import pytest

from support import ALLOCATORS, KIB, MIB
from support.reports import figures_of, sites_in
from support.text import flowing, heap_rows, place_of, site_rows, summary

C_FORMS = "malloc calloc realloc reallocarray posix_memalign aligned_alloc memalign valloc".split()
NEW_FORMS = [
    family + suffix
    for family in ("new", "array")
    for suffix in ("", "_nothrow", "_aligned", "_aligned_nothrow")
]
SIZES = [4, 8, 24, 4092, 4096, 4100, MIB, MIB + 4, 100_000, 1000]
PEAK_ERROR_PER_THREAD = 36 * KIB  # The unit tests tie this to Tally::kPeakErrorPerThread.


def check_forms(process, forms, threads):
    error = 0 if threads == 1 else threads * PEAK_ERROR_PER_THREAD
    at_peak = 0
    for form in forms:
        figures = figures_of(process, f"by_{form}")
        at_peak += figures["bytes_at_peak"]
        assert figures == {
            "allocated_bytes": threads * sum(SIZES),
            "freed_bytes": threads * sum(SIZES[:-1]),
            "live_bytes": threads * SIZES[-1],
            "allocations": threads * len(SIZES),
            "frees": threads * (len(SIZES) - 1),
            "largest_bytes": max(SIZES),
            "bytes_at_peak": pytest.approx(threads * sum(SIZES), abs=error),
        }, form

    # The runtime's own blocks were all live at the peak too.
    heap = process["memory"]["heap"]
    assert at_peak == pytest.approx(len(forms) * threads * sum(SIZES), abs=error)
    others = sum(site["bytes_at_peak"] for site in sites_in(process)) - at_peak
    assert heap["peak_bytes"] == pytest.approx(at_peak + others, abs=error)
    assert heap["large"]["peak_bytes"] == len(forms) * threads * (MIB + 4)
    assert heap["large"]["allocations"] == len(forms) * threads


@pytest.mark.parametrize("threads", [1, 64])
def test_every_function_and_operator(watch, programs, threads):
    run = watch(programs.figures, "every_form", threads)
    assert run.status == 0
    check_forms(run.root, [*C_FORMS, "pvalloc", *NEW_FORMS], threads)
    assert run.root["failures"] == []


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_on_top_of_another_allocator(watch, programs, allocator, threads):
    run = watch(programs.figures, "every_form_but_pvalloc", threads, allocator=allocator)
    assert run.status == 0
    check_forms(run.root, C_FORMS + NEW_FORMS, threads)


@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_an_allocator_that_comes_first_is_admitted(watch, programs, library, allocator):
    env = {"LD_PRELOAD": f"{allocator} {library}"}
    run = watch(programs.figures, "every_form_but_pvalloc", 2, env=env)
    assert run.status == 0
    assert any("malloc" in note for note in run.report["notes"])


@pytest.mark.parametrize("unit", [1, 1000, MIB])
def test_bytes_at_the_peak(watch, programs, unit):
    run = watch(programs.figures, "phases", unit)
    names = ("before_peak", "across_peak", "at_peak", "after_peak")
    figures = [figures_of(run.root, name) for name in names]
    assert [site["bytes_at_peak"] / unit for site in figures] == [0, 10, 60, 0]
    assert [site["live_bytes"] / unit for site in figures] == [0, 20, 0, 40]
    heap = run.root["memory"]["heap"]
    assert heap["peak_bytes"] - heap["live_bytes"] == 10 * unit
    assert run.report["peak_bytes"]["heap"] == heap["peak_bytes"]


def test_realloc_is_a_free_and_an_allocation_unless_it_fails(watch, programs):
    run = watch(programs.figures, "resizing")
    assert run.status == 0
    assert figures_of(run.root, "by_malloc")["freed_bytes"] == 100
    assert figures_of(run.root, "resized") == {
        "allocated_bytes": 3_005_301,
        "freed_bytes": 3_005_301,
        "live_bytes": 0,
        "allocations": 5,
        "frees": 5,
        "largest_bytes": 3_000_000,
        "bytes_at_peak": 3_000_000,
    }
    assert [failure["call"] for failure in run.root["failures"]] == ["realloc"]


def test_zero_bytes_is_no_failure(watch, programs):
    run = watch(programs.figures, "zero_bytes")
    assert run.root["failures"] == []
    for function in ("by_malloc", "by_calloc", "by_new"):
        figures = figures_of(run.root, function)
        assert (figures["allocations"], figures["frees"], figures["allocated_bytes"]) == (1, 1, 0)
    assert figures_of(run.root, "by_realloc")["freed_bytes"] == 10


@pytest.mark.concurrent
def test_counts_outlive_their_threads(watch, programs):
    figures = figures_of(watch(programs.figures, "short_threads", 2000).root, "by_malloc")
    assert (figures["allocations"], figures["frees"], figures["live_bytes"]) == (2000, 1000, 10**6)


def test_no_allocation_at_all(watch, programs, build):
    run = watch(programs.nothing)
    assert run.status == 0
    assert run.root["memory"]["heap"]["allocations"] == 0
    assert run.root["sites"] == []
    has_cuda = (build / "tests/programs/cuda/loader").exists()
    cuda = "no CUDA allocations" if has_cuda else "not watched: memwatch was built without the CUDA"
    assert f"heap no allocations cuda {cuda}" in flowing(run.err)
    assert "%" not in run.err


def test_summary_columns(watch, programs):
    run = watch(programs.figures, "phases", MIB)
    assert summary(run.err).splitlines()[1].split()[:4] == ["current", "peak", "allocated", "freed"]
    rows = heap_rows(run.err)
    assert rows["large"] == ["60.0 MiB", "70.0 MiB", "180 MiB", "120 MiB", "10"]
    assert list(rows) == ["heap", "large", "small"]
    assert site_rows(run.err)[0].split()[:7] == ["60.0", "MiB", "86%", "0", "B", "6", "at_peak"]
    assert "leak" not in run.err


@pytest.mark.parametrize(
    ("size", "text"),
    [
        (MIB, "0 B"),
        (MIB + 1, "1.00 MiB"),
        (1023 * MIB, "1023 MiB"),
        (1024 * MIB - 1, "1.00 GiB"),
    ],
)
def test_summary_at_boundaries(watch, programs, size, text):
    run = watch(programs.figures, "one_block", size)
    assert heap_rows(run.err)["large"][1:4] == [text] * 3


def test_a_clean_summary_is_short_and_names_the_line(watch, programs):
    run = watch(programs.figures, "every_form", 1)
    assert len(run.err.splitlines()) <= 30
    run = watch(programs.figures, "one_block", MIB)
    assert place_of("figures.cpp", "by_malloc") in site_rows(run.err)[0]


def test_a_late_leak_gets_a_row_after_a_long_tail(watch, unwatched, programs):
    command = (programs.long_tail, "start_then_leak", 19)
    run = watch(*command)
    assert run.status == 0

    heap = run.root["memory"]["heap"]
    baseline = watch(programs.long_tail, "start_then_leak", 0).root["memory"]["heap"]
    assert heap["allocations"] - baseline["allocations"] == 2**19 - 1
    assert heap["allocated_bytes"] - baseline["allocated_bytes"] == 64 * (2**19 - 1)
    assert heap["live_bytes"] == baseline["live_bytes"]

    assert figures_of(run.root, "late_leak")["live_bytes"] > 0.95 * 24 * 500_000
    assert figures_of(run.root, "late_large_block")["live_bytes"] == 2 * MIB
    assert run.root["failures"][0]["frames"][0]["function"] == "late_failure"
    assert "late_leak" in site_rows(run.err)[0]
    assert any("small sites" in row for row in site_rows(run.err))
    added_kib = int(run.out) - int(unwatched(*command).out)
    assert added_kib < 24 * KIB
