"""From where a class's reflections lie to its rule."""

import math
from collections.abc import Sequence

import numpy as np

from mirrorscope.policy.discriminant import MIRRORED, REAL, ClassGeometry, Estimate
from mirrorscope.policy.rules import Action, Evidence, Rule

MIN_GROUPS = 5
# A shift is small if it is surely below the first, and large if probably above the second.
SMALL_SHIFT, LARGE_SHIFT = 0.35, 0.3
# A shift is measured in gaps to the nearest class. That gap is clipped to these fractions of the
# class's own spread, or a near twin would inflate any shift and a distant neighbour would hide one.
_UNIT_RANGE = (0.02, 0.15)
_LONE_CLASS_UNIT = 0.05
# Below this effect size real images face either way so often that reflections blend in.
_BLENDING = 0.7
# Above this one nearly every reflection can be spotted, as with words, so half the shift suffices.
_STANDING_OUT = 2.2
# The shift allowed after a swap. It is larger, since two classes also differ in other ways.
_SWAP_SHIFT = 0.7
# In standard errors. A wrong "flip" costs more than a wrong "never".
_CAUTION = 1.645


def too_small(examples: int, groups: int) -> Rule:
    reason = (
        f"Only {groups} usable independent example{'s' * (groups != 1)}. "
        f"At least {MIN_GROUPS} are needed, and 30 usually settle it."
    )
    return Rule("unsure", reason=reason, evidence=Evidence(examples, groups))


class Decider:
    def __init__(self, geometry: ClassGeometry, names: Sequence[str]) -> None:
        self._geometry, self._names = geometry, names

    def rule(self, c: int, examples: int) -> Rule:
        geometry, shift = self._geometry, self._shift(c)
        action, partner, reason = self._turning(c) or self._staying(c, shift)
        landings = geometry.landings(c, MIRRORED)
        evidence = Evidence(
            examples=examples,
            groups=geometry.groups(c),
            shift=round(shift.value, 3),
            shift_error=round(shift.error, 3),
            recognised=round(float(geometry.landings(c, REAL)[c]), 3),
            keeps_label=round(float(landings[c]), 3),
            lands_in=self._names[int(landings.argmax()) if partner is None else partner],
        )
        swap_with = evidence.lands_in if action == "swap" else None
        return Rule(action, swap_with, reason, evidence=evidence)

    def _unit(self, c: int) -> float:
        spread = max(self._geometry.spread(c), 1e-6)
        gaps = np.delete(self._geometry.gaps(c, REAL), c)
        if not len(gaps):
            return _LONE_CLASS_UNIT * spread
        return float(np.clip(gaps.min(), _UNIT_RANGE[0] * spread, _UNIT_RANGE[1] * spread))

    def _shift(self, c: int) -> Estimate:
        gap, unit = self._geometry.gap(c, MIRRORED, c), self._unit(c)
        return Estimate(gap.value / unit, gap.error / unit)

    def _mismatch(self, c: int, other: int) -> Estimate:
        """The shift that is left when each class's reflections take the other's label."""
        there, back = (self._geometry.gap(a, MIRRORED, b) for a, b in ((c, other), (other, c)))
        # Two units, which also averages the two ways. Classes far apart need not match as closely.
        units = max(self._unit(c) + self._unit(other), self._geometry.gap(c, REAL, other).value)
        return Estimate((there.value + back.value) / units, (there.error + back.error) / units)

    def _pull(self, c: int) -> int | None:
        """The distinct class, if any, that reflections surely move a good part of the way to."""
        geometry = self._geometry
        for other in np.argsort(geometry.gaps(c, MIRRORED))[:3].tolist():
            if other != c and (apart := geometry.gap(c, REAL, other)).low(2) > 0:
                drift = geometry.drift(c, other)
                if drift.low(2) > 0 and drift.value > apart.value / 2:
                    return int(other)
        return None

    def _turning(self, c: int) -> tuple[Action, int | None, str] | None:
        """The rule of a class whose reflections lean towards another class."""
        if (other := self._pull(c)) is None:
            return None
        name = self._names[other]
        if self._pull(other) == c:
            match = self._mismatch(c, other)
            if match.high() <= _SWAP_SHIFT:
                return (
                    "swap",
                    other,
                    f"Its reflections are members of {name}, and the other way round.",
                )
            if match.low() < _SWAP_SHIFT:
                return (
                    "unsure",
                    other,
                    f"It may swap with {name}. "
                    f"{self._needs(c, match.error, _SWAP_SHIFT - match.value)}",
                )
            return "never", other, f"Its reflections resemble {name}, but differ from real ones."
        if self._geometry.landings(c, MIRRORED).argmax() == other:
            return (
                "never",
                other,
                f"Its reflections are taken for {name}, but not the other way round.",
            )
        return "never", None, f"Its reflections leave the class, and drift towards {name}."

    def _staying(self, c: int, shift: Estimate) -> tuple[Action, None, str]:
        geometry = self._geometry
        noise = 1 / math.sqrt(geometry.groups(c))
        blends_in = geometry.distinctness(c) + 2 * noise <= _BLENDING
        stands_out = geometry.distinctness(c) >= _STANDING_OUT and shift.low() >= LARGE_SHIFT / 2
        if stands_out or (shift.low() >= LARGE_SHIFT and not blends_in):
            return "never", None, "Its reflections look like no real image of any class."
        chance = 1 / geometry.count
        luck = 1.645 * math.sqrt(chance * (1 - chance)) * noise
        if geometry.count > 1 and geometry.landings(c, REAL)[c] <= chance + luck:
            reason = (
                "Even unflipped it is not told from the other classes, so a change of label would "
                "go unseen. More examples, or --backbone resnet50, may settle it."
            )
            return "unsure", None, reason
        if shift.high(_CAUTION) <= SMALL_SHIFT or blends_in:
            return "flip", None, "Its reflections keep the label and look like its real images."
        margin = max(SMALL_SHIFT - shift.value, shift.value - LARGE_SHIFT)
        return (
            "unsure",
            None,
            f"Its reflections may differ from real images. {self._needs(c, shift.error, margin)}",
        )

    def _needs(self, c: int, error: float, margin: float) -> str:
        factor = min(max((_CAUTION * error / max(abs(margin), 1e-3)) ** 2, 1.5), 10)
        needed = 10 * math.ceil(self._geometry.groups(c) * factor / 10)
        return f"About {needed} independent examples should settle it."
