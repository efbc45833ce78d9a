"""train.py STEPS BATCH WIDTH: trains a network on the CPU.

Prints how long the loop took, and the time at which the program ends.
"""

import os
import sys
import time

import torch
from torch import nn

steps, batch, width = map(int, sys.argv[1:])
torch.manual_seed(0)
torch.set_num_threads(1)
model = nn.Sequential(
    nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10)
)
optimizer = torch.optim.Adam(model.parameters())


def step():
    inputs, labels = torch.randn(batch, width), torch.randint(10, (batch,))
    optimizer.zero_grad()
    nn.functional.cross_entropy(model(inputs), labels).backward()
    optimizer.step()


start = time.perf_counter()
for _ in range(steps):
    step()
print(time.perf_counter() - start, time.time(), flush=True)
os._exit(0)
