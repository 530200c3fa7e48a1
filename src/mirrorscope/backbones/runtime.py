"""Load a network, and run it on ONNX Runtime."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import onnxruntime
import PIL
import xxhash

from mirrorscope._version import __version__
from mirrorscope.arrays import Floats, Pixels
from mirrorscope.backbones.catalogue import (
    Architecture,
    CaffeNetwork,
    ResNet,
    TimmNetwork,
    architecture,
)
from mirrorscope.backbones.weights import checksum, download, read_tensors
from mirrorscope.errors import MirrorscopeError, UsageError, one_line, require_extra
from mirrorscope.storage.atomic import write_file
from mirrorscope.storage.places import cache_folder

# Part of a cached graph's name: raise it when a `build_graph` changes what it builds.
_GRAPH_FORMAT = 3


def library_versions() -> dict[str, str]:
    return {
        "mirrorscope": __version__,
        "numpy": np.__version__,
        "onnxruntime": onnxruntime.__version__,
        "pillow": PIL.__version__,
    }


def single_thread_session(graph: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One image per core beats one image on all cores, and no result depends on their number.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every input shape.
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class Backbone(ABC):
    """A frozen network that threads may share."""

    def __init__(self, layers: tuple[str, ...], weights_sha256: str) -> None:
        self.layers, self._weights_sha256 = layers, weights_sha256

    def versions(self) -> dict[str, str]:
        """What a result from this network depends on."""
        return {**library_versions(), "weights": self._weights_sha256}

    def identity(self) -> object:
        """What a kept result depends on."""
        return self.layers, self.versions()

    @abstractmethod
    def maps(self, batch: Pixels | Floats) -> dict[str, Floats]:
        """Each layer's rectified responses (N, C, h, w) to RGB images (N, H, W, 3)."""

    @abstractmethod
    def graph(self) -> bytes:
        """The network as an ONNX model."""


class OnnxBackbone(Backbone):
    """Each call runs on its caller's thread alone."""

    def __init__(self, graph: bytes, weights_sha256: str) -> None:
        self._graph, self._session = graph, single_thread_session(graph)
        super().__init__(tuple(out.name for out in self._session.get_outputs()), weights_sha256)
        floats = self._session.get_inputs()[0].type == "tensor(float)"
        self._pixel_type = np.float32 if floats else np.uint8

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, str]]:
        """For Ray, which sends it to its workers."""
        return type(self), (self._graph, self._weights_sha256)

    def maps(self, batch: Pixels | Floats) -> dict[str, Floats]:
        outputs = self._session.run(None, {"pixels": np.ascontiguousarray(batch, self._pixel_type)})
        return dict(zip(self.layers, outputs, strict=True))

    def graph(self) -> bytes:
        return self._graph


def load_backbone(
    name: str,
    layers: Sequence[str],
    weights: Path | None = None,
    device: str = "cpu",
    *,
    integers: bool = False,
    bands: tuple[int, ...] = (),
) -> Backbone:
    """A network cut at the deepest of `layers`, with the pinned weights or those of a file.

    With `integers`, a ResNet on the CPU computes in 8 bits. For `bands`, see `caffe.build_graph`.
    """
    network = architecture(name)
    if isinstance(network, TimmNetwork) or device != "cpu":
        if isinstance(network, CaffeNetwork):
            raise UsageError(f"{name} runs on the CPU only. Leave out --device.")
        require_extra("torch", f"--device {device}", "torch", "timm")
        from mirrorscope.backbones.pytorch import TorchBackbone

        return TorchBackbone(network.name, layers, weights, device)
    for layer in layers:
        network.map_side(layer, 1)
    if weights is None and network.source.sha256 is None:
        weights = download(network)
    digest = checksum(weights) if weights else str(network.source.sha256)
    variant = "-int8" * integers + (f"-{bands[-1]}in{len(bands) - 1}" if bands else "")
    stem = f"{name}-{digest[:16]}-{'-'.join(layers)}{variant}-v{_GRAPH_FORMAT}"
    return _load(
        network,
        tuple(layers),
        weights,
        digest,
        integers,
        bands,
        cache_folder() / "graphs" / f"{stem}.graph",
    )


@lru_cache(maxsize=6)
def _load(
    network: Architecture,
    layers: tuple[str, ...],
    weights: Path | None,
    digest: str,
    integers: bool,
    bands: tuple[int, ...],
    cached: Path,
) -> Backbone:
    with suppress(OSError):  # A missing or damaged graph is built again.
        stored = cached.read_bytes()
        if xxhash.xxh3_128_digest(graph := stored[:-16]) == stored[-16:]:
            return OnnxBackbone(graph, digest)
    graph = _build(network, weights or download(network), layers, bands)
    if integers:
        from mirrorscope.backbones.quantise import quantised

        try:
            graph = quantised(graph)
        except OSError as error:
            raise MirrorscopeError(
                f"Cannot build the 8-bit network in {tempfile.gettempdir()}: {one_line(error)}. "
                "Free some space, set TMPDIR, or use --precision full."
            ) from None
    with suppress(MirrorscopeError):  # A read-only cache costs only time.
        write_file(cached, graph + xxhash.xxh3_128_digest(graph))
    return OnnxBackbone(graph, digest)


def _build(
    network: Architecture, weights: Path, layers: tuple[str, ...], bands: tuple[int, ...]
) -> bytes:
    from mirrorscope.backbones import caffe, resnet

    if isinstance(network, ResNet):
        return resnet.build_graph(network, read_tensors(weights), layers)
    assert isinstance(network, CaffeNetwork)
    is_onnx = weights.suffix.lower() == ".onnx"
    tensors = caffe.read_onnx(weights, network) if is_onnx else read_tensors(weights)
    return caffe.build_graph(network, tensors, layers, bands)
