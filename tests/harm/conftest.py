import os
import signal
import subprocess
import uuid

import pytest
from harm_support import MARK, marked_processes, wait_until


@pytest.fixture(scope="session")
def programs(build):
    return build / "tests/harm"


@pytest.fixture
def start(library, clean_env, tmp_path):
    """start(command..., env={}, Popen's keywords) -> a watched Popen on pipes, with watcher()."""
    mark = uuid.uuid4().hex
    jobs = []

    def watcher():
        others = {job.pid for job in jobs}
        found = marked_processes(mark).items()
        # Its helpers, which have the same name, come later.
        return min((p for p, name in found if name == "memwatch" and p not in others), default=0)

    def start_job(*command, env=None, **keywords):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        job = subprocess.Popen(
            [str(word) for word in command],
            env={**clean_env, MARK: mark, "LD_PRELOAD": str(library), **(env or {})},
            cwd=tmp_path,
            text=True,
            **{**pipes, **keywords},
        )
        job.watcher = lambda: wait_until(watcher) or pytest.fail("no watcher started")
        jobs.append(job)
        return job

    yield start_job
    wait_until(lambda: not marked_processes(mark), 10)
    left = marked_processes(mark)
    for pid in left:
        os.kill(pid, signal.SIGKILL)
    assert left == {}
