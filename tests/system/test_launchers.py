"""The real mpirun, torchrun and srun, on this host's loopback."""

import getpass
import os
import subprocess
from contextlib import ExitStack

import pytest

from support import PROGRAMS
from support.processes import free_port, wait_until
from support.reports import fates, reports_in
from support.runs import environment
from support.text import flowing, line_of, place_of

pytestmark = pytest.mark.launchers

LEAK = place_of("rank.c", "keep_batch", "malloc(kMiB)")
MPIRUN = [
    *"mpirun --allow-run-as-root --oversubscribe -n 4".split(),
    *"--mca pml ob1 --mca btl self,tcp --mca plm isolated".split(),
    *"--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo".split(),
]
ARRANGEMENTS = ["preloaded launcher", "supervised launcher", "preloaded ranks", "supervised ranks"]


@pytest.fixture
def run_job(unwatched, memwatch, library, tmp_path):
    """Runs a job with memwatch around its launcher, or around each of its ranks."""

    def run(arrangement, launcher, program, ranks, env=None):
        way, _, part = arrangement.partition(" ")
        wrapper = {
            "preloaded": ["env", f"LD_PRELOAD={library}", "MEMWATCH_JSON=rank%r.json"],
            "supervised": [memwatch, "run", "--json", "rank%r.json", "--"],
        }[way]
        words = wrapper + launcher if part == "launcher" else launcher + wrapper
        done = unwatched(*words, *program, env=env, timeout=600)
        # A rank's watcher outlives a rank that its launcher has stopped.
        assert wait_until(
            lambda: all(report["complete"] for report in reports_in(tmp_path).values()), 60
        )
        found = {name: (r["rank"], r["rank_count"]) for name, r in reports_in(tmp_path).items()}
        assert found == {f"rank{rank}": (rank, ranks) for rank in range(ranks)}, done.err
        return done

    return run


@pytest.fixture(scope="module")
def mpi_program(tmp_path_factory):
    path = tmp_path_factory.mktemp("mpi") / "rank"
    flags = ["-g", "-O2", "-fno-builtin", "-DWITH_MPI"]
    subprocess.run(["mpicc.openmpi", *flags, PROGRAMS / "rank.c", "-o", path], check=True)
    return path


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_open_mpi(run_job, merge, mpi_program, arrangement):
    run = run_job(arrangement, MPIRUN, [mpi_program, "OMPI_COMM_WORLD_RANK", 2, "leak"], 4)
    assert run.status != 0
    assert "Cannot allocate memory) rank 2 cause" in flowing(run.err)
    merged = merge("rank*.json")
    assert "merge of 4 ranks: rank 2 ran out of memory\n" in merged.out
    assert [site["site"] for site in merged.report["sites"]] == [LEAK]


def test_open_mpi_that_succeeds(run_job, merge, mpi_program):
    run = run_job(ARRANGEMENTS[0], MPIRUN, [mpi_program, "OMPI_COMM_WORLD_RANK", 3, "grow"], 4)
    assert run.status == 0
    assert "ranks exit 0: ranks 0-3" in flowing(run.err)
    assert "none failed; rank 3 is the heaviest" in merge("rank*.json").out


@pytest.mark.parametrize("arrangement", ["preloaded launcher", "supervised ranks"])
def test_torchrun(run_job, merge, arrangement):
    python = os.environ["TORCH_PYTHON"]
    launcher = [python, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    launcher += [
        "--master-addr=127.0.0.1",
        "--local-addr=127.0.0.1",
        f"--master-port={free_port()}",
    ]
    env = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1}
    run_job(arrangement, launcher, [python, PROGRAMS / "python/train_ranks.py"], 2, env)
    merged = merge("rank*.json")
    assert "merge of 2 ranks: rank 1 ran out of memory\n" in merged.out
    line = line_of("python/train_ranks.py", "history.append")
    assert f"train_ranks.py:{line}" in merged.report["sites"][0]["site"]


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """A cluster of one node that lives in a temporary folder. Yields its clients' variables."""
    folder = tmp_path_factory.mktemp("slurm")
    user = getpass.getuser()
    (folder / "slurm.conf").write_text(f"""
        ClusterName=test
        SlurmctldHost=localhost(127.0.0.1)
        SlurmctldPort={free_port()}
        SlurmdPort={free_port()}
        CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
        SlurmUser={user}
        SlurmdUser={user}
        AuthType=auth/munge
        AuthInfo=socket={folder}/munge.socket
        ProctrackType=proctrack/pgid
        TaskPlugin=task/none
        MpiDefault=none
        MailProg=/bin/true
        SlurmdParameters=config_overrides
        StateSaveLocation={folder}
        SlurmdSpoolDir={folder}
        SlurmctldPidFile={folder}/controller.pid
        SlurmdPidFile={folder}/node.pid
        NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=4
        PartitionName=all Nodes=node Default=YES
    """)
    (folder / "munge.key").write_bytes(os.urandom(128))
    (folder / "munge.key").chmod(0o600)
    names = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    munge = ["munged", "--foreground", "--force"]
    munge += [f"--{flag}={folder}/munge.{ending}" for flag, ending in names.items()]
    variables = {"SLURM_CONF": str(folder / "slurm.conf")}
    env = environment({**variables, "PATH": os.environ["PATH"] + ":/usr/sbin"})
    with ExitStack() as daemons:
        for command in [munge, ["slurmctld", "-D"], ["slurmd", "-D", "-N", "node"]]:
            daemons.callback(daemons.enter_context(subprocess.Popen(command, env=env)).terminate)
            assert wait_until((folder / "munge.socket").exists, 60)
        ask = ["sinfo", "--noheader", "--format=%t"]
        assert wait_until(
            lambda: subprocess.run(ask, env=env, capture_output=True).stdout == b"idle\n", 60
        )
        yield variables


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_slurm(run_job, merge, slurm, programs, arrangement):
    run_job(arrangement, ["srun", "-n", 4], [programs.rank, "SLURM_PROCID", 1, "leak"], 4, slurm)
    merged = merge("rank*.json")
    assert fates(merged) == {0: "succeeded", 1: "out_of_memory", 2: "succeeded", 3: "succeeded"}
    assert [site["site"] for site in merged.report["sites"]] == [LEAK]


def test_a_slurm_batch_script_is_not_a_rank(unwatched, slurm, programs, library, tmp_path):
    (tmp_path / "job.sh").write_text(f"""#!/bin/sh
        export LD_PRELOAD={library} MEMWATCH_JSON=rank%r.json
        srun {programs.rank} SLURM_PROCID 0 grow
    """)
    assert unwatched("sbatch", "--wait", "-n", 2, "job.sh", env=slurm).status == 0
    reports = reports_in(tmp_path)
    assert list(reports) == ["rank0", "rank1"]
    assert {process["name"] for process in reports["rank0"]["processes"]} == {"rank"}
