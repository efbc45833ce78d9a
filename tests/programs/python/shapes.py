"""Allocates from every kind of Python frame, then is killed."""

import asyncio
import ctypes
import functools
import os
import signal
import sys
import threading

from marks import allocate, mark, probe


def plain():
    allocate(mark())


def generator():
    for _ in range(2):
        yield allocate(mark())


def delegating():
    yield from generator()


async def coroutine():
    await asyncio.sleep(0)
    allocate(mark())


async def awaiting():
    await asyncio.gather(coroutine(), coroutine())
    await coroutine()


def recursive(depth):
    return recursive(depth - 1) if depth else plain()


def through_c(depth):
    return list(map(through_c, [depth - 1])) if depth else plain()


class Thing:
    allocate(mark())

    def __init__(self):
        plain()

    @property
    def value(self):
        return plain()

    def __del__(self):
        plain()


@functools.cache
def handling():
    try:
        raise ValueError
    except ValueError:
        plain()
    finally:
        allocate(mark())


def tracer(frame, event, argument):
    return tracer


plain()
list(delegating())
asyncio.run(awaiting())
recursive(100)
through_c(40)
print(Thing().value, file=sys.stderr)
handling()
[allocate(mark()) for _ in range(2)]
(lambda: allocate(mark()))()
probe.probe_call(ctypes.CFUNCTYPE(None)(plain))

# Far lines, lines that go backwards, and names of each width of character.
for name, path in [
    ("f", "/a/b.py"),
    ("größe", "/é/ü.py"),
    ("训练", "/数据/模型.py"),
    ("𠮷", "/😀.py"),
]:
    gap = "\n" * 70_000
    source = f"def {name}():{gap} for _ in (1, 2):{gap}  allocate(mark())\n{name}()"
    exec(compile(source, path, "exec"))

# Once the code is hot, and the interpreter has specialised it.
for count in range(3000):
    allocate(mark() if count % 1000 == 999 else 8)

sys.settrace(tracer)
plain()
sys.settrace(None)

for _ in range(2):
    thread = threading.Thread(target=recursive, args=(3,))
    thread.start()
    thread.join()

if os.fork() == 0:
    recursive(2)
    os._exit(0)
os.wait()
plain()
os.kill(os.getpid(), signal.SIGKILL)
