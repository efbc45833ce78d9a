"""Reads the CUDA parts of one process in a JSON report."""

MIB = 1 << 20


def usage(process):
    """Allocated bytes, allocations and live bytes, for each CUDA space."""
    return {
        space: (figures["allocated_bytes"], figures["allocations"], figures["live_bytes"])
        for space, figures in process["memory"].items()
        if space not in ("heap", "mapped")
    }


def functions(entry):
    return [frame.get("function") for frame in entry["frames"]]


def only_failure(process):
    (failure,) = process["failures"]
    return failure


def live_under(entries, space, function):
    return sum(e["live_bytes"] for e in entries if e["space"] == space and called_by(e, function))


def called_by(entry, function):
    return any(name and name.split("::")[-1] == function for name in functions(entry))
