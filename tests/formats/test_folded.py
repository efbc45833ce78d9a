from collections import Counter

from support import MIB
from support.edits import ODD_NAMES, place, site_in, with_names
from support.large_report import large_report


def stacks(folded):
    lines = [line.rsplit(" ", 1) for line in folded.decode().split("\n")[:-1]]
    parsed = {tuple(stack.split(";")): int(count) for stack, count in lines}
    assert len(parsed) == len(lines)
    return parsed


def test_stacks_run_from_the_space_to_the_call_and_add_up_to_the_peak(report_of, render):
    report = report_of()
    found = stacks(render(report, "folded"))
    by_call = {stack[-1]: (stack[:2], stack[2].split()[0], size) for stack, size in found.items()}
    assert by_call[place("load_stock")] == (("heap", "shop"), "main", 48 * MIB)
    assert by_call[place("keep_receipt")] == (("heap", "shop"), "main", 16 * MIB)
    totals = Counter()
    for stack, size in found.items():
        totals[stack[0]] += size
    assert totals == report["peak_bytes"]


def test_processes_of_one_name_stay_apart(watch, programs, render):
    report = watch("sh", "-c", f"{programs.shop}; {programs.shop}; :").report
    holders = [s[1] for s in stacks(render(report, "folded")) if s[-1] == place("load_stock")]
    pids = [process["pid"] for process in report["processes"] if process["name"] == "shop"]
    assert sorted(holders) == sorted(f"shop[{pid}]" for pid in pids) and len(pids) == 2


def test_merged_stacks_claim_no_callers(report_of, render):
    report = report_of()
    site_in(report, "load_stock")["stacks"] = 3
    site_in(report, "keep_receipt")["frames"] = []
    found = stacks(render(report, "folded"))
    assert found["heap", "shop", "various callers", place("load_stock")] == 48 * MIB
    assert found["heap", "shop", "small sites, not told apart"] == 16 * MIB


def test_a_name_is_one_frame_on_one_line(report_of, render):
    names = [*ODD_NAMES, "two\nlines"]
    found = stacks(render(with_names(report_of(), names), "folded"))
    shown = [name.replace(";", ":").replace("\n", "?") for name in names]
    assert set(found) == {("heap", "shop", f"{name} (a.cpp:1)") for name in shown}


def test_a_name_does_not_pass_for_a_second_count(report_of, render):
    report = with_names(report_of(), ["step 2"])
    report["processes"][0]["sites"][0]["frames"][0]["language"] = "python"
    assert render(report, "folded") == b"heap;shop;a.cpp:1 step 2_ 4194304\n"


def test_no_bytes_are_lost_among_many_sites(render):
    report = large_report(3000, depth=12)
    assert sum(stacks(render(report, "folded")).values()) == report["peak_bytes"]["heap"]
