"""With no watcher, the library reports by itself."""

import re
import resource

import pytest

from support import MIB
from support.runs import output_of
from support.text import diagnosis, headlines, heap_rows, line_of, site_rows, summaries


def test_alone_it_prints_the_headline_totals_and_top_sites(watch, programs, lone_library):
    limits = {resource.RLIMIT_AS: 96 * MIB}
    run = watch(
        programs.failures, "tiny_blocks", 16, env={"LD_PRELOAD": lone_library}, limits=limits
    )
    assert (run.status, summaries(run.err)) == (1, 1)
    assert "malloc failed: 16 bytes (16 B): ENOMEM (12, " in headlines(run.err)[0]
    assert int(heap_rows(run.err)["heap"][4].replace(",", "")) >= int(run.out)
    assert "watcher" in run.err
    assert "MEMWATCH_JSON" in run.err

    top = site_rows(run.err)[0]
    assert f"{int(run.out):,}" in top
    offset = re.search(r"failures\+(0x\w+)", top)[1]
    place = output_of("addr2line", "-e", programs.failures, offset)
    assert f"failures.cpp:{line_of('failures.cpp', 'line: tiny_blocks')}" in place
    assert f"failures+{offset}" in diagnosis(run.err[: run.err.index("memwatch: summary")])


def test_alone_its_figures_are_the_watchers(watch, programs, lone_library):
    command = (programs.figures, "phases", MIB)
    alone = watch(*command, env={"LD_PRELOAD": lone_library})
    assert heap_rows(alone.err) == heap_rows(watch(*command).err)


@pytest.mark.parametrize(
    "scenario",
    [
        "by_posix_exit",
        "by_closing_everything",
        pytest.param("forked", marks=pytest.mark.concurrent),
        "spawned",
    ],
)
def test_alone_it_summarises_at_most_once(watch, programs, lone_library, scenario):
    run = watch(programs.lifecycle, scenario, env={"LD_PRELOAD": lone_library})
    # With every descriptor closed there is nowhere left to write.
    assert summaries(run.err) == (0 if scenario == "by_closing_everything" else 1)


def test_alone_it_summarises_ls(watch, lone_library):
    assert summaries(watch("ls", env={"LD_PRELOAD": lone_library}).err) == 1


def test_alone_it_keeps_out_of_reused_descriptors(watch, programs, lone_library, tmp_path):
    run = watch(programs.hazards, "reuses_descriptors", "data", env={"LD_PRELOAD": lone_library})
    assert (run.status, (tmp_path / "data").read_text()) == (0, "data\n")


def test_alone_a_million_failures_do_not_flood(watch, programs, lone_library):
    run = watch(programs.failures, "million", env={"LD_PRELOAD": lone_library})
    assert len(run.err.splitlines()) < 40
    assert "1,000,000" in run.err


def test_a_watcher_that_cannot_run(watch, programs, lone_library):
    broken = lone_library.replace("libmemwatch.so", "memwatch")
    output_of("cp", "/bin/false", broken)
    run = watch(programs.hazards, "allocate_and_fail", env={"LD_PRELOAD": lone_library})
    assert (run.status, summaries(run.err)) == (0, 1)
    assert headlines(run.err)
