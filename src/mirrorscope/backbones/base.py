"""What every backbone offers, whichever library runs it."""

from abc import ABC, abstractmethod

import numpy as np
import onnxruntime
import PIL

from mirrorscope._version import __version__
from mirrorscope.arrays import Floats, Pixels


def library_versions() -> dict[str, str]:
    return {
        "mirrorscope": __version__,
        "numpy": np.__version__,
        "onnxruntime": onnxruntime.__version__,
        "pillow": PIL.__version__,
    }


class Backbone(ABC):
    """A frozen network that threads may share."""

    def __init__(self, layers: tuple[str, ...], weights_sha256: str) -> None:
        self.layers, self._weights_sha256 = layers, weights_sha256

    def versions(self) -> dict[str, str]:
        """What a result from this network depends on."""
        return {**library_versions(), "weights": self._weights_sha256}

    def identity(self) -> object:
        """The part of a cache key that stands for this network."""
        return self.layers, self.versions()

    @abstractmethod
    def maps(self, batch: Pixels | Floats) -> dict[str, Floats]:
        """Each layer's rectified responses (N, C, h, w) to RGB images (N, H, W, 3)."""

    @abstractmethod
    def graph(self) -> bytes:
        """The network as an ONNX model."""
