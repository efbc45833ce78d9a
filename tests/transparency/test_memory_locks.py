"""mlockall locks what it does unwatched, and none of memwatch."""

import os
import resource

import pytest

from support import KIB, MIB

pytestmark = pytest.mark.host_system

CURRENT, FUTURE, ON_FAULT = 1, 2, 4
USUAL = {resource.RLIMIT_MEMLOCK: 8 * MIB}
LIMITED = ["setpriv", "--bounding-set=-ipc_lock"] if os.geteuid() == 0 else []


@pytest.fixture
def both(watch, unwatched, programs):
    """both(scenario, argument) -> the unwatched run and the watched one."""
    if os.geteuid() != 0 and 0 <= resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] < 8 * MIB:
        pytest.skip("the limit on locked memory is below 8 MiB")

    def run(*arguments, before=LIMITED):
        runs = [
            how(*before, programs.locks, *arguments, limits=USUAL) for how in (unwatched, watch)
        ]
        assert [each.status for each in runs] == [0, 0], runs
        return runs

    return run


@pytest.mark.parametrize("before", [LIMITED, []], ids=["limited", "as_started"])
@pytest.mark.parametrize("flags", [*range(8), 8 | CURRENT])
def test_every_flag(both, flags, before):
    plain, run = both("with_flags", flags, before=before)
    assert plain.out.startswith("result 0") == (flags not in (0, ON_FAULT) and flags < 8)
    assert run.out == plain.out


def test_a_program_that_is_too_big_is_still_refused(both):
    plain, run = both("too_big", CURRENT | FUTURE)
    assert plain.out.startswith("result -1, errno 12")
    assert run.out == plain.out


def test_a_second_call_ends_future_locks(both):
    plain, run = both("ends_future_locks", CURRENT)
    assert plain.out.endswith("after: locked 0, resident 0\n")
    assert run.out == plain.out


@pytest.mark.parametrize("before", [LIMITED, []], ids=["limited", "as_started"])
def test_later_tables_are_not_locked(both, before):
    plain, run = both("grows_tables", 15_000, before=before)
    (locked, _, _), (watched_locked, resident, size) = (
        [int(number) * KIB for number in each.out.split()] for each in (plain, run)
    )
    assert watched_locked == pytest.approx(locked, abs=64 * KIB)
    assert size > 12 * MIB
    assert resident < size - 3 * MIB
    assert (run.report["notes"], "15,000  descend (locks.cpp" in run.err) == ([], True)
