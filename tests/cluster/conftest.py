import json

import pytest
from cluster_support import LAUNCHER_VARIABLES


@pytest.fixture(scope="session")
def clean_env(clean_env):
    """The tests themselves may be running in a cluster job."""
    return {
        name: value for name, value in clean_env.items() if not name.startswith(LAUNCHER_VARIABLES)
    }


@pytest.fixture(scope="session")
def rank_program(build):
    return build / "tests/cluster/rank"


@pytest.fixture
def merge(unwatched, build, tmp_path):
    """merge(pattern, flags...) -> Run, whose report is the output of --format json."""

    def run(pattern, *flags, limits=None):
        files = sorted(path.name for path in tmp_path.glob(pattern))
        done = unwatched(build / "memwatch", "merge", *flags, *files, limits=limits)
        as_json = unwatched(build / "memwatch", "merge", "--format=json", *files, limits=limits)
        assert as_json.status == done.status, as_json.err
        assert [line for line in done.out.splitlines() if len(line) > 100 and line[0] == " "] == []
        done.report = json.loads(as_json.out or "null")
        return done

    return run
