"""The recipes, as docs/recipes.md gives them."""

import json
import re
import shutil
import subprocess

import pytest

from support import ROOT
from support.packages import check_diagnosis
from support.runs import output_of

pytestmark = pytest.mark.package

LINTERS = ROOT / ".deps/package/linters/bin"
# Asks for more than the recipes' budget, and touches none of it.
GREEDY = "block = bytes(3 << 30)"
EXHAUST = "#!/bin/sh\nulimit -v 400000\nexec train --steps 1000\n"


def recipe(heading, language):
    section = (ROOT / "docs/recipes.md").read_text().split(f"\n## {heading}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def parsed(text):
    import yaml  # The other slow suites collect this file without installing it.

    return yaml.safe_load(text)


def write_program(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.fixture
def shell(unwatched, prefix, tmp_path):
    """Runs a line with the tarball on the path, beside a ci/test.sh that breaks the budget."""
    write_program(tmp_path / "ci/test.sh", f"#!/bin/sh\npython3 -c '{GREEDY}'\n")
    variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "GITHUB_STEP_SUMMARY": tmp_path / "step.md"}
    return lambda line: unwatched("bash", "-ec", line, env=variables)


def test_github_actions(shell, tmp_path):
    text = recipe("GitHub Actions", "yaml")
    output_of(LINTERS / "actionlint", "-", input=text)
    steps = parsed(text)["jobs"]["test"]["steps"]
    assert shell(steps[2]["run"]).status == 86
    assert "budget" in (tmp_path / "step.md").read_text().lower()
    assert len(list(tmp_path.glob(steps[3]["with"]["path"]))) == 2


def test_gitlab(shell, tmp_path):
    (tmp_path / "ci.yml").write_text(text := recipe("GitLab CI", "yaml"))
    schema = "--builtin-schema=vendor.gitlab-ci"
    output_of(LINTERS / "check-jsonschema", schema, tmp_path / "ci.yml")
    job = parsed(text)["test"]
    assert shell(job["script"][1]).status == 86
    assert all((tmp_path / name).exists() for name in job["artifacts"]["paths"])


@pytest.fixture
def image(old_system):
    """Lays the old system out as the Dockerfile says, and returns its instructions."""
    lines = dict(line.split(" ", 1) for line in recipe("Docker", "dockerfile").splitlines())
    archive, folder = lines["ADD"].split()
    archive = ROOT / archive.replace("tools/", "dist/")
    subprocess.run(["tar", "-xf", archive, "-C", f"{old_system}{folder}"], check=True)
    write_program(old_system / "ci/test.sh", EXHAUST)
    return {**lines, "PATH": lines["ENV"].removeprefix("PATH=").replace("$PATH", "/bin")}


def test_docker(inside, image):
    command = json.loads(image["ENTRYPOINT"]) + json.loads(image["CMD"])
    check_diagnosis(inside(*command, path=image["PATH"]))


def test_kubernetes(inside, image, old_system, tmp_path):
    (tmp_path / "job.yaml").write_text(text := recipe("Kubernetes", "yaml"))
    output_of(LINTERS / "kubernetes-validate", "--strict", tmp_path / "job.yaml")
    (container,) = parsed(text)["spec"]["template"]["spec"]["containers"]
    check_diagnosis(inside(*container["command"], path=image["PATH"]))
    (report,) = old_system.glob(f".{container['volumeMounts'][0]['mountPath']}/*.json")
    assert json.loads(report.read_text())["complete"]


def test_ctest(shell, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(sample NONE)\nenable_testing()\n"
        f'add_test(NAME greedy COMMAND /usr/bin/python3 -c "{GREEDY}")\n'
    )
    output_of(shutil.which("cmake"), "-S", tmp_path, "-B", tmp_path / "build")
    run = shell(recipe("ctest", "sh"))
    assert (run.status, "100% tests passed" in run.out) == (86, True)
    assert "python3[" in run.err


def test_pytest(shell, tmp_path):
    (tmp_path / "conftest.py").write_text(recipe("pytest", "python"))
    (tmp_path / "test_it.py").write_text(f"def test_greedy():\n    {GREEDY}\n")
    run = shell(recipe("pytest", "sh"))
    assert (run.status, "1 passed" in run.out) == (86, True)
    assert "test_it.py:2" in run.err and "test_it.py::test_greedy" in run.err
    assert shell("python3 -m pytest").status == 0
