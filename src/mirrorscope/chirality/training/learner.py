"""One network with its optimiser: take a step, or score a split."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mirrorscope.arrays import Bools, Floats, Ints, Pixels
from mirrorscope.chirality.training.batches import BatchLoader
from mirrorscope.chirality.training.distributed import ProcessGroup
from mirrorscope.chirality.training.network import ChiralityNetwork
from mirrorscope.chirality.training.plan import Entry, Plan
from mirrorscope.chirality.training.settings import Precision, Recipe
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import MirrorscopeError
from mirrorscope.stats.linear.ridge import PairedProbe

_HOPELESS_LOSS = 1e3
_PROBE_IMAGES = 2000
# What SGD and AdamW keep for each parameter, by its name in a checkpoint and in PyTorch.
_MOMENTS = {"momentum": "momentum_buffer"} | {key: key for key in ("step", "exp_avg", "exp_avg_sq")}


class DivergedError(ArithmeticError):
    """The loss is no longer a usable number."""


@dataclass(frozen=True, eq=False)
class Scored:
    """Logits (images, 2) and pooled features (images, 2, C) of each image and its reflection."""

    read: Bools
    logits: Floats
    pooled: Floats
    pooled_fine: Floats

    @property
    def scores(self) -> Floats:
        return self.logits[:, 0] - self.logits[:, 1]

    @property
    def singles(self) -> Floats:
        return ((self.logits > 0) == (True, False)).mean(axis=1)


def _low_precision(device: torch.device, precision: Precision) -> torch.dtype | None:
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return None if precision == "full" else torch.bfloat16 if native else torch.float16
    # A processor without these instructions would emulate bfloat16, slowly.
    fast = device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()
    return torch.bfloat16 if precision == "mixed" or (precision == "auto" and fast) else None


def _optimiser(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    if recipe == "paired":
        return torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    return torch.optim.SGD(network.parameters(), 0, momentum=0.9, weight_decay=1e-5)


class Learner:
    def __init__(
        self,
        plan: Plan,
        weights: Path | None,
        processes: ProcessGroup,
        loader: BatchLoader,
        batch: int,
    ) -> None:
        self._plan, self._processes, self._loader, self._batch = plan, processes, loader, batch
        settings, shape = plan.settings, plan.preprocessing
        torch.manual_seed(settings.seed)
        self.network = ChiralityNetwork(settings.backbone, weights, (shape.width, shape.height))
        if settings.recipe == "paired" and settings.start != "scratch":
            self.network.freeze_first_stage((shape.width, shape.height))
        layout = torch.contiguous_format if processes.device.type == "mps" else torch.channels_last
        self.network.to(processes.device, memory_format=layout)  # type: ignore[call-overload]
        self._shared: nn.Module = self.network
        if processes.size > 1:
            self._shared = nn.parallel.DistributedDataParallel(
                self.network, find_unused_parameters=True
            )
        self._low = _low_precision(processes.device, settings.precision)
        self._scaler = torch.amp.GradScaler(
            processes.device.type, enabled=self._low == torch.float16
        )
        self._optimiser = _optimiser(self.network, settings.recipe)

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"{prefix}.{name}": self._optimiser.state[parameter][key]
            for name, parameter in self.network.named_parameters()
            for prefix, key in _MOMENTS.items()
            if key in self._optimiser.state.get(parameter, {})
        }
        return {**self.network.state_dict(prefix="network."), **moments}

    def restore(self, state: dict[str, Tensor]) -> None:
        own = {k.removeprefix("network."): v for k, v in state.items() if k.startswith("network.")}
        self.network.load_state_dict(own)
        self._optimiser.state.clear()
        for name, parameter in self.network.named_parameters():
            for prefix, key in _MOMENTS.items():
                if (stored := state.get(f"{prefix}.{name}")) is not None:
                    # Fused steps need a moment laid out in memory as its parameter is.
                    like = parameter.new_empty(()) if key == "step" else torch.empty_like(parameter)
                    self._optimiser.state[parameter][key] = like.copy_(stored)

    def _forward(self, module: nn.Module, pixels: Pixels) -> tuple[Tensor, Tensor, Tensor]:
        with torch.autocast(self._processes.device.type, self._low, enabled=self._low is not None):
            features, cam, fine = module(torch.from_numpy(pixels).to(self._processes.device))
        return features, cam.mean(dim=(1, 2, 3)), fine

    def step(self, pixels: Pixels, labels: Floats, rate: float, seed: int) -> float:
        """The mean loss over all processes. `seed` decides any dropout."""
        torch.manual_seed(seed + self._processes.rank)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.zero_grad()
        logits = self._forward(self._shared.train(), pixels)[1]
        if self._plan.settings.recipe == "paired":
            loss = nn.functional.softplus(logits[1::2] - logits[::2]).mean()
        else:
            wanted = torch.from_numpy(labels).to(logits)
            loss = nn.functional.binary_cross_entropy_with_logits(logits, wanted)
        torch.autograd.backward(self._scaler.scale(loss))
        self._scaler.step(self._optimiser)
        self._scaler.update()
        mean = float(self._processes.total(loss.detach())) / self._processes.size
        if not mean < _HOPELESS_LOSS:
            raise DivergedError
        return mean

    def is_sound(self) -> bool:
        return all(bool(tensor.isfinite().all()) for tensor in self.state().values())

    def score(self, entries: Sequence[Entry], step: str, engine: Engine) -> Scored:
        """Each process takes its own images, unpadded, so that every image counts once."""
        processes, channels = self._processes, self.network.head.in_channels
        for buffer in self.network.buffers() if processes.size > 1 else ():
            torch.distributed.broadcast(
                buffer, 0
            )  # The batch norms of the first are the ones saved.
        table = torch.zeros(len(entries), 2, 2 + channels + self.network.detail.in_channels)
        own = range(processes.rank, len(entries), processes.size)
        pairs = zip(own, self._loader.pairs([entries[n] for n in own], step, engine), strict=True)
        readable = ((n, pair) for n, pair in pairs if pair is not None)
        while batch := dict(islice(readable, self._batch)):
            with torch.no_grad():
                features, logits, fine = self._forward(
                    self.network.eval(), np.concatenate(list(batch.values()))
                )
            row = [
                torch.ones_like(logits[:, None]),
                logits[:, None],
                *(layer.float().mean(dim=(2, 3)) for layer in (features, fine)),
            ]
            table[list(batch)] = torch.cat(row, 1).reshape(len(batch), 2, -1).cpu()
        found = processes.total(table).numpy()
        read = found[:, 0, 0] == 1
        if not np.isfinite(found).all():
            raise DivergedError
        return Scored(read, found[read, :, 1], *np.split(found[read, :, 2:], [channels], axis=2))

    def start_from_probe(self, engine: Engine) -> None:
        """Fit the linear layer as the audit fits its probe, in place of a random start."""
        scored, groups = self._some_training_images("Fitting the probe", engine)
        weights = _probe_weights(scored.pooled, groups)
        logits = scored.pooled @ weights
        unit = 0.5 / max(float(logits.std()), 1e-6)
        start = {"weight": unit * weights.reshape(1, -1, 1, 1), "bias": [-unit * logits.mean()]}
        self.network.head.load_state_dict({name: torch.tensor(v) for name, v in start.items()})

    def fit_detail(self, engine: Engine) -> None:
        scored, groups = self._some_training_images("Sharpening the maps", engine)
        weights = _probe_weights(scored.pooled_fine, groups).reshape(1, -1, 1, 1)
        self.network.detail.load_state_dict({"weight": torch.tensor(weights)})

    def _some_training_images(self, step: str, engine: Engine) -> tuple[Scored, Ints]:
        entries = self._plan.of("train")
        entries = entries[:: math.ceil(len(entries) / _PROBE_IMAGES)]
        scored = self.score(entries, step, engine)
        if not scored.read.any():
            raise MirrorscopeError("No training image could be read. Restore them, then --resume.")
        return scored, np.array([entry.group for entry in entries])[scored.read]


def _probe_weights(pooled: Floats, groups: Ints) -> Floats:
    # Standardised, a channel that seldom fires would get a weight that wrecks the first steps.
    return PairedProbe(pooled[:, 0] - pooled[:, 1], groups, standardise=False).fitted().direction
