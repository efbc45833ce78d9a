"""torch_scenarios.py NAME: runs one scenario, and prints PyTorch's own figures as JSON."""

import json
import os
import statistics
import sys
import time

import torch

MIB = 1 << 20
kept = []


def tensor(size):
    return torch.empty(size, dtype=torch.uint8, device="cuda")


def share_of_free(percent):
    return torch.cuda.mem_get_info()[0] * percent // 100 // (2 * MIB) * 2 * MIB


def is_refused(size):
    try:
        tensor(size)
    except torch.OutOfMemoryError:
        return True
    return False


def keep(size):
    kept.append(torch.empty(size, dtype=torch.uint8, device="cuda"))


def blocks():
    tensor(100 * MIB)
    for size in (1, 1000, MIB, MIB + 1, 30 * MIB):
        keep(size)


def retry():
    smaller, larger = share_of_free(60), share_of_free(70)
    tensor(smaller)
    # Too big for the cached block, so that the cache has to be emptied.
    keep(larger)


def full():
    keep(share_of_free(90))
    assert is_refused(share_of_free(200))


def halve_the_batch():
    keep(share_of_free(90))
    size = share_of_free(150)
    while is_refused(size):
        size //= 2


def fragmented():
    segment, half = share_of_free(80), share_of_free(40)
    tensor(segment)
    spacer = tensor(half)
    keep(2 * MIB)
    del spacer
    assert is_refused(half + half // 2)


def capped():
    torch.cuda.set_per_process_memory_fraction(0.1)
    assert is_refused(share_of_free(50))


def profiled():
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        keep(4 * MIB)
    return max(event.device_memory_usage for event in profile.function_events)


def captured():
    values = torch.ones(MIB, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        doubled = values * 2
    graph.replay()
    kept.extend([values, doubled, graph])
    return doubled[-1].item()


def train():
    """The median seconds for a step."""
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(32, 128, 512, device="cuda")
    times = []
    for _ in range(120):
        start = time.perf_counter()
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[20:])


value = globals()[sys.argv[1]]()
is_native = torch.cuda.get_allocator_backend() == "native"
print(json.dumps({"value": value, **(torch.cuda.memory_stats() if is_native else {})}), flush=True)
# Without clean-up, so that the report describes the same moment.
os._exit(0)
