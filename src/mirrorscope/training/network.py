"""A timm model with global average pooling and one logit: "this way round"."""

from pathlib import Path

import torch
from torch import Tensor, nn

from mirrorscope.backbones.pytorch import Stages


class ChiralityNetwork(nn.Module):
    """The linear layer runs before the pooling, which gives the same logit and also its map."""

    def __init__(self, name: str, weights: Path | None, size: tuple[int, int]) -> None:
        super().__init__()
        self.stages = Stages(name, weights)
        self.head = nn.Conv2d(self.stages.trial(*size)[-1].shape[1], 1, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The last layer (N, C, h, w), and the class activation map whose mean is the logit."""
        features = self.stages(pixels)[-1]
        with torch.autocast(pixels.device.type, enabled=False):
            return features, self.head(features.float())
