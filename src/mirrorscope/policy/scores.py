"""What a rehearsal found, as `policy.json` stores it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Score:
    """A held-out score, or the difference of two, with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """1 or -1 if the interval lies on one side of zero, and otherwise 0."""
        return (self.low > 0) - (self.high < 0)


@dataclass(frozen=True)
class Comparison:
    """One model trained three ways.

    The differences are taken image by image, so they are surer than the scores' intervals suggest.
    """

    none: Score
    blanket: Score
    policy: Score
    blanket_over_none: Score
    policy_over_none: Score
    policy_over_blanket: Score

    @property
    def tied(self) -> bool:
        differences = self.blanket_over_none, self.policy_over_none, self.policy_over_blanket
        return not any(difference.sign for difference in differences)


@dataclass(frozen=True)
class Rehearsal:
    """`overall` is the mean accuracy per class, and `columns` has R² for each numeric column.

    `classes` are those that gain or lose most. `flipped` is the fraction of all images that the
    policy lets be flipped.
    """

    overall: Comparison | None = None
    classes: dict[str, Comparison] = field(default_factory=dict)
    columns: dict[str, Comparison] = field(default_factory=dict)
    flipped: float = 0.0
