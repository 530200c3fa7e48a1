import pytest
import torch

from mirrorscope.backbones.pytorch import Stages, pretrained_file
from mirrorscope.chirality.training.loop import best_rate
from mirrorscope.chirality.training.network import ChiralityNetwork
from mirrorscope.chirality.training.settings import RATES, MetricsRow, choose_settings


@pytest.mark.parametrize(("error", "chosen"), [(0.001, 0.1), (0.03, 0.0316), (0.2, 0.01)])
def test_the_search_leaves_the_middle_rate_only_on_evidence(error, chosen):
    losses = [None, 0.7, 0.7, 0.55, 0.5]
    trials = [
        MetricsRow("search", 1, lr, paired_loss=loss, paired_loss_error=error)
        for lr, loss in zip(RATES["paper"], losses, strict=True)
    ]
    assert best_rate(trials) == chosen


def test_the_presets_are_the_papers():
    photos, faces = (choose_settings(name, False) for name in ("photos", "faces"))
    assert (photos.backbone, photos.size, photos.preprocess, photos.test) == (
        "resnet50",
        512,
        "crop",
        5000,
    )
    assert (faces.size + faces.margin, faces.test, faces.start) == (520, 0.07, "imagenet")


def test_rescaling_pretrained_filters_changes_no_feature():
    weights = pretrained_file("resnet18")
    rescaled, plain = (
        ChiralityNetwork("resnet18", weights, (64, 64)).stages,
        Stages("resnet18", weights),
    )
    assert torch.allclose(rescaled.trial(96, 64)[-1], plain.trial(96, 64)[-1], atol=1e-2)
    assert rescaled.body.conv1.weight.norm() < plain.body.conv1.weight.norm() / 2
