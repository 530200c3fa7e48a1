"""There is no GPU to test on, so these only follow what is asked of ONNX Runtime."""

import numpy as np
import onnxruntime
import pytest

from mirrorscope.backbones import loading
from mirrorscope.backbones.loading import load_backbone
from mirrorscope.backbones.providers import CPU, CUDA, provider_for
from mirrorscope.errors import MirrorscopeError

COREML = "CoreMLExecutionProvider"


@pytest.mark.parametrize(
    ("installed", "device", "chosen"),
    [
        ([CUDA], "cpu", CPU),
        ([CUDA], "cuda:1", (CUDA, 1)),
        ([CUDA], "mps", None),
        ([CUDA], "cuda:x", None),
        ([COREML], "auto", (COREML, 0)),
        ([], "auto", None),
    ],
)
def test_a_device_gets_its_provider_if_that_is_installed(monkeypatch, installed, device, chosen):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [*installed, CPU[0]])
    assert provider_for(device) == chosen


@pytest.mark.parametrize("starts", [True, False])
def test_a_gpu_runs_floats_without_pytorch_and_never_falls_back_unseen(monkeypatch, photo, starts):
    batch = np.asarray(photo)[None]
    expected = load_backbone("resnet18", ["conv1"]).maps(batch)

    class OnTheCpu(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers):
            super().__init__(graph, options, [CPU[0]])
            self.get_providers = lambda: [providers[0][0]] * starts + [CPU[0]]

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU[0]])
    monkeypatch.setattr(onnxruntime, "InferenceSession", OnTheCpu)
    monkeypatch.setattr(loading, "_load", loading._load.__wrapped__)
    if not starts:
        with pytest.raises(MirrorscopeError, match=r"cannot start.*--device cpu"):
            load_backbone("resnet18", ["conv1"], device="cuda")
        return
    network = load_backbone("resnet18", ["conv1"], device="cuda", integers=True)
    assert network.versions()["provider"] == CUDA
    np.testing.assert_equal(network.maps(batch), expected)
