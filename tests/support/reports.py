"""Looks things up in JSON reports."""

import json

SITE_FIGURES = "live_bytes bytes_at_peak allocated_bytes freed_bytes allocations frees".split()


def reports_in(folder):
    """The ranks' reports, by file name without its ending."""
    return {path.stem: json.loads(path.read_text()) for path in sorted(folder.glob("rank*.json"))}


def fates(merged):
    return {rank["rank"]: rank["fate"] for rank in merged.report["ranks"]}


def alarms(report, kind):
    return [alarm for alarm in report["alarms"] if alarm["kind"] == kind]


def only_failure(process):
    (failure,) = process["failures"]
    return failure


def cuda_usage(process):
    """Allocated bytes, allocations and live bytes, for each CUDA space."""
    return {
        space: (figures["allocated_bytes"], figures["allocations"], figures["live_bytes"])
        for space, figures in process["memory"].items()
        if space not in ("heap", "mapped")
    }


def functions(entry):
    return [frame.get("function") for frame in entry["frames"]]


def called_by(entry, function):
    return any(name and name.split("::")[-1] == function for name in functions(entry))


def sites_in(process, space="heap"):
    return [site for site in process["sites"] if site["space"] == space]


def site_of(sites, function):
    (site,) = [site for site in sites if function in functions(site)]
    return site


def live_under(entries, space, function):
    return sum(e["live_bytes"] for e in entries if e["space"] == space and called_by(e, function))


def figures_of(process, function):
    """The sum over the stacks on which `function` itself called the allocator."""
    sites = [site for site in sites_in(process) if functions(site)[:1] == [function]]
    largest = max((site["largest_bytes"] for site in sites), default=0)
    totals = {name: sum(site[name] for site in sites) for name in SITE_FIGURES}
    return {**totals, "largest_bytes": largest}


def check_scale_totals(report, scenario, size):
    """Of a scenario in scale.cpp."""
    root = report["processes"][0]
    counted = figures_of(root, "counted")
    blocks = size * 100 if scenario.startswith("threads") else size
    if scenario == "distinct_stacks":
        # Most of these have no site of their own. The C++ runtime keeps one block.
        heap = root["memory"]["heap"]
        assert (heap["allocations"], heap["frees"]) == (blocks + 1, blocks)
    else:
        counts = [counted[name] for name in ("allocations", "frees")]
        assert counts == [blocks, blocks]
    if scenario == "live_blocks":
        assert counted["bytes_at_peak"] == blocks * 24
    if scenario == "fork_storm":
        assert report["process_count"] == size + 1
        assert report["memory"]["heap"]["large"]["allocations"] == size
    assert [note for note in report["notes"] if "lower bounds" in note or "limit of" in note] == []
