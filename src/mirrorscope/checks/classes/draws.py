"""Which images to read for each class: some at first, and more while its rule is open.

Everything here goes by the labels, the files' names and the seed. No image is read.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice

from mirrorscope.checks.classes.examples import EXAMPLES_A_GROUP, LEAST_A_CLASS, share_of_budget
from mirrorscope.checks.classes.labelled import UNTAGGED
from mirrorscope.checks.common import thresholds
from mirrorscope.labels.sample import Sample
from mirrorscope.policy.rules import Rule

# With fewer, a class could follow the rest of its set only because so few were drawn.
FIRST_A_CLASS = thresholds.PLENTY
_ENOUGH_GROUPS = FIRST_A_CLASS // 2
# Further images of one group tell little, so most of them wait until a class stays open.
_FIRST_A_GROUP = 3
# For a class whose images are mostly unusable, or near-duplicates.
_LAST_A_CLASS = 800
# Classes that are too rare to test are only shown, and read for text.
_MOST_OF_RARE_CLASSES = 240


class ClassDraws:
    """`ranked` are a data set's images in random order. `counts` has each class's labels."""

    def __init__(self, ranked: Iterable[Sample]) -> None:
        self.counts: Counter[str] = Counter()
        # By class: the first image of each given group, then the second of each, and so on.
        self._turns: dict[str, dict[int, list[Sample]]] = defaultdict(lambda: defaultdict(list))
        met: Counter[tuple[str, str]] = Counter()
        for sample in ranked:
            names = _classes_of(sample)
            self.counts.update(names)
            for name in set(names):
                turn = 0
                if sample.group is not None:
                    turn = met[name, sample.group]
                    met[name, sample.group] += 1
                if turn < EXAMPLES_A_GROUP and len(own := self._turns[name][turn]) < _LAST_A_CLASS:
                    own.append(sample)
        self._rare = {n for n, count in self.counts.items() if count < thresholds.MIN_CLASS_GROUPS}
        self._share = share_of_budget(max(len(self.counts) - len(self._rare), 1))

    @property
    def names(self) -> set[str]:
        return self.counts.keys() - {UNTAGGED}

    def first(self) -> list[Sample]:
        drawn: list[Sample] = []
        for name in sorted(self.counts.keys() - self._rare):
            varied = sum(map(len, islice(self._turns[name].values(), _FIRST_A_GROUP)))
            drawn += self._of([name], min(max(varied, _ENOUGH_GROUPS), FIRST_A_CLASS, self._share))
        rare = self._of(sorted(self._rare), thresholds.MIN_CLASS_GROUPS)
        return drawn + rare[:_MOST_OF_RARE_CLASSES]

    def more(self, rules: Mapping[str, Rule], named: Iterable[str], *, last: bool) -> list[Sample]:
        """For the classes that are open. The names of those `named` propose a swap."""
        proposed = set(named)
        open_ = [
            name
            for name, rule in rules.items()
            if name not in self._rare
            and not is_settled(rule, name in proposed, len(self._turns[name][0]))
        ]
        starved = [name for name in open_ if last and _groups(rules[name]) < LEAST_A_CLASS // 2]
        untagged = [UNTAGGED] * (bool(open_) and UNTAGGED in self.counts)
        most = min(4 * self._share, _LAST_A_CLASS)
        return self._of([*open_, *untagged], self._share) + self._of(starved, most)

    def unread(self, read: Iterable[Sample]) -> Counter[str]:
        """The labels of classes too rare to test that lie in no image of these."""
        rare = Counter({name: self.counts[name] for name in self._rare})
        return rare - Counter(name for sample in read for name in _classes_of(sample))

    def _of(self, names: Sequence[str], each: int) -> list[Sample]:
        own = (chain.from_iterable(self._turns[name].values()) for name in names)
        return [sample for samples in own for sample in islice(samples, each)]


def is_settled(rule: Rule, named: bool, groups: int) -> bool:
    """Whether more examples would hardly change this rule of a class that has so many `groups`.

    A swap that no name speaks for is not settled: 2 and 5 come close to passing for one.
    """
    evidence = rule.evidence
    if not evidence or rule.action == "unsure" or _groups(rule) < min(_ENOUGH_GROUPS, groups):
        return False
    if rule.finding == "one-sided":
        return (evidence.shift or 0) - 2 * (evidence.shift_error or 0) > thresholds.MILD_LEAN
    return rule.finding == "safe" or (rule.finding == "swaps" and named)


def _groups(rule: Rule) -> int:
    return rule.evidence.groups if rule.evidence else 0


def _classes_of(sample: Sample) -> list[str]:
    names = [name for name in sample.labels() if name is not None]
    return [*names, UNTAGGED] if sample.tags == () and not sample.label else names
