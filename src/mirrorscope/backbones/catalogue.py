"""Look up a backbone by name, among the built-in networks and timm's."""

from dataclasses import dataclass
from importlib.util import find_spec

from mirrorscope.backbones.architectures import (
    BUILT_IN,
    STAGES,
    Architecture,
    CaffeNetwork,
    HubFile,
    VisionTransformer,
)
from mirrorscope.errors import UsageError, require_extra


@dataclass(frozen=True)
class TimmNetwork(Architecture):
    """Any other model of timm's, run by PyTorch."""

    def map_sides(self, size: int) -> dict[str, int]:
        from mirrorscope.backbones import pytorch

        return pytorch.map_sides(self.name, size)

    def main_layers(self) -> tuple[str, ...]:
        return STAGES


def architecture(name: str) -> Architecture:
    if name in BUILT_IN:
        return BUILT_IN[name]
    plain = name.removeprefix("timm/")
    if find_spec("timm"):
        import timm

        if timm.is_model(plain):
            return TimmNetwork(plain, HubFile(f"timm/{plain}", "main", "model.safetensors"))
    elif plain != name:
        require_extra("torch", name, "timm")
    raise UsageError(
        f"Unknown backbone {name!r}. Use one of {', '.join(BUILT_IN)}, or a timm model with "
        'the torch extra: pip install "mirrorscope[torch]".'
    )


def is_transformer(name: str) -> bool:
    return isinstance(BUILT_IN.get(name), VisionTransformer)


def check_four_stages(name: str) -> None:
    if isinstance(architecture(name), CaffeNetwork):
        raise UsageError(f"{name} is for symmetry only. Use resnet18, or another --backbone.")
