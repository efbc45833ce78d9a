"""The mapped space."""

import resource

import pytest

from support import ALLOCATORS, MIB
from support.reports import functions, site_of, sites_in

PAGE = 4096


def test_exact_figures(watch, programs):
    run = watch(programs.mapper, "figures")
    assert run.status == 0, run.err
    found = {
        next(name for name in functions(site) if name != "map"): (
            site["allocated_bytes"],
            site["live_bytes"],
            site["frees"],
        )
        for site in sites_in(run.root, "mapped")
    }
    assert found == {
        "whole": (3 * MIB, 0, 1),
        "odd_size": (5000, 5000, 0),
        "shared": (MIB, MIB, 0),
        "with_holes": (100 * PAGE, 60 * PAGE, 0),
        "overlaid": (8 * PAGE, 5 * PAGE, 0),
        "overlay": (2 * PAGE, 2 * PAGE, 0),
        "before_growth": (MIB, 0, 1),
        "grown": (4 * MIB, 4 * MIB, 0),
        "huge_in_pieces": (MIB * MIB, 2 * PAGE, 0),
    }


@pytest.mark.concurrent
def test_threads_that_reuse_addresses(watch, programs):
    run = watch(programs.mapper, "race", 3000)
    allocated, live = map(int, run.out.split())
    usage = run.root["memory"]["mapped"]
    assert (usage["allocated_bytes"], usage["live_bytes"]) == (allocated, live)
    assert (usage["allocations"], usage["frees"]) == (8 * 3000, 8 * 2999)


@pytest.mark.parametrize("allocator", ["", *ALLOCATORS])
def test_the_allocators_own_mappings_are_left_out(watch, programs, allocator):
    run = watch(programs.family, "allocate", 100, allocator=allocator)
    assert site_of(run.root["sites"], "in_child")["live_bytes"] == 100 * MIB
    assert "mapped" not in run.root["memory"]


def test_a_refused_mapping(watch, programs):
    run = watch(programs.mapper, "map_until_refused", limits={resource.RLIMIT_AS: 200 * MIB})
    (failure,) = run.root["failures"]
    assert run.status == 1
    assert (failure["call"], failure["verdict"]) == ("mmap", "address_space_limit")
    assert failure["holders"][0]["live_bytes"] > 150 * MIB
    assert "mmap failed: 8388608 bytes (8.00 MiB): ENOMEM" in run.err


def test_a_thread_whose_stack_does_not_fit(watch, programs):
    limits = {resource.RLIMIT_AS: 200 * MIB}
    run = watch(programs.mapper, "start_until_refused", 50, limits=limits)
    (failure,) = run.root["failures"]
    assert run.status == 1
    assert (failure["error"], failure["verdict"]) == ("EAGAIN", "address_space_limit")
    assert (failure["call"], failure["requested_bytes"]) == ("pthread_create", 16 * MIB)


def test_a_thread_past_the_process_limit_is_not_about_memory(watch, programs):
    run = watch(programs.mapper, "start_past_process_limit", 5)
    (failure,) = run.root["failures"]
    assert run.status == 1
    assert (failure["verdict"], failure["out_of_memory"]) == ("not_memory", False)
    assert "ulimit -u is 1" in run.err
