"""Keeps every step's activations, until the address space runs out in the optimizer."""

import resource

import torch
from torch import nn

torch.set_num_threads(1)
first, second = nn.Linear(256, 1024), nn.Linear(1024, 8192)
optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()])
history = []


def step(inputs):
    hidden = torch.relu(first(inputs))
    history.append(hidden.detach())
    optimizer.zero_grad(set_to_none=False)
    second(hidden[:8]).sum().backward()
    optimizer.step()


# As `ulimit -v` would, but relative to what this build of PyTorch has mapped.
step(torch.randn(2048, 256))
with open("/proc/self/statm") as sizes:
    limit = int(sizes.read().split()[0]) * resource.getpagesize() + (400 << 20)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
for _ in range(100):
    step(torch.randn(2048, 256))
