"""`memwatch merge`, on real reports and on edited copies of them."""

import json
import random
import resource

import pytest

from support import MIB
from support.reports import alarms, fates
from support.runs import environment, run_in
from support.text import flowing, place_of

LEAK = place_of("rank.c", "keep_batch", "malloc(kMiB)")


@pytest.fixture(scope="module")
def samples(library, programs, tmp_path_factory):
    """The text of a real report, for each way in which a rank can go."""
    path = tmp_path_factory.mktemp("samples") / "report.json"
    env = environment({"RANK": 1, "LD_PRELOAD": library}, JSON=path)
    texts = {}
    for name, arguments in {
        "fine": ["0", "grow"],
        "grow": ["1", "grow"],
        "leak": ["1", "leak"],
    }.items():
        run_in(path.parent, programs.rank, "RANK", *arguments, env=env)
        texts[name] = path.read_text()
    return texts


@pytest.fixture
def write(samples, tmp_path):
    def write_report(rank, count, way="fine", name=None, edit=None, **fields):
        report = json.loads(samples[way])
        report |= {"rank": rank, "rank_count": count, "started_at": "2027-01-02T15:00:00Z"} | fields
        for process in report["processes"]:
            process["rank"] = rank or 0
        if edit:
            edit(report)
        (tmp_path / (name or f"rank{rank}.json")).write_text(json.dumps(report))

    return write_report


def test_it_names_the_rank_that_ran_out_and_the_line_that_sets_it_apart(write, merge):
    for rank in range(4):
        write(rank, 4, "leak" if rank == 2 else "fine", host=f"node{rank}")
    merged = merge("rank*.json")
    assert (merged.status, merged.err) == (0, "")
    assert merged.out.startswith("memwatch: merge of 4 ranks: rank 2 ran out of memory\n")
    text = flowing(merged.out)
    assert "on node2, in rank2.json" in text
    assert "exit 0: ranks 0-1, 3" in text
    assert f"1.00 MiB {LEAK}" in text
    assert "[address_space_limit]" in text
    (site,) = merged.report["sites"]
    assert site["others"] == {"lowest": MIB, "median": MIB, "highest": MIB}
    assert site["bytes"] == merged.report["peaks"][0]["bytes"] - 8 * MIB


def test_with_no_failure_it_shows_the_heaviest(write, merge):
    for rank in range(3):
        write(rank, 3, "grow" if rank == 1 else "fine")
    text = flowing(merge("rank*.json").out)
    assert "none failed; rank 1 is the heaviest" in text
    assert "heap 73.0 MiB 9.00 MiB 9.00 MiB 9.00 MiB" in text
    assert f"+64.0 MiB 65.0 MiB 1.00 MiB {LEAK}" in text
    assert LEAK not in merge("rank*.json", "--min-bytes", "1GiB").out


def test_ranks_that_all_ran_out_are_said_to_be_alike(write, merge):
    for rank in range(3):
        write(rank, 3, "leak")
    text = flowing(merge("rank*.json").out)
    assert "ran out of memory: ranks 0-2" in text
    assert "none holds notably more in rank 0 than in the others" in text


def test_the_rank_that_ran_out_comes_before_those_that_it_took_down(write, merge):
    write(0, 4, "grow", end={"kind": "signal", "signal": 9})
    write(1, 4, "grow", end={"kind": "exit", "code": 1})
    write(2, 4, "grow", end={"kind": "signal", "signal": 11})

    def killed(report):
        report["end"] = report["processes"][0]["end"] = {"kind": "oom_kill", "signal": 9}

    write(3, 4, edit=killed)
    merged = merge("rank*.json")
    assert fates(merged) == {0: "stopped", 1: "failed", 2: "crashed", 3: "out_of_memory"}
    assert "rank 3: OOM-killed" in merged.out.splitlines()[0]


def test_a_report_that_stops_after_a_warning_is_suspect(write, watch, merge, tmp_path):
    hold = "import time; block = bytearray(64 << 20); time.sleep(0.5)"
    report = watch("/usr/bin/python3", "-c", hold, env={"RANK": 1}, WARN_AT="32MiB").report
    report |= {"complete": False, "end": {"kind": "running"}}
    (tmp_path / "rank1.json").write_text(json.dumps(report))
    write(0, 2, end={"kind": "exit", "code": 1}, started_at=report["started_at"])
    merged = merge("rank*.json")
    assert fates(merged) == {0: "failed", 1: "near_limit"}
    assert "memwatch: warning: " in merged.out


def test_devices_are_compared_whatever_their_numbers(write, merge):
    def move_to_device(report):
        space = f"cuda:{report['rank']}"
        for holder in [report, *report["processes"]]:
            holder["memory"][space] = holder["memory"]["heap"]
        for site in report["processes"][0]["sites"]:
            site["space"] = space

    for rank in range(3):
        write(rank, 3, "grow" if rank == 2 else "fine", edit=move_to_device)
    (site,) = merge("rank*.json").report["sites"]
    assert (site["space"], site["bytes"], site["others"]["median"]) == ("cuda", 65 * MIB, MIB)


