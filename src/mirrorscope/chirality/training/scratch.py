"""A small network that learns from scratch to tell processed noise from its reflection."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.engine.runner import Engine

_STEPS, _PAIRS = 200, 8
_WINDOW = 128
_PERIOD = 16


def _network() -> nn.Module:
    """Four halvings, so that it can lock on to a grid of 16 pixels."""
    layers: list[nn.Module] = []
    for inputs, outputs in ((3, 16), (16, 32), (32, 32), (32, 64)):
        layers += [nn.Conv2d(inputs, outputs, 4, 2, 1), nn.BatchNorm2d(outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, 1))


def _logits(network: nn.Module, images: list[Pixels]) -> Tensor:
    """(2, images): as they are, and reflected."""
    batch = torch.from_numpy(np.array(images)).permute(0, 3, 1, 2) / 64 - 2
    return network(torch.cat([batch, batch.flip(3)])).reshape(2, -1)


def _window(image: Pixels, random: np.random.Generator) -> Pixels:
    """A large image less some whole periods, which leaves the grid's phase at every edge."""
    spare = [max(0, side - _WINDOW) // _PERIOD for side in image.shape[:2]]
    rows, columns = (
        _PERIOD * random.integers(periods + 1) + np.arange(side - _PERIOD * periods)
        for periods, side in zip(spare, image.shape, strict=False)
    )
    return image[rows][:, columns]


def learn_from_scratch(
    draw: Callable[[int], Pixels], images: int, step: str, engine: Engine, seed: int
) -> Floats:
    drawn = [r for r in engine.map(step, draw, range(images)) if isinstance(r, np.ndarray)]
    known, unseen = drawn[: images // 2], drawn[images // 2 :]
    random = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = _network()
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, _STEPS)
    targets = torch.tensor([[1.0], [0.0]]).expand(2, _PAIRS)
    for done in range(_STEPS):
        batch = [_window(known[n], random) for n in random.integers(len(known), size=_PAIRS)]
        optimiser.zero_grad()
        torch.autograd.backward(
            nn.functional.binary_cross_entropy_with_logits(_logits(network, batch), targets)
        )
        optimiser.step()
        schedule.step()
        if engine.progress:
            engine.progress(f"{step}: training", done + 1, _STEPS)
    with torch.no_grad():
        as_is, mirrored = torch.cat([_logits(network.eval(), [image]) for image in unseen], dim=1)
    return (as_is - mirrored).numpy()
