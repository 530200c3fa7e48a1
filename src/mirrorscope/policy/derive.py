"""Derive a policy from labelled images or boxes."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mirrorscope.arrays import Floats
from mirrorscope.backbones.base import Backbone
from mirrorscope.datasets.annotations import Skeleton
from mirrorscope.engine.jobs import Job
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import ImageError, MirrorscopeError
from mirrorscope.images.samples import Sample
from mirrorscope.policy.decide import MIN_GROUPS, Decider, too_small
from mirrorscope.policy.discriminant import ClassGeometry
from mirrorscope.policy.examples import Example, describe, details_of, within_budget
from mirrorscope.policy.families import families
from mirrorscope.policy.keypoints import Pairing, find_pairing
from mirrorscope.policy.names import name_warnings
from mirrorscope.policy.rules import Evidence, Rule
from mirrorscope.transforms import Transform

MOST_CLASSES = 1000
_SHOWN = 3
_GLANCED = 6
_MOST_LOST_FRACTION = 0.1


@dataclass(frozen=True)
class Derived:
    """`typical` holds a few examples of each class, to show."""

    rules: dict[str, Rule]
    typical: dict[str, list[Example]]


def derive_rules(
    classes: Iterable[str],
    examples: Sequence[Example],
    skeletons: Sequence[Skeleton],
    network: Backbone,
    engine: Engine,
    *,
    transform: Transform,
    seed: int,
) -> Derived:
    """A rule for each of `classes`. `examples` come in random order, since the first are used."""
    counts, groups = Counter(example.label for example in examples), _group_counts(examples)
    rules = {name: too_small(counts[name], groups[name]) for name in sorted(classes)}
    typical: dict[str, list[Example]] = {name: [] for name in rules}
    for example in examples:
        typical[example.label] = [*typical[example.label], example][:_SHOWN]
    describing = partial(_features, network=network, engine=engine, transform=transform, seed=seed)
    for family in _families(_in_large_classes(examples), describing):
        features = describing(within_budget(family))
        readable = _group_counts(list(features))
        rules |= {n: too_small(counts[n], readable[n]) for n in {e.label for e in family}}
        if judged := _in_large_classes(list(features)):
            held = np.array([features.pop(example) for example in judged])
            for name, (rule, shown) in _decide(judged, held, counts, engine).items():
                rules[name], typical[name] = rule, [judged[position] for position in shown]
    for name, warning in name_warnings(rules, transform).items():
        rules[name] = replace(rules[name], warnings=(warning,))
    for skeleton in skeletons:
        pairing = _pairing(skeleton, examples, transform)
        for name in rules.keys() & skeleton.classes:
            notes = (*rules[name].warnings, *filter(None, [pairing.warning]))
            rules[name] = replace(rules[name], flip_idx=pairing.flip_idx, warnings=notes)
    return Derived(rules, typical)


def _decide(
    examples: Sequence[Example], features: Floats, counts: Counter[str], engine: Engine
) -> dict[str, tuple[Rule, list[int]]]:
    """Each class's rule, and the positions of its most typical examples."""
    distinct, labels = np.unique([example.label for example in examples], return_inverse=True)
    names, groups = distinct.tolist(), np.array([example.group for example in examples])

    def decide() -> dict[str, tuple[Rule, list[int]]]:
        geometry = ClassGeometry(features, labels, groups)
        decider = Decider(geometry, names)
        return {
            name: (decider.rule(c, counts[name]), geometry.typical(c)[:_SHOWN].tolist())
            for c, name in enumerate(names)
        }

    inputs = ["rules", features, labels, groups, [(name, counts[name]) for name in names]]
    return engine.memoise(decide, inputs, (Rule, Evidence))


def _group_counts(examples: Sequence[Example]) -> Counter[str]:
    return Counter(label for label, _ in {(e.label, e.group) for e in examples})


def _in_large_classes(examples: Sequence[Example]) -> list[Example]:
    groups = _group_counts(examples)
    return [example for example in examples if groups[example.label] >= MIN_GROUPS]


def _families(
    examples: list[Example], describing: Callable[[list[Example]], dict[Example, Floats]]
) -> Iterator[list[Example]]:
    """The examples of at most `MOST_CLASSES` classes at a time, in the order that they came in."""
    by_class: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        by_class[example.label].append(example)
    if len(by_class) <= MOST_CLASSES:
        yield from [examples] if examples else []
        return
    names, embeddings = sorted(by_class), {}
    for start in range(0, len(names), MOST_CLASSES):
        glanced = {name: by_class[name][:_GLANCED] for name in names[start : start + MOST_CLASSES]}
        features = describing([example for own in glanced.values() for example in own])
        for name, own in glanced.items():
            if read := [features[example] for example in own if example in features]:
                embeddings[name] = np.mean(read, axis=(0, 1), dtype=np.float32)
    names = list(embeddings)
    for family in families(np.array(list(embeddings.values())), MOST_CLASSES) if embeddings else ():
        chosen = {names[number] for number in family}
        yield [example for example in examples if example.label in chosen]


def _features(
    examples: Sequence[Example], network: Backbone, engine: Engine, transform: Transform, seed: int
) -> dict[Example, Floats]:
    by_image: dict[Sample, list[Example]] = defaultdict(list)
    for example in examples:
        by_image[example.sample].append(example)
    batches = list(by_image.values())
    function = partial(describe, network=network, transform=transform, seed=seed)
    job = Job("Comparing classes", function, (transform, seed, network.identity()))
    results = engine.run(job, list(by_image), lambda n: details_of(batches[n]))
    features: dict[Example, Floats] = {}
    lost = []
    for batch, result in zip(batches, results, strict=True):
        if isinstance(result, ImageError):
            lost.append(f"{batch[0].sample.name}: {result}")
        else:
            features.update(zip(batch, result, strict=True))
    if lost:
        fault = f"{len(lost)} of the files went or changed during the audit, such as {lost[0]}."
        if len(lost) > _MOST_LOST_FRACTION * len(batches):
            raise MirrorscopeError(f"{fault} Run it again; finished work is kept.")
        warnings.warn(f"{fault} The policy is judged without them.", stacklevel=1)
    return features


def _pairing(skeleton: Skeleton, examples: Sequence[Example], transform: Transform) -> Pairing:
    if not transform.is_mirror:
        return Pairing(tuple(range(skeleton.count)))
    posed = [
        (example.keypoints, example.group)
        for example in examples
        if example.label in skeleton.classes
        and example.keypoints is not None
        and len(example.keypoints) == skeleton.count
    ]
    points = np.reshape([keypoints for keypoints, _ in posed], (-1, skeleton.count, 2))
    return find_pairing(skeleton, points, np.array([group for _, group in posed], dtype=int))
