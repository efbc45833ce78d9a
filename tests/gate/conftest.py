import json
import subprocess
from pathlib import Path

import jsonschema
import pytest

SCHEMA = json.loads((Path(__file__).parents[2] / "docs/report.schema.json").read_text())


@pytest.fixture(scope="session")
def programs(build):
    return build / "tests/gate"


@pytest.fixture
def watch(watch):
    """Also holds the gate and the phases to the schema, and their text to 100 columns."""
    validator = jsonschema.Draft202012Validator(SCHEMA)

    def run(*command, **keywords):
        done = watch(*command, **keywords)
        assert [line for line in done.err.splitlines() if line[:1] == " " and len(line) > 100] == []
        if done.report is not None:
            brief = [
                {**process, "sites": [], "phases": process.get("phases", [])[:10]}
                for process in done.report["processes"][:3]
            ]
            validator.validate({**done.report, "processes": brief})
        return done

    return run


@pytest.fixture(params=["preload", "memwatch run"])
def launcher(request, memwatch):
    """What goes before a command. `memwatch` itself ignores the preload."""
    return [] if request.param == "preload" else [memwatch, "run", "--"]


@pytest.fixture
def start(clean_env, library, tmp_path):
    """start(command..., OPTION=value) -> a watched `gated N wait` that has said hello."""
    started = []

    def run(*command, **options):
        variables = {f"MEMWATCH_{name}": str(value) for name, value in options.items()}
        process = subprocess.Popen(
            command,
            env={**clean_env, **variables, "LD_PRELOAD": str(library)},
            cwd=tmp_path,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        started.append(process)
        assert process.stdout.readline() == "hello\n"
        return process

    yield run
    for process in started:
        process.kill()
        process.wait()
