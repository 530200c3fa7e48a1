"""Run a network on ONNX Runtime."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
import PIL

from mirrorscope._version import __version__
from mirrorscope.arrays import Floats, Pixels
from mirrorscope.backbones.catalogue import Architecture, CaffeNetwork, ResNet, architecture
from mirrorscope.backbones.weights import cache_folder, checksum, download, read_tensors
from mirrorscope.errors import MirrorscopeError
from mirrorscope.storage.atomic import write_file

# Part of a cached graph's name: raise it when a `build_graph` changes what it builds.
_GRAPH_FORMAT = 1


class Backbone:
    """A frozen network. Threads may share it; each call runs on its caller's thread alone."""

    def __init__(self, graph: bytes, weights_sha256: str) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One image per core beats one image on all cores, and no result depends on their number.
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # It would keep a plan for every input shape.
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.layers: tuple[str, ...] = tuple(out.name for out in self._session.get_outputs())
        self._weights_sha256 = weights_sha256
        floats = self._session.get_inputs()[0].type == "tensor(float)"
        self._pixel_type = np.float32 if floats else np.uint8

    def versions(self) -> dict[str, str]:
        """What a result from this network depends on."""
        return {
            "mirrorscope": __version__,
            "numpy": np.__version__,
            "onnxruntime": onnxruntime.__version__,
            "pillow": PIL.__version__,
            "weights": self._weights_sha256,
        }

    def maps(self, batch: Pixels | Floats) -> dict[str, Floats]:
        """Each layer's rectified responses (N, C, h, w) to RGB images (N, H, W, 3)."""
        outputs = self._session.run(None, {"pixels": np.ascontiguousarray(batch, self._pixel_type)})
        return dict(zip(self.layers, outputs, strict=True))


def load_backbone(name: str, layers: Sequence[str], weights: Path | None = None) -> Backbone:
    """A network cut at the deepest of `layers`, with the pinned weights or those of a file."""
    network = architecture(name)
    for layer in layers:
        network.map_side(layer, 1)
    if weights is None and network.source.sha256 is None:
        weights = download(network)
    digest = checksum(weights) if weights else str(network.source.sha256)
    stem = f"{name}-{digest[:16]}-{'-'.join(layers)}-v{_GRAPH_FORMAT}"
    return _load(
        network, tuple(layers), weights, digest, cache_folder() / "graphs" / f"{stem}.onnx"
    )


@lru_cache(maxsize=4)
def _load(
    network: Architecture, layers: tuple[str, ...], weights: Path | None, digest: str, cached: Path
) -> Backbone:
    with suppress(Exception):  # A missing or damaged graph is built again.
        return Backbone(cached.read_bytes(), digest)
    graph = _build(network, weights or download(network), layers)
    with suppress(MirrorscopeError):  # A read-only cache costs only time.
        write_file(cached, graph)
    return Backbone(graph, digest)


def _build(network: Architecture, weights: Path, layers: tuple[str, ...]) -> bytes:
    from mirrorscope.backbones import caffe, resnet

    if isinstance(network, ResNet):
        return resnet.build_graph(network, read_tensors(weights), layers)
    assert isinstance(network, CaffeNetwork)
    is_onnx = weights.suffix.lower() == ".onnx"
    tensors = caffe.read_onnx(weights, network) if is_onnx else read_tensors(weights)
    return caffe.build_graph(network, tensors, layers)
