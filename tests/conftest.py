"""The fixtures that every suite may use. Each report that a test produces is held to the schema and
read back without the test asking; see support/checks.py."""

import copy
import json
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import ROOT, checks
from support.processes import MARK, kill_leftovers, marked_processes, wait_until
from support.runs import environment, run_in


def pytest_addoption(parser):
    parser.addoption("--build-dir", default=ROOT / "build", type=lambda path: Path(path).resolve())
    parser.addoption("--times", type=int, help="run each test this many times in a row")
    parser.addoption("--seconds", type=int, help="fuzz each target for this long")
    parser.addoption("--gpu", action="store_true", help="use the real driver, and not the mock")


def pytest_configure():
    # Programs inherit an ignored signal, as under nohup or in a shell's background job.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def pytest_generate_tests(metafunc):
    if times := metafunc.config.getoption("--times"):
        metafunc.fixturenames.append("repetition")
        metafunc.parametrize("repetition", range(times))


def pytest_runtest_teardown():
    checks.noted.clear()  # A test that failed must not leave its reports to the next.


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """Runs after the test's body, so that a bad report fails the test itself."""
    if folder := item.funcargs.get("tmp_path"):
        checks.note_folder(folder)
    checks.check_noted(item.config.getoption("--build-dir") / "memwatch")


@pytest.fixture(scope="session")
def build(request):
    return request.config.getoption("--build-dir")


@pytest.fixture(scope="session")
def library(build):
    return build / "libmemwatch.so"


@pytest.fixture(scope="session")
def memwatch(build):
    return build / "memwatch"


@pytest.fixture(scope="session")
def programs(build):
    """programs.hog is what tests/programs/hog.cpp was built into."""
    paths = (build / "tests/programs").iterdir()
    return SimpleNamespace(**{path.stem: path for path in paths if path.is_file()})


@pytest.fixture
def lone_library(library, tmp_path):
    """A copy with no `memwatch` beside it."""
    folder = tmp_path / "elsewhere" / "lib"
    folder.mkdir(parents=True)
    return shutil.copy(library, folder)


@pytest.fixture(params=["preload", "memwatch run"])
def launcher(request, memwatch):
    """What goes before a watched command. `memwatch` itself ignores the preload."""
    return [] if request.param == "preload" else [memwatch, "run", "--"]


@pytest.fixture
def unwatched(tmp_path):
    """unwatched(program, arguments..., env={}, limits={resource.RLIMIT_AS: n}) -> Run"""

    def run(*command, env=None, **keywords):
        return run_in(tmp_path, *command, env=environment(env), **keywords)

    return run


@pytest.fixture
def watch(library, tmp_path):
    """As unwatched, with the library preloaded, and `allocator` behind it. Other keywords are
    options, as in TOP=3."""

    def run(*command, env=None, limits=None, timeout=120, allocator="", **options):
        path = Path(tempfile.mkdtemp(dir=tmp_path)) / "report.json"
        variables = {"LD_PRELOAD": f"{library} {allocator}".strip(), **(env or {})}
        env = environment(variables, **{"JSON": path, **options})
        done = run_in(tmp_path, *command, env=env, limits=limits, timeout=timeout).load_report(path)
        checks.check_text(done.err)
        if done.report is not None:
            checks.check_figures(done.report)
        return done

    return run


@pytest.fixture
def start(library, tmp_path):
    """start(command..., env={}, TOP=3, Popen's keywords) -> a watched Popen on pipes, once it has
    printed the line `says`. Its watcher() is a pid. Nothing may outlive the end of its input."""
    mark = uuid.uuid4().hex
    jobs = []

    def watcher():
        others = {job.pid for job in jobs}
        found = marked_processes(mark).items()
        # Its helpers, which have the same name, come later.
        return min((p for p, name in found if name == "memwatch" and p not in others), default=0)

    def start_job(*command, env=None, says=None, **keywords):
        checks.note_folder(tmp_path)  # Before this job replaces an earlier one's report.
        options = {name: keywords.pop(name) for name in list(keywords) if name.isupper()}
        job = subprocess.Popen(
            [str(word) for word in command],
            env=environment({MARK: mark, "LD_PRELOAD": library, **(env or {})}, **options),
            cwd=tmp_path,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | keywords,
        )
        job.watcher = lambda: wait_until(watcher) or pytest.fail("no watcher started")
        jobs.append(job)
        assert says is None or job.stdout.readline() == f"{says}\n"
        return job

    yield start_job
    for job in jobs:
        job.stdin.close()
    assert kill_leftovers(mark) == []


@pytest.fixture(scope="session")
def cuda_programs(build):
    folder = build / "tests/programs/cuda"
    if not (folder / "loader").exists():
        pytest.skip("built without the CUDA headers")
    return folder


@pytest.fixture
def on_mock(watch, cuda_programs):
    """on_mock(program, scenarios..., env={}, status=0, TOP=3) -> Run, over the mock driver."""

    def run(program, *arguments, env=None, status=0, **options):
        env = {"LD_LIBRARY_PATH": f"{cuda_programs}/mock:{cuda_programs}", **(env or {})}
        done = watch(cuda_programs / program, *arguments, env=env, **options)
        assert done.status == status, done.err
        return done

    return run


@pytest.fixture(scope="session")
def shop_reports():
    return {}


@pytest.fixture
def report_of(watch, programs, shop_reports):
    """report_of(argument, OPTION=value) -> a copy of the report of one real run of shop."""

    def report(*arguments, **options):
        key = (arguments, *options.items())
        if key not in shop_reports:
            shop_reports[key] = watch(programs.shop, *arguments, **options).report
            # Whether the watcher saw a site grow depends on how busy the machine is.
            for site in shop_reports[key]["processes"][0]["sites"]:
                site.pop("growing", None)
        return copy.deepcopy(shop_reports[key])

    return report


@pytest.fixture
def render(memwatch):
    """render(report, format, OPTION=value) -> bytes, through `memwatch report`."""

    def run(report, name, **options):
        done = subprocess.run(
            [memwatch, "report", "--format", name, "-"],
            input=json.dumps(report).encode(),
            env=environment(**options),
            capture_output=True,
            check=False,
        )
        assert (done.returncode, done.stderr) == (0, b"")
        checks.note_output(done.stdout)
        return done.stdout

    return run


@pytest.fixture
def merge(unwatched, memwatch, tmp_path):
    """merge(pattern, flags...) -> Run, whose report is the output of --format json."""

    def run(pattern, *flags):
        files = sorted(path.name for path in tmp_path.glob(pattern))
        done = unwatched(memwatch, "merge", *flags, *files)
        as_json = unwatched(memwatch, "merge", "--format=json", *files)
        assert as_json.status == done.status, as_json.err
        assert [line for line in done.out.splitlines() if len(line) > 100 and line[0] == " "] == []
        done.report = json.loads(as_json.out or "null")
        return done

    return run
