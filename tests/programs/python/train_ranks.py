"""Data-parallel training in which rank 1 keeps every batch by mistake."""

import resource
from pathlib import Path

import torch
import torch.distributed as distributed

distributed.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1024, 8))
history = []
for step in range(1000):
    batch = torch.ones(2048, 1024)
    model(batch).sum().backward()
    if distributed.get_rank() == 1:
        history.append(batch.clone())
        if step == 3:
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
