"""memwatch in a job that has little room to spare, on a real kernel."""

import random

import pytest

from support import MIB
from support.reports import functions

pytestmark = pytest.mark.oom

JOB = "/sys/fs/cgroup/job"
# What `steady` asks for so that, with the kernel's part, it peaks at nine tenths of 256 MiB.
MEBIBYTES = {1: 229, 50: 223}


@pytest.mark.parametrize("processes", [1, 50])
def test_these_jobs_take_nine_tenths_unwatched(guest, processes, tmp_path):
    job = f"steady {MEBIBYTES[processes]} 40 1 {processes}"
    run = guest(f"memwatch run true; {job}; cat {JOB}/memory.peak > /out/peak", LIMIT="256M")
    assert run.status == 0
    assert 0.895 < int((tmp_path / "peak").read_text()) / (256 * MIB) < 0.92


@pytest.mark.parametrize("group", [0, 1])
@pytest.mark.parametrize("processes", [1, 50])
@pytest.mark.parametrize("stacks", [1, 100_000])
@pytest.mark.parametrize("block", [40, MIB])
def test_a_job_at_nine_tenths_of_its_limit_finishes(guest, block, stacks, processes, group):
    job = f"steady {MEBIBYTES[processes]} {block} {stacks} {processes}"
    run = guest(
        f"memwatch run {job} && grep -q 'oom_kill 0' {JOB}/memory.events",
        LIMIT="256M",
        OOM_GROUP=group,
    )
    assert run.status == 0 and run.report["end"] == {"kind": "exit", "code": 0}
    assert "memwatch: summary" in run.text


def test_processes_that_fill_up_and_then_idle(guest):
    run = guest("memwatch run steady 222 40 1 50 in_turn", LIMIT="256M", OOM_GROUP=1)
    assert run.status == 0 and "steady.cpp:" in run.text


def test_what_was_handed_back_is_told_and_its_estimate_is_near(guest):
    run = guest("memwatch run --budget heap=190MiB steady 228 40 1 1", LIMIT="256M")
    (site,) = [s for s in run.report["processes"][0]["sites"] if "allocate_under" in functions(s)]
    assert site["estimated"] and site["live_bytes"] == pytest.approx(190 * MIB, rel=0.15)
    assert "memory ran short, so memwatch gave back its table" in run.text
    assert run.status == 86 and "too close to call" in run.report["gate"]["unchecked"][0]


def test_a_job_with_room_stays_exact(guest):
    run = guest("memwatch run steady 96 40 1 1", LIMIT="256M")
    (site,) = [s for s in run.report["processes"][0]["sites"] if "allocate_under" in functions(s)]
    assert site["live_bytes"] == 96 * MIB // 48 * 40 and "ran short" not in run.text


def test_a_burst_after_idling_leaves_its_line_in_a_group_kill(guest, request):
    idle = random.Random(request.node.name).randrange(1000, 2000)
    run = guest(f"memwatch run hog idle_then_burst {idle}", LIMIT="128M", OOM_GROUP=1)
    assert run.status == 137 and "exit 0" not in run.text
    assert "memwatch: warning:" in run.text and "idle_then_burst (hog.cpp:" in run.text


def test_a_harmless_peak_does_not_use_up_the_warning(guest):
    run = guest("memwatch run hog peak_then_leak 114", LIMIT="128M", OOM_GROUP=1)
    _, first, second = run.text.split("memwatch: warning:")
    assert run.status == 137 and "load_dataset" in first
    assert "find what keeps the blocks from" in second and "load_dataset" not in second
