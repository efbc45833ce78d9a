"""Real programs that allocate a lot, with inputs made on the spot."""

import json
import os
import subprocess
from pathlib import Path

from runner import Command

SQL = """create table t(id integer primary key, name text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 600000)
insert into t select i, printf('%040d', i * 7919 % 600011) from n;
create index by_name on t(name); select count(distinct upper(name)) from t;"""
PERL = 'for (1 .. 6) { my %h = map { $_ => "x$_" } 1 .. 200000 }'
PYTHON = """import ast, json, typing
source = open(typing.__file__).read()
for _ in range(12): ast.unparse(ast.parse(source))
for _ in range(8): json.loads(json.dumps([{"k": "x" * 60, "n": i} for i in range(50000)]))"""
JQ = "group_by(.team) | map({team: .[0].team, names: map(.name | ascii_upcase) | sort}) | length"
CXX = """#include <map>
#include <regex>
#include <string>
std::map<std::string, int> count_words(const std::string& text) {
  const std::regex word("[a-z]+");
  std::map<std::string, int> counts;
  for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
    ++counts[at->str()];
  return counts;
}"""
AWK = 'BEGIN { for (i = 0; i < 2000000; i++) { k = sprintf("%x", i * 7919 % 200003); n[k] += i } }'
LUA = """local function tree(depth)
  if depth == 0 then return {} end
  return {tree(depth - 1), tree(depth - 1)}
end
for _ = 1, 40 do tree(16) end"""


def written(path: Path, text: str) -> Path:
    path.write_text(text)
    return path


def python_command(folder: Path, python: str) -> Command:
    return Command([python, written(folder / "work.py", PYTHON)], {"PYTHONMALLOC": "malloc"})


def tuned(folder: Path) -> dict[str, Command]:
    """The programs that were profiled to make memwatch faster."""
    people = [{"name": f"person {i}", "team": i * 7919 % 1000, "tags": [i]} for i in range(100_000)]
    source = written(folder / "words.cpp", CXX)
    return {
        "clang": Command(["clang++", "-O2", "-c", source, "-o", os.devnull]),
        "sqlite3": Command(["sqlite3", ":memory:", SQL]),
        "perl": Command(["perl", "-e", PERL], {"PERL_HASH_SEED": "1"}),
        "jq": Command(["jq", JQ, written(folder / "people.json", json.dumps(people))]),
        "python3": python_command(folder, "/usr/bin/python3"),
    }


def held_out(folder: Path) -> dict[str, Command]:
    """Never profile these: they show whether the tuning carries over."""
    # The compiler proper, since heaptrack does not follow the driver's children.
    compiler = subprocess.check_output(["g++", "-print-prog-name=cc1plus"], text=True).strip()
    source = folder / "words.ii"
    subprocess.run(["g++", "-E", written(folder / "words.cpp", CXX), "-o", source], check=True)
    items = "".join(f'<item id="{i}"><name>item {i}</name></item>' for i in range(600_000))
    return {
        "cc1plus": Command([compiler, "-quiet", "-O2", "-fpreprocessed", source, "-o", os.devnull]),
        "gawk": Command(["gawk", AWK]),
        "lua": Command(["lua5.4", "-e", LUA]),
        "xmllint": Command(["xmllint", "--noout", written(folder / "a.xml", f"<a>{items}</a>")]),
    }
