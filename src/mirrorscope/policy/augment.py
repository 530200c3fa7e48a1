"""The training transform that follows a policy."""

import random
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mirrorscope.errors import MirrorscopeError, UsageError, require_choice
from mirrorscope.policy import targets
from mirrorscope.policy.rules import FlipPolicy, require_known
from mirrorscope.policy.targets import Size
from mirrorscope.storage.paths import PathLike
from mirrorscope.transforms import BoxFormat, Transform

_LABEL_KEYS = ("labels", "label", "class_labels")
_KINDS = {
    **dict.fromkeys(("image", "mask", "masks", "class_mask"), "Mask"),
    **dict.fromkeys(("boxes", "bboxes"), "BoundingBoxes"),
    "keypoints": "KeyPoints",
}


class PolicyFlip:
    """Flips a sample at random if all of its labels may be flipped, swapping those that must be.

    Call it as `flip(image, label)`, `flip(image, target)` or `flip(sample)`; it returns the same
    structure and types, and changes none of its inputs. A dict may hold `image`, `labels` or
    `label`, `boxes` or `bboxes`, `masks` or `mask`, `keypoints`, and `class_mask`, whose values
    are class numbers. torchvision's typed tensors are found under any key.

    Args:
        policy: A policy, or the path of one.
        classes: The name of each label number, as a list or a dict. Numbers need it; names do not.
            The name None marks a number without a class, such as background.
        p: The probability of flipping a sample that may be flipped.
        box_format: The layout of plain boxes: "xyxy", "xywh" or "cxcywh".
        normalized: Whether plain boxes and keypoints run from 0 to 1, and not in pixels.
    """

    def __init__(
        self,
        policy: FlipPolicy | PathLike,
        *,
        classes: Sequence[str | None] | Mapping[int, str | None] | None = None,
        p: float = 0.5,
        box_format: BoxFormat = "xyxy",
        normalized: bool = False,
    ) -> None:
        if not 0 <= p <= 1:
            raise UsageError(f"p must be from 0 to 1, not {p}.")
        require_choice("box_format", box_format, BoxFormat)
        self._policy = policy if isinstance(policy, FlipPolicy) else FlipPolicy.load(policy)
        self._p, self._box_format, self._normalized = p, box_format, normalized
        listed = () if classes is None else classes
        self._names = dict(listed if isinstance(listed, Mapping) else enumerate(listed))
        self._numbers = {name: number for number, name in self._names.items()}

    def __repr__(self) -> str:
        return f"PolicyFlip({self._policy.transform}, p={self._p})"

    def __call__(self, *inputs: Any) -> Any:
        parts = inputs[0] if len(inputs) == 1 and isinstance(inputs[0], tuple | list) else inputs
        if len(parts) == 1 and isinstance(parts[0], Mapping):
            return self._apply(parts[0])
        if len(parts) != 2:
            raise UsageError("Call PolicyFlip with (image, label), (image, target) or one dict.")
        image, target = parts
        if isinstance(target, Mapping):
            flipped = self._apply({**target, "image": image})
            return flipped["image"], {key: flipped[key] for key in target}
        key = "class_mask" if np.ndim(target) >= 2 else "label"
        if np.shape(target) == (len(self._names),) and _looks_one_hot(targets.as_array(target)):
            raise UsageError(
                "This label looks one-hot. Flip first and encode after, or pass "
                "{'labels': numbers}."
            )
        flipped = self._apply({"image": image, key: target})
        return flipped["image"], flipped[key]

    def _apply(self, sample: Mapping[str, Any]) -> dict[str, Any]:
        size = targets.size_of(sample.get("image"))
        keys = [key for key in (*_LABEL_KEYS, "class_mask") if key in sample]
        # torchvision gives an image without objects nothing but its id.
        if not keys and sample.keys() != {"image", "image_id"}:
            raise UsageError(
                "The sample has no labels. Put them under 'labels', 'label' or 'class_mask'."
            )
        # Checked before the coin is tossed, so that a wrong label fails at once and not by chance.
        becomes = {
            value: self._flipped(value)
            for key in keys
            for value in np.unique(targets.as_array(sample[key])).tolist()
        }
        if None in becomes.values() or _coin() >= self._p:
            return dict(sample)
        flipped = {key: self._moved(key, sample, size) for key in sample}
        for key in keys:
            old = targets.as_array(flipped[key])
            if old.size:
                values, places = np.unique(old, return_inverse=True)
                new = np.array([becomes[value] for value in values.tolist()])[places]
                flipped[key] = targets.like(flipped[key], np.reshape(new, old.shape))
        return flipped

    def _name(self, label: Any) -> str | None:
        if isinstance(label, str):
            return label
        if label not in self._names:
            raise MirrorscopeError(
                f"PolicyFlip does not know which class the label {label!r} stands for. "
                "Pass classes=, a list or dict that names every number."
            )
        return self._names[label]

    def _flipped(self, label: Any) -> Any:
        """The reflection's label, of the same kind, or None if there must be none."""
        if (name := self._name(label)) is None:
            return label
        partner = self._policy.flipped_label(name)
        if partner is None or isinstance(label, str):
            return partner
        # A partner that the model has no number for cannot be taught.
        return label if partner == name else self._numbers.get(partner)

    def _moved(self, key: str, sample: Mapping[str, Any], size: Size) -> Any:
        value, transform = sample[key], Transform(self._policy.transform)
        kind = targets.torchvision_kind(value) or _KINDS.get(key)
        if kind is None or value is None:
            return value
        if kind == "BoundingBoxes":
            frame = (1, 1) if self._normalized else size
            return targets.flip_boxes(value, transform, frame, self._box_format)
        if kind == "KeyPoints":
            last = (1, 1) if self._normalized else (size[0] - 1, size[1] - 1)
            return targets.flip_keypoints(value, transform, last, self._orders(sample))
        return targets.flip_pixels(value, transform, size)

    def _orders(self, sample: Mapping[str, Any]) -> list[tuple[int, ...]]:
        labels: Any = next((sample[key] for key in _LABEL_KEYS if key in sample), [])
        names = [str(self._name(label)) for label in targets.as_array(labels).ravel().tolist()]
        require_known(self._policy, names)
        orders = []
        for name in names:
            if (order := self._policy.classes[name].flip_idx) is None:
                raise MirrorscopeError(
                    f"The policy has no flip_idx for {name!r}. Audit labels that hold its "
                    "keypoints, or add flip_idx to that class in the policy file."
                )
            orders.append(order)
        return orders


def _looks_one_hot(label: Any) -> bool:
    return len(label) > 1 and (label.dtype.kind == "f" or set(label.tolist()) == {0, 1})


def _coin() -> float:
    """From PyTorch's generator where that is in use, as torchvision's own transforms draw."""
    torch = sys.modules.get("torch")
    return float(torch.rand(())) if torch else random.random()
