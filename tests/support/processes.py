"""Finds, waits for and ends the processes that a test started."""

import contextlib
import os
import select
import signal
import socket
import time
from pathlib import Path

MARK = "TEST_PROCESS_MARK"


def wait_until(condition, seconds=30):
    """The condition's last value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return result


def marked_processes(mark):
    """{pid: name} of the live processes that have MARK=mark in their environment."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if f"{MARK}={mark}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                found[int(pid)] = Path(f"/proc/{pid}/comm").read_text().strip()
    return found


def kill_leftovers(mark):
    """Kills the marked processes that do not end by themselves, and returns their names."""
    wait_until(lambda: not marked_processes(mark), 10)
    left = marked_processes(mark)
    for pid in left:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return sorted(left.values())


def kill_and_wait(pid):
    """For a process that is no child of this one."""
    handle = os.pidfd_open(pid)
    signal.pidfd_send_signal(handle, signal.SIGKILL)
    select.select([handle], [], [])
    os.close(handle)


def state_of(pid):
    """The letter that ps shows."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
