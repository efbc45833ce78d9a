"""Which deaths are OOM kills, and at which limit, on a real kernel."""

import pytest

from support import MIB

pytestmark = pytest.mark.oom

JOB = "/sys/fs/cgroup/job"
SWAP = "insmod /brd.ko* rd_nr=1 rd_size=200000; mkswap /dev/ram0; swapon /dev/ram0"
# It kills its child once it has read a line from /tmp/go.
BYSTANDER = "memwatch run dash -c '{} & : > /tmp/up; read line < /tmp/go; kill -9 $!; wait $!'"


@pytest.mark.parametrize("version", [1, 2])
def test_a_kill_just_after_a_strangers_is_not_blamed(guest, version):
    stranger = "until [ -e /tmp/up ]; do sleep 0.1; done; sleep 1; hog leak 200; echo > /tmp/go"
    # The first is static, and so is not watched.
    bystander = BYSTANDER.format("sleep 100" if version == 1 else "hog hold 2 <> /tmp/idle")
    run = guest(f"mkfifo /tmp/go /tmp/idle; ({stranger}) & {bystander}", CGROUP_VERSION=version)
    (kill,) = run.kills
    assert kill["end"] == {"kind": "signal", "signal": 9} and "verdict" not in kill
    assert "the kernel's count of them rose" in run.text


def test_a_small_volunteer_is_a_victim(guest):
    volunteer = "sleep 20 | hog hold 12 & echo 1000 > /proc/$!/oom_score_adj; sleep 2"
    run = guest(f"memwatch run dash -c '{volunteer}; hog leak 200'")
    assert [kill.get("verdict") for kill in run.kills] == ["cgroup_limit"] * 2
    assert run.kills[0]["pid"] < run.kills[1]["pid"]


def test_growth_that_no_sample_saw_is_an_oom_kill(guest):
    # The hooks do not see this memory either.
    unseen = "w=$(pidof memwatch); kill -STOP $w; hog bypass_hooks 200; kill -CONT $w"
    run = guest(f"LD_PRELOAD=/libmemwatch.so dash -c 'sleep 1; {unseen}'")
    assert [(kill["name"], kill["verdict"]) for kill in run.kills] == [("hog", "cgroup_limit")]


def test_every_process_of_a_group_kill_is_a_victim(guest):
    inner = "/sys/fs/cgroup/inner"
    enter = f"echo 0 > {inner}/cgroup.procs; sleep 100 & sleep 1; hog leak 200"
    run = guest(
        f"memwatch run dash -c \"dash -c '{enter}'; sleep 1\"",
        SETUP=f"mkdir {inner}; echo 32M > {inner}/memory.max; echo 1 > {inner}/memory.oom.group",
    )
    assert (run.report["oom_kills"], run.report["other_kills"]) == (3, 0)
    assert {kill["limit"]["bytes"] for kill in run.kills} == {32 * MIB}


@pytest.mark.parametrize("version", [1, 2])
def test_an_earlier_jobs_limit_is_not_blamed(guest, version):
    # The second job has a higher limit than the machine has left.
    name = "memory.limit_in_bytes" if version == 1 else "memory.max"
    ballast = "mount -t tmpfs -o size=200M none /dev/shm; head -c 130000000 /dev/zero > /dev/shm/a"
    run = guest(
        f"hog leak_fast 200; echo 200M > {JOB}/{name}; memwatch run hog leak 400",
        SETUP=ballast,
        RAM=350,
        CGROUP_VERSION=version,
    )
    assert run.kills[0]["verdict"] == "host_full"


@pytest.mark.parametrize("version", [1, 2])
def test_swap_counts_towards_the_limit(guest, version):
    limit = "128M > $j/memory.memsw.limit_in_bytes" if version == 1 else "64M > $j/memory.swap.max"
    run = guest(
        "memwatch run --json /out/fits.json hog leak 80 2> /tmp/fits || exit 9\n"
        "grep warning /tmp/fits && exit 8\n"
        "memwatch run hog leak 300",
        SETUP=f"{SWAP}; j={JOB}; echo {limit}",
        CGROUP_VERSION=version,
    )
    assert run.status == 137
    assert run.kills[0]["verdict"] == "cgroup_limit"
    assert run.kills[0]["limit"]["bytes"] == run.warnings[0]["limit"]["bytes"] == 128 * MIB
    assert "the limit of cgroup /job with swap is 128 MiB" in run.text


def test_memory_high_warns_and_is_no_oom_kill(guest):
    # The watcher stays outside, or it would be slowed down too.
    inner = "/sys/fs/cgroup/inner"
    slow = f"echo 0 > {inner}/cgroup.procs; exec hog leak 200"
    wait = f"until grep -q ^high.[1-9] {inner}/memory.events; do sleep 0.2; done; sleep 1"
    run = guest(
        f"memwatch run dash -c \"dash -c '{slow}' & {wait}; kill -9 \\$!; wait\"",
        SETUP=f"mkdir {inner}; echo 32M > {inner}/memory.high",
    )
    limit = run.warnings[0]["limit"]
    assert (limit["kind"], limit["bytes"]) == ("throttle", 32 * MIB)
    (kill,) = run.kills
    assert "verdict" not in kill and "use was at memory.high of cgroup /inner" in run.text
