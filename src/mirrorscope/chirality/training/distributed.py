"""Distributed training under torchrun. A single process is a group of one."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import Tensor, distributed

# The first process reads the whole collection while the others wait.
_PATIENCE = timedelta(hours=24)


@dataclass(frozen=True)
class ProcessGroup:
    device: torch.device
    rank: int = 0
    size: int = 1

    @property
    def is_main(self) -> bool:
        return self.rank == 0

    def wait(self) -> None:
        if self.size > 1:
            distributed.barrier()

    def total(self, values: Tensor) -> Tensor:
        """The sum over all processes, on the CPU."""
        if self.size > 1:
            values = values.to(self.device)
            distributed.all_reduce(values)
        return values.cpu()

    def merged(self, notes: dict[str, str]) -> dict[str, str]:
        """Every process's notes together."""
        own = torch.tensor(list(json.dumps(notes).encode()), dtype=torch.int32)
        longest = self.total(torch.eye(self.size, dtype=torch.int64)[self.rank] * len(own)).max()
        table = torch.zeros(self.size, int(longest), dtype=torch.int32)
        table[self.rank, : len(own)] = own
        rows = (bytes(row).rstrip(b"\0") for row in self.total(table).tolist())
        return {file: note for row in rows for file, note in json.loads(row).items()}


@contextmanager
def joined_process_group(device: torch.device) -> Iterator[ProcessGroup]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ProcessGroup(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    started_here = not distributed.is_initialized()
    if started_here:
        distributed.init_process_group(
            "nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE
        )
    try:
        yield ProcessGroup(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        if started_here:
            distributed.destroy_process_group()
