"""The report files, at run time and through `memwatch report`."""

import gzip
import json

import pytest

from support.processes import wait_until
from support.text import place_of

FILES = {"HTML": "a.html", "PPROF": "a.pb.gz", "FOLDED": "a.folded", "MARKDOWN": "a.md"}


def contents(path):
    data = path.read_bytes()
    return gzip.decompress(data) if path.suffix == ".gz" else data


def test_a_run_and_its_saved_report_give_the_same_files(
    watch, launcher, unwatched, memwatch, programs, tmp_path
):
    options = {option: f"run/{name}" for option, name in FILES.items()}
    watch(*launcher, programs.gated, 8, JSON="a.json", BUDGET="1MiB", **options)
    for option, name in FILES.items():
        assert unwatched(memwatch, "report", "a.json", "-o", f"later/{name}").status == 0
        assert b"hold" in contents(tmp_path / "run" / name), option
        assert contents(tmp_path / "later" / name) == contents(tmp_path / "run" / name), option
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == sorted(FILES.values())


def test_the_format_flag_overrides_the_name(watch, unwatched, memwatch, programs, tmp_path):
    watch(programs.gated, 8, JSON="a.json")
    unwatched(memwatch, "report", "a.json", "--format", "folded", "-o", "a.html")
    printed = unwatched(memwatch, "report", "a.json", "--format", "Folded").out
    assert printed == (tmp_path / "a.html").read_text() != ""


def test_a_report_is_not_overwritten_with_its_own_rendering(watch, unwatched, memwatch, programs):
    watch(programs.gated, 8, JSON="a.json")
    done = unwatched(memwatch, "report", "a.json", "--format", "html", "-o", "./a.json")
    assert (done.status, "is the report itself" in done.err) == (1, True)
    assert unwatched(memwatch, "report", "a.json").status == 0


def test_a_running_process_gives_any_format(start, unwatched, memwatch, programs):
    process = start(programs.gated, 8, "wait", says="hello")
    page = unwatched(memwatch, "report", process.pid, "--format", "markdown").out
    assert place_of("gated.c", "hold") in page


def test_markdown_is_appended_once(watch, unwatched, memwatch, programs, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("an earlier step")
    watch("sh", "-c", f"{programs.gated} 8; true", MARKDOWN=summary, JSON="a.json")
    one = unwatched(memwatch, "report", "a.json", "--format", "markdown").out
    unwatched(memwatch, "report", "a.json", "-o", summary)
    assert summary.read_text() == f"an earlier step{one}{one}"


def test_a_full_step_summary_gets_no_tables(watch, programs, tmp_path):
    sizes = []
    for name in ("step.md", "other.md"):
        (tmp_path / name).write_text("x" * 600_000)
        watch(programs.gated, 8, MARKDOWN=name, env={"GITHUB_STEP_SUMMARY": tmp_path / "step.md"})
        sizes.append((tmp_path / name).stat().st_size)
    assert 600_000 < sizes[0] < sizes[1] - 500


def test_a_stale_page_is_replaced_at_the_start(start, programs, tmp_path):
    page = tmp_path / "a.html"
    page.write_text("stale")
    start(programs.gated, 1, "wait", says="hello", HTML=page)
    wait_until(lambda: page.read_text() != "stale", 60)
    assert "unfinished" in page.read_text()


@pytest.mark.parametrize("option", FILES)
def test_a_file_that_cannot_be_written_costs_nothing_else(watch, programs, option):
    done = watch(programs.gated, 1, **{option: "/proc/none/a"})
    assert done.err.count(f"cannot write MEMWATCH_{option} file /proc/none/a") == 1
    assert (done.status, done.report["complete"]) == (0, True)
    assert "memwatch: summary of" in done.err


def test_concurrent_runs_share_their_paths(start, unwatched, memwatch, programs, tmp_path):
    runs = [
        start(programs.gated, n, "wait", says="hello", JSON="a.json", **FILES) for n in range(6)
    ]
    # A watcher that answers has chosen its files.
    for run in runs:
        assert unwatched(memwatch, "report", run.pid).status == 0
    for run in runs:
        run.stdin.close()
    assert [run.wait() for run in runs] == [0] * 6

    reports = list(tmp_path.glob("a.*json"))
    commands = [json.loads(path.read_text())["command"] for path in reports]
    assert sorted(command[1] for command in commands) == list("012345")
    assert sum(b"hold" in contents(path) for path in tmp_path.glob("a.*pb.gz")) == 6
    assert sum("</html>" in path.read_text() for path in tmp_path.glob("a.*html")) == 6
    sections = [unwatched(memwatch, "report", path, "--format", "markdown").out for path in reports]
    summary = (tmp_path / "a.md").read_text()
    assert summary == "".join(sorted(sections, key=summary.index))


def test_concurrent_runs_do_not_mix_in_one_pipe(unwatched, memwatch, programs):
    run = f"{memwatch} run --json /dev/stdout --summary off {programs.marks} many_tests &"
    done = unwatched("sh", "-c", f"{run * 3} wait")
    assert done.status == 0
    assert [json.loads(line)["complete"] for line in done.out.splitlines()] == [True] * 3


@pytest.mark.parametrize("option", ["LOG", "JSON", "HTML", "PPROF", "FOLDED", "MARKDOWN"])
@pytest.mark.parametrize("word", ["off", "0", "None", "1", "true"])
def test_a_switch_word_names_no_file(watch, programs, tmp_path, option, word):
    run = watch(programs.gated, 1, **{option: word})
    assert not (tmp_path / word).exists() and "memwatch: summary of" in run.err
    assert (f"MEMWATCH_{option}=" in run.err) == (word in ("1", "true"))
