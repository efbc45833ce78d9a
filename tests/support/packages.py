"""What the tests of the packages and of the recipes share."""

from support import ROOT

SYSROOT = ROOT / ".deps/package/toolchain/x86_64-conda-linux-gnu/sysroot"


def newest(pattern):
    return max((ROOT / "dist").glob(pattern), key=lambda path: path.stat().st_mtime)


def check_diagnosis(run):
    """Of tests/programs/train.cpp, run under ulimit -v."""
    assert run.status == 1, run.err
    assert "operator new failed" in run.err and "[address_space_limit]" in run.err
    diagnosis, summary = run.err.split("memwatch: summary of")
    assert "Model::forward (train.cpp:22)" in diagnosis
    assert "Model::forward (train.cpp:22)" in summary
