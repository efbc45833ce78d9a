"""A pytest plugin: --times N runs each test N times in a row."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--times", type=int, required=True)


@pytest.fixture(autouse=True)
def repetition():
    pass


def pytest_generate_tests(metafunc):
    metafunc.parametrize("repetition", range(metafunc.config.getoption("--times")), indirect=True)
