"""Run a network on ONNX Runtime."""

from typing import Self

import numpy as np
import onnxruntime

from mirrorscope.arrays import Floats, Pixels
from mirrorscope.backbones.base import Backbone
from mirrorscope.backbones.providers import CPU, CUDA, Provider
from mirrorscope.errors import MirrorscopeError


def single_thread_session(graph: bytes, provider: Provider = CPU) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # One image per core beats one image on all cores, and no result depends on their number.
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every input shape.
    options.log_severity_level = 4
    name, number = provider
    # CUDA would otherwise try every algorithm for each new shape of input.
    own = {"device_id": number, "cudnn_conv_algo_search": "HEURISTIC"} if name == CUDA else {}
    session = onnxruntime.InferenceSession(graph, options, [(name, own)])
    if name not in session.get_providers():  # It falls back to the CPU in silence.
        raise MirrorscopeError(
            f"ONNX Runtime's {name} is installed, but cannot start. Check the GPU's driver and "
            "libraries, or use --device cpu."
        )
    return session


class OnnxBackbone(Backbone):
    """Each call runs on its caller's thread alone."""

    def __init__(self, graph: bytes, weights_sha256: str, provider: Provider = CPU) -> None:
        self._graph, self._provider = graph, provider
        self._session = single_thread_session(graph, provider)
        super().__init__(tuple(out.name for out in self._session.get_outputs()), weights_sha256)
        (pixels,) = self._session.get_inputs()
        self._pixel_type = np.float32 if pixels.type == "tensor(float)" else np.uint8
        self._one_at_a_time = pixels.shape[0] == 1

    def __reduce__(self) -> tuple[type[Self], tuple[bytes, str, Provider]]:
        """For Ray, which sends it to its workers."""
        return type(self), (self._graph, self._weights_sha256, self._provider)

    def versions(self) -> dict[str, str]:
        on_gpu = {} if self._provider == CPU else {"provider": self._provider[0]}
        return super().versions() | on_gpu

    def maps(self, batch: Pixels | Floats) -> dict[str, Floats]:
        if self._one_at_a_time and len(batch) > 1:
            each = [self.maps(image[None]) for image in batch]
            return {name: np.concatenate([maps[name] for maps in each]) for name in self.layers}
        outputs = self._session.run(None, {"pixels": np.ascontiguousarray(batch, self._pixel_type)})
        return dict(zip(self.layers, outputs, strict=True))

    def graph(self) -> bytes:
        return self._graph
