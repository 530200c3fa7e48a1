"""The choice between floats and 8-bit integers."""

from typing import Literal, TypeAlias

from mirrorscope.backbones.architectures import ResNet, VisionTransformer
from mirrorscope.backbones.catalogue import architecture
from mirrorscope.errors import UsageError, require_choice

NetworkPrecision: TypeAlias = Literal["auto", "int8", "full"]


def check_precision(precision: NetworkPrecision, backbone: str, device: str = "cpu") -> None:
    require_choice("precision", precision, NetworkPrecision)
    if precision == "int8" and not (
        device == "cpu" and isinstance(architecture(backbone), ResNet | VisionTransformer)
    ):
        raise UsageError(
            "int8 is for resnet18, resnet50, siglip and dinov2 on the CPU. Leave out --precision."
        )
