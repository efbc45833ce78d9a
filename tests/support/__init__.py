"""The harness. tests/conftest.py makes fixtures of it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
FIXTURES = ROOT / "tests/fixtures"

KIB = 1024
MIB = 1024 * KIB
GIB = 1024 * MIB
IMPOSSIBLE = 4 * 10**15
ALLOCATORS = [
    pytest.param(name, marks=pytest.mark.host_system)
    for name in ("libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so")
]

pytest.register_assert_rewrite(
    "support.checks", "support.packages", "support.reports", "support.text"
)