def test_bad_reports_are_named_and_the_rest_is_merged(write, merge, tmp_path):
    write(0, 8)
    write(1, 8, "leak")
    write(1, 8, name="rank1.old.json", started_at="2027-01-02T14:59:59Z")
    write(2, 8, complete=False, end={"kind": "running"})
    write(4, 8, started_at="2027-01-01T15:00:00Z")
    write(12, 16, "leak", started_at="2027-01-01T15:00:00Z")
    write(None, 0, name="ranknone.json", edit=lambda report: report["processes"][0].pop("rank"))
    (tmp_path / "rank3.json").write_text((tmp_path / "rank0.json").read_text()[:200])
    (tmp_path / "rank5.json").mkdir()
    merged = merge("rank*.json")
    assert merged.status == 1
    assert merged.out.startswith("memwatch: merge of 4 of 8 ranks: rank 1 ran out of memory\n")
    left_out = {entry["file"]: entry["reason"] for entry in merged.report["left_out"]}
    assert left_out == {
        "rank1.old.json": "duplicate",
        "rank12.json": "other_job",
        "rank3.json": "unreadable",
        "rank5.json": "unreadable",
        "ranknone.json": "no_rank",
    }
    text = flowing(merged.out)
    for words in [*left_out, "missing ranks 3, 5-7", "unfinished: rank 2", "stale? rank 4", LEAK]:
        assert words in text


def test_resident_memory_that_was_not_measured_is_not_zero(write, merge):
    write(0, 3, "leak", peak_rss_bytes=4 * MIB)
    write(1, 3, peak_rss_bytes=0)
    assert "RSS" not in merge("rank*.json").out.split("\nmemwatch: ")[0]
    write(2, 3, peak_rss_bytes=2 * MIB, peak_rss_is_lower_bound=True)
    assert "RSS 4.00 MiB+ 2.00 MiB+ 2.00 MiB+ 2.00 MiB+" in flowing(merge("rank*.json").out)


def test_one_rank_alone(write, merge):
    write(3, 4, "leak")
    text = flowing(merge("rank*.json").out)
    assert "missing ranks 0-2" in text and "[address_space_limit]" in text


def test_nothing_to_merge(unwatched, memwatch):
    run = unwatched(memwatch, "merge", "rank*.json")
    assert (run.status, run.out) == (1, "")
    assert "rank*.json" in run.err and "No such file" in run.err


def test_odd_names_and_sizes_stay_text(write, merge):
    write(0, 2**63, host="a\x1b[2Jb\nmemwatch: forged", name="rank\x1b.json")
    merged = merge("rank*.json")
    assert "\x1b" not in merged.out and "\nmemwatch: forged" not in merged.out
    assert merged.report["missing"] == [{"first": 1, "last": 2**63 - 1}]


def test_a_thousand_reports_in_little_memory(samples, unwatched, memwatch, tmp_path):
    """Held all at once, their 40,000 sites and 200,000 frames would not fit in the limit."""
    generator = random.Random(8)
    guilty = generator.randrange(1000)
    stacks = [
        [{"function": f"layer_{site}_{depth}", "file": "model.c", "line": 1} for depth in range(5)]
        for site in range(40)
    ]
    for rank in range(1000):
        report = json.loads(samples["leak" if rank == guilty else "fine"])
        sites = report["processes"][0]["sites"]
        for stack in stacks:
            sites.append({**sites[0], "frames": stack, "bytes_at_peak": generator.randrange(9999)})
        report |= {"rank": rank, "rank_count": 1000}
        (tmp_path / f"rank{rank}.json").write_text(json.dumps(report))
    files = [f"rank{rank}.json" for rank in range(1000)]
    run = unwatched(memwatch, "merge", *files, limits={resource.RLIMIT_DATA: 24 * MIB})
    assert (run.status, run.err) == (0, "")
    assert run.out.startswith(f"memwatch: merge of 1,000 ranks: rank {guilty} ran out of memory\n")
    assert f"exit 0: ranks 0-{guilty - 1}, {guilty + 1}-999" in run.out
    assert f"1.00 MiB {LEAK}" in flowing(run.out)
    assert len(run.out.splitlines()) < 35


@pytest.mark.parametrize("stored_by_first_release", [False, True])
def test_one_ranks_warning_is_not_anothers(
    watch, programs, merge, tmp_path, stored_by_first_release
):
    warned = f"(ulimit -v {400 * 1024}; RANK=0 exec {programs.hog} hold_briefly 200)"
    script = f"export WORLD_SIZE=2; {warned}; RANK=1 {programs.hog} die 1; :"
    report = watch("sh", "-c", script, WARN_AT="50%").report
    (warning,) = alarms(report, "warning")
    assert {
        p["rank"]
        for p in report["processes"]
        if p["pid"] == warning["limit"]["pid"] and "rank" in p
    } == {0}
    if stored_by_first_release:
        del warning["limit"]["pid"]
    (tmp_path / "launcher.json").write_text(json.dumps(report))
    merged = merge("launcher.json")
    assert fates(merged) == {0: "succeeded", 1: "stopped"}
    assert "warning" not in merged.out
