"""Choose between floats and 8-bit integers, and load a network only if it is used."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from mirrorscope.backbones.catalogue import ResNet, architecture
from mirrorscope.backbones.runtime import Backbone, load_backbone
from mirrorscope.errors import UsageError, require_choice

NetworkPrecision: TypeAlias = Literal["auto", "int8", "full"]

_one_loader = threading.Lock()


def check_precision(precision: NetworkPrecision, backbone: str, device: str = "cpu") -> None:
    require_choice("precision", precision, NetworkPrecision)
    if precision == "int8" and not (device == "cpu" and isinstance(architecture(backbone), ResNet)):
        raise UsageError("int8 is for resnet18 and resnet50 on the CPU. Leave out --precision.")


class LazyBackbone:
    """Threads may race to call it. Building an integer network for the first time takes seconds."""

    def __init__(
        self, name: str, layers: Sequence[str], weights: Path | None, device: str, *, integers: bool
    ) -> None:
        self._arguments, self._integers = (name, layers, weights, device), integers
        self._network: Backbone | None = None

    def __call__(self) -> Backbone:
        with _one_loader:
            if self._network is None:
                self._network = load_backbone(*self._arguments, integers=self._integers)
            return self._network

    def __getstate__(self) -> dict[str, Any]:
        """For Ray, whose workers may have no way to get the weights."""
        return vars(self) | {"_network": self()}
