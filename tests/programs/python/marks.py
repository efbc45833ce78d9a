"""Allocations of sizes that nothing else uses, each with Python's own idea of its stack."""

import ctypes
import itertools
import json
import os
import sys
import traceback

probe = ctypes.CDLL(os.environ["PROBE"])
probe.probe_allocate.argtypes = [ctypes.c_size_t]
allocate = probe.probe_allocate
sizes = itertools.count(100_001, 2)


def mark():
    """Use as allocate(mark()). Prints the size that it returns, and its caller's stack."""
    size = next(sizes)
    frames = [
        [frame.f_code.co_filename, line, frame.f_code.co_name]
        for frame, line in traceback.walk_stack(sys._getframe(1))
    ]
    os.write(1, json.dumps({"pid": os.getpid(), "size": size, "frames": frames}).encode() + b"\n")
    return size
