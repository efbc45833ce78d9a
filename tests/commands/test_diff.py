"""How `memwatch diff` pairs call sites, on reports that are made up."""

import json
import random

import pytest

from support import MIB
from support.text import flowing


def site(place, size, count=1, function="work", file="a.c", **frame):
    where = frame or {"function": function, "path": f"/src/{file}", "line": place}
    total = size * count
    return {
        "space": "heap",
        **dict.fromkeys(("live_bytes", "bytes_at_peak", "allocated_bytes"), total),
        **{"freed_bytes": 0, "allocations": count, "frees": 0, "largest_bytes": size},
        "frames": [{"module": "app", "offset": place, **where}],
    }


@pytest.fixture
def diff(watch, unwatched, memwatch, programs, tmp_path):
    template = watch(programs.gated, 0).report

    def run(old_sites, new_sites, *flags):
        for name, sites in (("old", old_sites), ("new", new_sites)):
            template["processes"][0]["sites"] = sites
            template["memory"]["heap"]["peak_bytes"] = sum(s["bytes_at_peak"] for s in sites)
            (tmp_path / name).write_text(json.dumps(template))
        done = unwatched(memwatch, "diff", *flags, "old", "new")
        assert (done.status, done.err) == (0, "")
        return done.out

    return run


@pytest.fixture
def pairs(diff):
    """The changed sites, as (old place, new place)."""

    def run(old_sites, new_sites):
        changes = json.loads(diff(old_sites, new_sites, "--format", "json"))["sites"]
        return [
            tuple(change[side] and change[side]["frames"][0]["offset"] for side in ("old", "new"))
            for change in changes
        ]

    return run


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        pytest.param(
            [site(10, 100), site(11, 200)],
            [site(10, 999), site(11, 100), site(12, 200)],
            [(None, 10)],
            id="a new line takes an old line's number",
        ),
        pytest.param(
            [site(10, 100), site(11, 200), site(12, 300)],
            [site(11, 100), site(12, 999), site(13, 300)],
            [(11, 12)],
            id="a moved line asks for more",
        ),
        pytest.param(
            [site(10, 100), site(11, 200)],
            [site(11, 100, count=50), site(12, 200, count=2), site(13, 7)],
            [(10, 11), (11, 12), (None, 13)],
            id="moved lines run more often",
        ),
        pytest.param(
            [site(10, 100), site(11, 200)], [site(10, 200), site(11, 100)], [], id="swapped lines"
        ),
        pytest.param(
            [site(10, 100), site(11, 200)], [site(10, 200)], [(10, None)], id="a deleted line"
        ),
        pytest.param([site(10, 100)], [site(70, 100, file="b.c")], [], id="moved to another file"),
        pytest.param(
            [site(10, 100)],
            [site(20, 100, function="other")],
            [(None, 20), (10, None)],
            id="another function",
        ),
        pytest.param(
            [site(0x10, 100, module="libx.so.1"), site(0x90, 200, module="libx.so.1")],
            [site(0x18, 100, module="libx.so.2"), site(0x98, 900, module="libx.so.2")],
            [(0x90, 0x98)],
            id="a stripped library is upgraded",
        ),
    ],
)
def test_pairing(pairs, old, new, expected):
    assert pairs(old, new) == expected


def test_a_few_changes_are_found_among_30000_moved_sites(pairs):
    chance = random.Random(8)
    old = [site(2 * n + 1, 1000 + n, function=f"f{n % 3000}") for n in range(30_000)]
    grown = dict(zip(chance.sample(range(30_000), 5), range(7, 2, -1), strict=True))
    new = [
        site(2 * n + 101, 1000 + n + grown.get(n, 0) * MIB, function=f"f{n % 3000}")
        for n in range(30_000)
    ]
    chance.shuffle(new)
    assert pairs(old, new) == [(2 * n + 1, 2 * n + 101) for n in grown]


def test_the_text_lists_what_shrank_and_sums_up_the_rest(diff):
    old = [site(1, 8 * MIB, function="big")] + [site(n, 1024, function=f"f{n}") for n in (2, 3)]
    text = flowing(diff(old, [site(1, 2 * MIB, function="big")], "--top", "1"))
    assert text.startswith("memwatch: diff: 3 call sites changed; the heap peak shrank by 6.00 MiB")
    assert text.endswith(
        "-6.00 MiB -6.00 MiB -6.00 MiB - big (a.c:1) -2.00 KiB -2.00 KiB -2.00 KiB -2 2 other sites"
    )


def test_a_failed_run_is_pointed_out(watch, unwatched, memwatch, programs):
    watch(programs.gated, 1, JSON="old")
    watch(programs.gated, 1, "exit", 3, JSON="new")
    assert "the new run failed: exit 3" in unwatched(memwatch, "diff", "old", "new").out


def test_an_unreadable_report_is_named(unwatched, memwatch):
    done = unwatched(memwatch, "diff", "missing.json", "other.json")
    assert (done.status, done.out) == (1, "")
    assert "missing.json: No such file" in done.err
