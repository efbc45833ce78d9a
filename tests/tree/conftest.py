import json
from pathlib import Path

import jsonschema
import pytest

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())


@pytest.fixture(scope="session")
def programs(build):
    return build / "tests/tree"


@pytest.fixture(scope="session")
def valid():
    """Checks a report against the schema, and returns it."""
    validator = jsonschema.Draft202012Validator(SCHEMA)

    def check(report):
        validator.validate(report)
        return report

    return check
