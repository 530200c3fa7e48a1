"""The networks that mirrorscope knows, with their weights and preprocessing."""

from dataclasses import dataclass

from mirrorscope.errors import UsageError

RESNET_STRIDES = {"conv1": 2, "layer1": 4, "layer2": 8, "layer3": 16, "layer4": 32}
STAGES = ("layer1", "layer2", "layer3", "layer4")
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Architecture:
    """A ResNet, and the timm weights for it (Apache-2.0, trained on ImageNet-1k)."""

    name: str
    blocks: tuple[int, int, int, int]
    bottleneck: bool
    repository: str
    revision: str
    sha256: str

    def check_layer(self, layer: str) -> None:
        if layer not in RESNET_STRIDES:
            raise UsageError(
                f"{self.name} has no layer {layer!r}. Use one of {', '.join(RESNET_STRIDES)}."
            )

    def map_side(self, layer: str, size: int) -> int:
        """The side of a layer's feature map for an input of side `size`."""
        self.check_layer(layer)
        return -(-size // RESNET_STRIDES[layer])


_ARCHITECTURES = {
    "resnet18": Architecture(
        name="resnet18",
        blocks=(2, 2, 2, 2),
        bottleneck=False,
        repository="timm/resnet18.a1_in1k",
        revision="491b427b45c94c7fb0e78b5474cc919aff584bbf",
        sha256="80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    ),
    "resnet50": Architecture(
        name="resnet50",
        blocks=(3, 4, 6, 3),
        bottleneck=True,
        repository="timm/resnet50.a1_in1k",
        revision="767268603ca0cb0bfe326fa87277f19c419566ef",
        sha256="773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
}


def architecture(name: str) -> Architecture:
    if name not in _ARCHITECTURES:
        raise UsageError(f"Unknown backbone {name!r}. Use one of {', '.join(_ARCHITECTURES)}.")
    return _ARCHITECTURES[name]
