"""Runs the CUDA test programs over the mock driver."""

import pytest


@pytest.fixture(scope="session")
def programs(build):
    folder = build / "tests/cuda/programs"
    if not (folder / "loader").exists():
        pytest.skip("built without the CUDA headers")
    return folder


@pytest.fixture(scope="session")
def mock_env(programs):
    return {"LD_LIBRARY_PATH": f"{programs.parent / 'mock'}:{programs}"}


@pytest.fixture
def on_mock(watch, programs, mock_env):
    """on_mock(program, scenarios..., env={}, status=0, TOP=3) -> Run"""

    def run(program, *arguments, env=None, status=0, **options):
        done = watch(programs / program, *arguments, env={**mock_env, **(env or {})}, **options)
        assert done.status == status, done.err
        return done

    return run
