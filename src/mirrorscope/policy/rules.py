"""A flip policy: one rule per class, stored as `policy.json`."""

import html
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from mirrorscope.errors import MirrorscopeError, UsageError
from mirrorscope.storage.atomic import write_file
from mirrorscope.storage.documents import (
    encode_record,
    load_record,
)
from mirrorscope.storage.paths import PathLike
from mirrorscope.transforms import TransformName

Action: TypeAlias = Literal["flip", "swap", "never", "unsure"]

_KIND = "policy"
_TRAINER_OPTIONS = {
    "ultralytics": {"hflip": "fliplr", "vflip": "flipud"},
    "timm": {"hflip": "hflip", "vflip": "vflip"},
}


@dataclass(frozen=True)
class Evidence:
    """Held-out figures for one class; the last five are None if it was too small to measure.

    `shift` is how far a reflection moves the class, where 1 is the gap to its nearest neighbour.
    `recognised` and `keeps_label` are the fractions of its images and of their reflections that lie
    nearest to its own centre. `lands_in` is the class that most of the reflections lie nearest to.
    """

    examples: int
    groups: int
    shift: float | None = None
    shift_error: float | None = None
    recognised: float | None = None
    keeps_label: float | None = None
    lands_in: str | None = None


@dataclass(frozen=True)
class Rule:
    """After a flip, keypoint i is the reflection of the former keypoint `flip_idx[i]`."""

    action: Action
    swap_with: str | None = None
    reason: str = ""
    warnings: tuple[str, ...] = ()
    flip_idx: tuple[int, ...] | None = None
    evidence: Evidence | None = None


@dataclass(frozen=True)
class NumericRule:
    """What a flip does to a numeric column. `mirror` turns v into 2 * centre - v.

    A column with a `period`, such as a heading in degrees, is then wrapped into 0 to that period.
    """

    action: Literal["keep", "negate", "mirror", "unsure"]
    centre: float = 0
    period: float | None = None
    reason: str = ""


@dataclass(frozen=True)
class FlipPolicy:
    """What `transform` may do to each class: flip it, swap it with another, or neither."""

    transform: TransformName
    classes: dict[str, Rule]
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    versions: dict[str, str] = field(default_factory=dict, repr=False)
    numeric: dict[str, NumericRule] | None = None

    def __post_init__(self) -> None:
        for name, rule in self.classes.items():
            partner = self.classes.get(rule.swap_with or "")
            mutual = partner is not None and (partner.action, partner.swap_with) == ("swap", name)
            if rule.action == "swap" and not mutual:
                raise MirrorscopeError(
                    f"The policy swaps {name!r} with {rule.swap_with!r}, but not the other way "
                    "round. Give both the action swap, each naming the other in swap_with."
                )
            if rule.flip_idx is not None and not is_pairing(rule.flip_idx):
                raise MirrorscopeError(
                    f"The flip_idx of {name!r} does not pair its keypoints. "
                    "If entry i is j, then entry j must be i."
                )

    @classmethod
    def load(cls, path: PathLike) -> "FlipPolicy":
        """Read a `policy.json`, or the one in an audit's folder."""
        return load_record(_KIND, cls, policy_file(path))

    def save(self, path: PathLike) -> None:
        write_file(Path(path), encode_policy(self))

    def flipped_label(self, label: str) -> str | None:
        """The label of a reflection, or None if this class must not be flipped."""
        require_known(self, [label])
        rule = self.classes[label]
        return {"flip": label, "swap": rule.swap_with}.get(rule.action)

    def settings_for(self, trainer: Literal["ultralytics", "timm"]) -> dict[str, float]:
        """Keyword arguments for a trainer that has one flip probability for all classes.

        The probability is 0.5 if every class may be flipped under its own label, and otherwise 0.
        """
        if trainer not in _TRAINER_OPTIONS:
            raise UsageError(f"Unknown trainer {trainer!r}. Use ultralytics or timm.")
        if self.transform not in _TRAINER_OPTIONS[trainer]:
            raise UsageError(
                f"{trainer} has no setting for {self.transform}. Export flipped copies."
            )
        everything = all(rule.action == "flip" for rule in self.classes.values())
        return {_TRAINER_OPTIONS[trainer][self.transform]: 0.5 if everything else 0.0}

    def _repr_html_(self) -> str:
        rows = [(n, f"{r.action} {r.swap_with or ''}", r.reason) for n, r in self.classes.items()]
        cells = ("".join(f"<td>{html.escape(cell)}</td>" for cell in row) for row in rows)
        body = "".join(f"<tr>{row}</tr>" for row in cells)
        return f"<table><tr><th>class</th><th>{self.transform}</th><th>why</th></tr>{body}</table>"


def policy_file(path: PathLike) -> Path:
    return Path(path, "policy.json") if Path(path).is_dir() else Path(path)


def encode_policy(policy: FlipPolicy) -> bytes:
    return encode_record(_KIND, policy)


def is_pairing(order: tuple[int, ...]) -> bool:
    return all(0 <= j < len(order) and order[j] == i for i, j in enumerate(order))


def require_known(policy: FlipPolicy, labels: Iterable[str]) -> None:
    if unknown := sorted(set(labels) - policy.classes.keys()):
        some, known = (", ".join(map(repr, names[:5])) for names in (unknown, list(policy.classes)))
        raise MirrorscopeError(
            f"The policy does not know the label {some}{', ...' * (len(unknown) > 5)} (it has "
            f"{known}{', ...' * (len(policy.classes) > 5)}). Audit data that hold every class."
        )


def action_for(policy: FlipPolicy, labels: Iterable[str | None]) -> Action:
    """What may be done to an image that holds all these labels; None is an unknown one."""
    rules = [None if label is None else policy.classes.get(label) for label in labels]
    actions = {rule.action if rule else "never" for rule in rules}
    return "never" if actions & {"never", "unsure"} else "swap" if "swap" in actions else "flip"
