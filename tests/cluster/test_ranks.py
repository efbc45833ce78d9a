"""Which rank a run or a process is, and where its files go. A shell stands in for the launcher."""

import shutil

import pytest

from support import MIB
from support.reports import fates, reports_in
from support.text import flowing, place_of

LEAK = place_of("rank.c", "keep_batch", "malloc(kMiB)")
SLURM_TASK = {"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2}
TORCHRUN = {"RANK": 5, "LOCAL_RANK": 1, "WORLD_SIZE": 8}
OPEN_MPI = {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 4}


@pytest.fixture
def launch(watch, programs):
    """Starts ranks as torchrun does, all at once, from one shell."""

    def run(ranks, guilty, way, count=None, before="", **keywords):
        variables = f"RANK=$rank LOCAL_RANK=0 WORLD_SIZE={count or len(ranks)}"
        loop = f"for rank in {' '.join(map(str, ranks))}"
        script = (
            f"{before}\n{loop}; do {variables} {programs.rank} RANK {guilty} {way} & done; wait"
        )
        return watch("sh", "-c", script, **keywords)

    return run


@pytest.mark.parametrize(
    ("variables", "rank", "count"),
    [
        (SLURM_TASK, 1, 2),
        (OPEN_MPI, 3, 4),
        (TORCHRUN, 5, 8),
        ({"PMI_RANK": 2, "PMI_SIZE": 3}, 2, 3),
        ({**SLURM_TASK, **TORCHRUN}, 5, 8),
        ({**SLURM_TASK, **OPEN_MPI}, 3, 4),
        ({"RANK": 0, "WORLD_SIZE": 2, **OPEN_MPI}, 3, 4),
        ({"RANK": " 7\r", "WORLD_SIZE": 2}, 7, None),
        ({"RANK": "captain", **SLURM_TASK}, 1, 2),
        ({"RANK": -1}, None, None),
        ({"RANK": 2**40}, None, None),
    ],
)
def test_the_innermost_launcher_names_the_rank(watch, tmp_path, variables, rank, count):
    run = watch("true", env=variables, JSON="rank%r.json")
    ((name, report),) = reports_in(tmp_path).items()
    assert (name, report["rank"], report.get("rank_count")) == (f"rank{rank or 0}", rank, count)
    assert (f" rank {rank}{f' of {count}' if count else ''}, on " in flowing(run.err)) == bool(rank)


def test_a_run_that_is_a_rank_says_so_in_its_diagnosis(watch, programs):
    run = watch(programs.rank, "RANK", 5, "leak", env=TORCHRUN)
    assert "Cannot allocate memory) rank 5 cause [address_space_limit]" in flowing(run.err)


def test_one_report_shows_the_rank_of_each_process(launch):
    run = launch(range(4), 2, "leak")
    assert (run.report["rank"], run.report["rank_count"]) == (None, 4)
    ends = {p["rank"]: p["end"]["code"] for p in run.report["processes"] if p["name"] == "rank"}
    assert ends == {0: 0, 1: 0, 2: 1, 3: 0}
    assert "rank" not in run.root
    text = flowing(run.err)
    assert "Cannot allocate memory) rank 2 cause" in text
    assert "ranks ran out of memory: rank 2 exit 0: ranks 0-1, 3" in text
    assert "], rank 2: exit 1" in text


def test_a_kill_names_its_rank(launch):
    assert "this process was in rank 1" in launch(range(2), 1, "die").err


def test_a_launchers_report_merges_like_those_of_its_ranks(launch, merge):
    launch(range(2), None, "grow", count=4, JSON="node0.json")
    launch(range(2, 4), 3, "leak", count=4, JSON="node1.json")
    merged = merge("node*.json")
    assert fates(merged) == {0: "succeeded", 1: "succeeded", 2: "succeeded", 3: "out_of_memory"}
    assert [site["site"] for site in merged.report["sites"]] == [LEAK]


def test_each_launched_rank_gets_its_own_files(launch, tmp_path, merge):
    run = launch(range(4), 2, "leak", JSON="rank%r.json", HTML="rank%r.html", LOG="rank%r.log")
    assert run.err == ""
    reports = reports_in(tmp_path)
    assert [report["rank"] for report in reports.values()] == [0, 1, 2, 3]
    for rank, report in enumerate(reports.values()):
        assert (report["complete"], report["end"]["code"]) == (True, int(rank == 2))
        assert {process["rank"] for process in report["processes"]} == {rank}
        assert (report["peak_bytes"]["heap"] == 9 * MIB) == (rank != 2)
        log = (tmp_path / f"rank{rank}.log").read_text()
        assert log.count("memwatch: summary of") == 1
        assert f"rank {rank} of 4" in flowing(log)
        assert ("malloc failed" in log) == (rank == 2)
    assert len(list(tmp_path.glob("rank*.html"))) == 4
    assert "rank 2 ran out of memory" in merge("rank*.json").out


@pytest.mark.parametrize("outer", [{}, SLURM_TASK])
def test_a_launcher_leaves_no_file_of_a_rank_that_it_did_not_start(launch, tmp_path, outer):
    launch([2, 3], None, "grow", count=4, before="sleep 0.2", env=outer, JSON="rank%r.json")
    assert list(reports_in(tmp_path)) == ["rank2", "rank3"]


def test_a_launcher_of_remote_ranks_keeps_off_rank_0(watch, tmp_path):
    shutil.copy("/bin/true", tmp_path / "srun")
    (tmp_path / "rank0.json").write_text("{}")
    watch("./srun", env={"SLURM_PROCID": 0}, JSON="rank%r.json")
    reports = reports_in(tmp_path)
    assert (reports["rank0"], reports["ranklauncher"]["rank"]) == ({}, None)


def test_a_launcher_that_runs_out_itself_keeps_its_report(launch, programs, tmp_path):
    before = f"STAGE=1 {programs.rank} STAGE 1 leak"
    launch(range(2), None, "grow", before=before, JSON="rank%r.json")
    reports = reports_in(tmp_path)
    assert list(reports) == ["rank0", "rank1", "ranklauncher"]
    assert any(process["failures"] for process in reports["ranklauncher"]["processes"])


@pytest.mark.parametrize(("outer", "rank"), [({}, 0), (SLURM_TASK, 1)])
def test_copying_the_rank_into_a_variable_launches_nothing(watch, tmp_path, outer, rank):
    watch("sh", "-c", f"RANK={rank} /bin/true; :", env=outer, JSON="rank%r.json")
    (report,) = reports_in(tmp_path).values()
    assert (report["rank"], report["process_count"]) == (rank, 2)


def test_no_rank_of_many_is_folded_away(launch, tmp_path):
    launch(range(40), None, "grow", JSON="rank%r.json")
    peaks = {r["rank"]: r["peak_bytes"]["heap"] for r in reports_in(tmp_path).values()}
    assert peaks == dict.fromkeys(range(40), 9 * MIB)


def test_a_rank_ends_as_the_process_that_was_launched(watch, programs, tmp_path):
    steps = f"{programs.rank} RANK 1 grow; for step in $(seq 30); do /bin/true; done; exit 7"
    watch("sh", "-c", f"RANK=1 sh -c '{steps}'; :", JSON="rank%r.json")
    report = reports_in(tmp_path)["rank1"]
    assert (report["end"]["code"], report["peak_bytes"]["heap"]) == (7, 73 * MIB)
