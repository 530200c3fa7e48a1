"""A small network that learns from scratch to tell processed noise from its reflection."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.engine.runner import Engine

_STEPS, _PAIRS = 150, 8
_FILTERS = 8
_WINDOW = 128
_PERIOD = 16


class _Network(nn.Module):
    """Filters, their mean response at each place in a period of 16 pixels, and two layers on that.

    After a random crop, the only cue is where one faint pattern lies in another. The mean lifts
    both out of the noise, and circular padding makes every offset of the crop the same lesson.
    """

    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv2d(3, _FILTERS, 3, bias=False)
        self.scale = nn.BatchNorm2d(2 * _FILTERS)
        # In an uncropped image, a pattern's distance from the edge is a cue too.
        self.position = nn.Parameter(torch.zeros(2 * _FILTERS, _PERIOD, _PERIOD))
        self.head = nn.Sequential(
            nn.Conv2d(2 * _FILTERS, 32, 5, padding=2, padding_mode="circular"),
            nn.BatchNorm2d(32),
            nn.ReLU(),
            nn.Conv2d(32, 32, 1),
            nn.BatchNorm2d(32),
            nn.ReLU(),
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(32, 1),
        )

    def forward(self, batch: Tensor) -> Tensor:
        weights = self.filters.weight
        detail = nn.functional.conv2d(batch, weights - weights.mean((2, 3), keepdim=True))
        counts = _folded(torch.ones(1, 1, *detail.shape[2:])).clamp(min=1)
        means = torch.cat([_folded(detail), _folded(detail.abs())], dim=1) / counts
        return self.head(self.scale(means) + self.position)


def _folded(maps: Tensor) -> Tensor:
    """(N, C, 16, 16): the sum over all periods."""
    rows, columns = (-side % _PERIOD for side in maps.shape[2:])
    padded = nn.functional.pad(maps.permute(0, 2, 3, 1), (0, 0, 0, columns, 0, rows))
    images, height, _, channels = padded.shape
    periods = padded.reshape(images, height // _PERIOD, _PERIOD, -1, _PERIOD, channels)
    return periods.sum((1, 3)).permute(0, 3, 1, 2)


def _scores(network: nn.Module, images: list[Pixels]) -> Tensor:
    """Each image's logit less that of its reflection."""
    pixels = torch.from_numpy(np.array(images))
    batch = torch.cat([pixels, pixels.flip(2)]).permute(0, 3, 1, 2) / 64 - 2
    as_is, mirrored = network(batch).reshape(2, -1)
    return as_is - mirrored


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
        network = _Network()
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, _STEPS)
    for done in range(_STEPS):
        batch = [_window(known[n], random) for n in random.integers(len(known), size=_PAIRS)]
        optimiser.zero_grad()
        torch.autograd.backward(nn.functional.softplus(-_scores(network, batch)).mean())
        optimiser.step()
        schedule.step()
        if engine.progress:
            engine.progress(f"{step}: training", done + 1, _STEPS)
    with torch.no_grad():
        return torch.cat([_scores(network.eval(), [image]) for image in unseen]).numpy()
