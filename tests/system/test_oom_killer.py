"""What only a real kernel shows."""

import pytest

from support import MIB
from support.reports import functions

pytestmark = pytest.mark.oom

PRELOAD = "LD_PRELOAD=/libmemwatch.so"


@pytest.mark.parametrize("version", [1, 2])
def test_a_cgroup_kill_names_the_site_and_the_limit(guest, version):
    run = guest("memwatch run hog leak 200", CGROUP_VERSION=version)
    (kill,) = run.kills
    assert run.status == 137 and run.report["end"] == {"kind": "oom_kill", "signal": 9}
    assert (kill["verdict"], kill["limit"]["bytes"]) == ("cgroup_limit", 64 * MIB)
    assert "leak_small" in functions(kill["holders"][0])
    assert "the limit of cgroup /job is 64.0 MiB" in run.text
    assert "find what keeps the blocks from" in kill["next"] and "hog.cpp:" in kill["next"]


def test_a_fast_leak_under_a_plain_preload(guest):
    run = guest(f"{PRELOAD} hog leak_fast 200")
    assert run.report["end"]["kind"] == "oom_kill"
    assert "leak_small" in functions(run.kills[0]["holders"][0])


def test_a_child_is_reported_before_its_parent_goes_on(guest):
    run = guest(f"{PRELOAD} dash -c 'hog leak 200; echo went on'")
    assert run.status == 0
    assert run.text.index("killed by the kernel's OOM killer") < run.text.index("went on")
    assert run.report["oom_kills"] == 1


@pytest.mark.parametrize("pace", ["leak", "leak_fast"])
def test_a_group_kill_leaves_the_warning_and_the_file(guest, pace):
    run = guest(
        f"memwatch run hog {pace} 400", OOM_GROUP=1, LIMIT="64M" if pace == "leak" else "200M"
    )
    assert run.status == 137 and not run.report["complete"]
    assert "memwatch: warning:" in run.text and "hog.cpp:" in run.text
    assert "leak_small" in functions(run.report["processes"][0]["sites"][0])


def test_workers_that_add_up(guest):
    run = guest("memwatch run hog workers 16")
    kill = run.kills[0]
    assert kill["next"].startswith("no process is large alone, but 5 add up to")
    assert max(share["bytes"] for share in kill["shares"]) < 20 * MIB
    assert "leak_small" in functions(kill["holders"][0])


def test_copy_on_write_is_named(guest):
    run = guest("memwatch run hog copy_on_write 24")
    assert run.kills[0]["next"].startswith("copy-on-write")
    assert "copied on write" in run.text


def test_an_untouched_block_is_not_blamed(guest):
    run = guest("memwatch run hog leak_beside_untouched 200")
    for alarm in [*run.warnings, run.kills[0]]:
        assert "leak_large" in functions(alarm["holders"][0])
    assert "find what keeps the blocks from" in run.kills[0]["next"]


def test_a_plain_kill_is_not_blamed_even_after_an_oom_kill(guest):
    run = guest(f"{PRELOAD} dash -c 'hog leak_fast 200; hog die 40; :'")
    assert [kill["end"]["kind"] for kill in run.kills] == ["oom_kill", "signal"]
    assert "no evidence of an OOM kill" in run.text


@pytest.mark.parametrize("version", [1, 2])
def test_the_page_cache_raises_no_warning(guest, version):
    usage = "memory.max_usage_in_bytes" if version == 1 else "memory.peak"
    run = guest(
        "memwatch run hog fill_page_cache 150 > /dev/ram0\n"
        f"[ $(cat /sys/fs/cgroup/job/{usage}) -gt 66000000 ]",
        SETUP="insmod /brd.ko* rd_nr=1 rd_size=160000; head -c 160000000 /dev/zero > /dev/ram0",
        CGROUP_VERSION=version,
    )
    assert run.status == 0, "the cache did not fill the cgroup"
    assert run.report["alarms"] == [] and run.report["end"] == {"kind": "exit", "code": 0}


def test_the_machines_own_killer(guest):
    run = guest("memwatch run hog leak 400", LIMIT="max", RAM=200)
    assert run.kills[0]["verdict"] == "host_full"
    assert run.warnings[0]["limit"]["kind"] == "ram"


def test_a_full_dev_shm(guest):
    run = guest("memwatch run hog fill_shared_memory 20", SETUP="mount -o remount,size=8M /dev/shm")
    assert run.status == 135 and run.kills[0]["verdict"] == "shm_full"


def test_the_commit_limit(guest):
    run = guest("memwatch run hog exhaust", LIMIT="max", SETUP="sysctl vm.overcommit_memory=2")
    (failure,) = run.report["processes"][0]["failures"]
    assert run.status == 1 and failure["verdict"] == "commit_limit"
    assert "[commit_limit]" in run.text


def test_a_parents_wait_tells_the_signal_on_any_kernel(guest):
    run = guest(f"{PRELOAD} family every_wait")
    assert [process["end"].get("signal") for process in run.report["processes"][1:]] == [9] * 5
