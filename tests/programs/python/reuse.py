"""Runs code objects that are freed, and whose addresses are then reused by different ones."""

import sys
import types

from marks import allocate, mark

addresses = []


def run(code, size):
    addresses.append(id(code))
    types.FunctionType(code, {"allocate": allocate, "mark": mark})(size)


def template(size):
    allocate(size or mark())


def variant(index):
    code = template.__code__
    if index % 3 == 0:
        return code.replace(co_name=f"name{index:03}")
    if index % 3 == 1:
        return code.replace(
            co_filename=f"/{index:03}/the/same/ending/of/over/thirty/two/letters.py"
        )
    return code.replace(co_firstlineno=1000 + index)


# Enough stacks that the thread's memo is in use.
for size in range(600, 1600):
    run(template.__code__, size)
addresses.clear()

for index in range(60):
    source = "def same(size):\n" + "\n" * index + " allocate(mark())"
    run(compile(source, "/same.py", "exec").co_consts[0], 0)

# With no other allocation between one and the next. The size tells which it was.
for index in sorted(range(90), key=lambda index: index % 3):
    run(variant(index), 200_000 + index)

print(len(addresses) - len(set(addresses)), file=sys.stderr)
