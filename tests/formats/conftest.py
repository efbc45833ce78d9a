import copy
import json
import subprocess

import pytest


@pytest.fixture(scope="session")
def shop(build):
    return build / "tests/formats/shop"


@pytest.fixture(scope="session")
def shop_reports():
    return {}


@pytest.fixture
def report_of(watch, shop, shop_reports):
    """report_of(argument, OPTION=value) -> a copy of the report of one real run of shop."""

    def report(*arguments, **options):
        key = (arguments, *options.items())
        if key not in shop_reports:
            shop_reports[key] = watch(shop, *arguments, **options).report
            # Whether the watcher saw a site grow depends on how busy the machine is.
            for site in shop_reports[key]["processes"][0]["sites"]:
                site.pop("growing", None)
        return copy.deepcopy(shop_reports[key])

    return report


@pytest.fixture
def render(memwatch, clean_env):
    """render(report, format, OPTION=value) -> bytes, through `memwatch report`."""

    def run(report, name, **options):
        done = subprocess.run(
            [memwatch, "report", "--format", name, "-"],
            input=json.dumps(report).encode(),
            env={**clean_env, **{f"MEMWATCH_{key}": str(value) for key, value in options.items()}},
            capture_output=True,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    return run
