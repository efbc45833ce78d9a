import os
import time
from pathlib import Path

MIB = 1024 * 1024
MARK = "HARM_TEST_MARK"


def summaries(text):
    return text.count("memwatch: summary of ")


def flowing(text):
    """Without the line breaks that wrapping added."""
    return " ".join(text.split())


def sum_of(process, function, figure):
    """Over the stacks on which `function` itself called the allocator."""
    sites = [site for site in process["sites"] if site["frames"]]
    return sum(site[figure] for site in sites if site["frames"][0].get("function") == function)


def marked_processes(mark):
    """{pid: name} of the live processes that have MARK=mark in their environment."""
    found = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            if f"{MARK}={mark}".encode() in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                found[int(pid)] = Path(f"/proc/{pid}/comm").read_text().strip()
        except OSError:
            continue
    return found


def wait_until(condition, seconds=30):
    """The condition's last value."""
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return result


def state_of(pid):
    """The letter that ps shows, or none for a process that is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return None


def check_totals(report, scenario, size):
    """Of a scenario in scale.cpp."""
    root = report["processes"][0]
    blocks = size * 100 if scenario.startswith("threads") else size
    if scenario == "distinct_stacks":
        # Most of these have no site of their own. The C++ runtime keeps one block.
        heap = root["memory"]["heap"]
        assert (heap["allocations"], heap["frees"]) == (blocks + 1, blocks)
    else:
        counts = [sum_of(root, "counted", name) for name in ("allocations", "frees")]
        assert counts == [blocks, blocks]
    if scenario == "live_blocks":
        assert sum_of(root, "counted", "bytes_at_peak") == blocks * 24
    if scenario == "fork_storm":
        assert report["process_count"] == size + 1
        assert report["memory"]["heap"]["large"]["allocations"] == size
    assert [note for note in report["notes"] if "lower bounds" in note or "limit of" in note] == []
