"""A timm model with global average pooling and one logit: "this way round"."""

import copy
from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn

from mirrorscope.backbones.pytorch import Stages

_FILTER_LENGTH = 0.5
_TOLERANCE = 0.01


class ChiralityNetwork(nn.Module):
    """The linear layer runs before the pooling, which gives the same logit and also its map."""

    def __init__(self, name: str, weights: Path | None, size: tuple[int, int]) -> None:
        super().__init__()
        self.stages = Stages(name, weights)
        coarse, fine = _two_layers(self.stages.trial(*size))
        self.head = nn.Conv2d(coarse.shape[1], 1, 1)
        self.detail = nn.Conv2d(fine.shape[1], 1, 1, bias=False).requires_grad_(False)
        nn.init.zeros_(self.head.weight)
        if weights:
            self._rescale_filters(size)

    @torch.no_grad()
    def _rescale_filters(self, size: tuple[int, int]) -> None:
        """Give filters that a batch norm follows the usual length, which changes no output.

        SGD turns such a filter by the inverse square of its length. timm's were trained with
        other optimisers and are so long that they would hardly learn.
        """
        made_by: dict[int, tuple[nn.Conv2d, Tensor]] = {}
        pairs: dict[nn.Conv2d, nn.BatchNorm2d] = {}

        def note(module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
            if isinstance(module, nn.Conv2d) and module.bias is None:
                made_by[id(output)] = module, output
            elif isinstance(module, nn.BatchNorm2d) and id(inputs[0]) in made_by:
                pairs[made_by[id(inputs[0])][0]] = module

        hooks = [module.register_forward_hook(note) for module in self.stages.modules()]
        before = self.stages.trial(*size)[-1]
        for hook in hooks:
            hook.remove()
        untouched = copy.deepcopy(self.stages.state_dict())
        for convolution, norm in pairs.items():
            assert norm.running_mean is not None
            assert norm.running_var is not None
            factor = (_FILTER_LENGTH / convolution.weight.flatten(1).norm(dim=1).median()).clamp(
                max=1
            )
            convolution.weight *= factor
            norm.running_mean *= factor
            norm.running_var.add_(norm.eps).mul_(factor**2).sub_(norm.eps).clamp_(min=0)
        # Some networks use a filter's output twice, and then the scale does matter.
        if not (self.stages.trial(*size)[-1] - before).norm() <= _TOLERANCE * before.norm():
            self.stages.load_state_dict(untouched)

    def freeze_first_stage(self, size: tuple[int, int]) -> None:
        """Its edge filters need no training, and its large maps make that slow."""
        width, height = size
        first = self.stages.eval()(torch.zeros(1, height, width, 3))[-4]
        parameters = list(self.stages.parameters())
        gradients = torch.autograd.grad(first.sum(), parameters, allow_unused=True)
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.requires_grad_(gradient is None)

    def train(self, mode: bool = True) -> Self:
        """Frozen batch norms keep their statistics too."""
        super().train(mode)
        for module in self.stages.modules():
            if isinstance(module, nn.BatchNorm2d) and not module.weight.requires_grad:
                module.eval()
        return self

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The last layer, the class activation map whose mean is the logit, and the finer layer."""
        features, fine = _two_layers(self.stages(pixels))
        with torch.autocast(pixels.device.type, enabled=False):
            return features, self.head(features.float()), fine


class Exported(nn.Module):
    """With the map of `detail`, a probe on the finer layer that pins down where a map peaks."""

    OUTPUTS = ("features", "cam", "detail")

    def __init__(self, network: ChiralityNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features, cam, fine = self.network(pixels)
        return features, cam, self.network.detail(fine)


def _two_layers(maps: list[Tensor]) -> tuple[Tensor, Tensor]:
    return maps[-1], maps[-3:][0]
