"""worker_leak.py START_METHOD: a dataset that keeps every sample, in each DataLoader worker."""

import sys

import torch


class Samples(torch.utils.data.Dataset):
    def __init__(self):
        self.cache = []

    def __len__(self):
        return 200

    def __getitem__(self, index):
        self.cache.append(torch.ones(512, 1024))
        return index


if __name__ == "__main__":
    loader = torch.utils.data.DataLoader(
        Samples(), batch_size=10, num_workers=2, multiprocessing_context=sys.argv[1]
    )
    print(sum(len(batch) for batch in loader))
