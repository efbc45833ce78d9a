"""Runs each target in tests/fuzz. An input that fails is left in build/fuzz/found, and the fuzzer
in build/fuzz/tests/fuzz replays it."""

import re
import shutil

import pytest

from support import ROOT
from support.runs import output_of

pytestmark = pytest.mark.fuzz

SEED_SCRIPTS = sorted((ROOT / "tests/fuzz").glob("*.seeds"))


@pytest.mark.parametrize("seeds", SEED_SCRIPTS, ids=lambda path: path.stem)
def test_no_input_breaks_the_reader(request, unwatched, build, seeds):
    out, name = build / "fuzz", seeds.stem
    corpus = out / "corpus" / name
    if seconds := request.config.getoption("--seconds"):
        effort = [f"-max_total_time={seconds}"]
    else:
        effort = ["-seed=1", "-runs=20000", "-max_total_time=15"]
        shutil.rmtree(corpus, ignore_errors=True)
    for folder in (corpus, out / "found"):
        folder.mkdir(parents=True, exist_ok=True)
    output_of(seeds, build, corpus)

    flags = [*effort, "-timeout=60", "-print_funcs=0", f"-artifact_prefix={out}/found/{name}-"]
    # binutils has it, where llvm-symbolizer would be one more large package.
    env = {"ASAN_SYMBOLIZER_PATH": shutil.which("addr2line")}
    run = unwatched(out / f"tests/fuzz/{name}_fuzzer", *flags, corpus, env=env, timeout=None)
    if run.status != 0:
        pytest.fail(re.sub(r"(?m)^#\d.*\n", "", run.err), pytrace=False)
    print(f"{name}: {run.err.splitlines()[-1]}")
