"""A training loop on in/images. A sleep stands for the GPU's step. Under torchrun it saves checkpoints."""

import os
import time
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, DistributedSampler

STEP_SECONDS, STEPS_PER_CHECKPOINT = 0.02, 8


class Images(Dataset):
    paths = sorted(Path("in/images").iterdir())

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> torch.Tensor:
        return torch.from_numpy(np.load(self.paths[index])[::32, ::32].ravel()).float()


torch.set_num_threads(1)
images, model = Images(), torch.nn.Linear(64, 4096)
if is_distributed := "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    model = torch.nn.parallel.DistributedDataParallel(model)
sampler = DistributedSampler(images) if is_distributed else None
arrivals, requests = [], []
for step, batch in enumerate(DataLoader(images, batch_size=8, sampler=sampler, num_workers=2), 1):
    arrivals.append(time.perf_counter())
    model(batch).sum().backward()
    time.sleep(STEP_SECONDS)
    if is_distributed and step % STEPS_PER_CHECKPOINT == 0 and torch.distributed.get_rank() == 0:
        torch.save(model.state_dict(), f"out/step{step}.pt")
    requests.append(time.perf_counter())
waiting = sum(arrivals[1:]) - sum(requests[:-1])
print(f"waited for data {waiting / (arrivals[-1] - arrivals[0]):.1%} of the time")
