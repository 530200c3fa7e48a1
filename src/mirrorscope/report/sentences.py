"""An audit's findings in plain words, for the terminal and the report alike."""

from dataclasses import dataclass

from mirrorscope.chirality.findings import Summary
from mirrorscope.chirality.significance import MIN_GROUPS, Verdict
from mirrorscope.images.reflections import Transform
from mirrorscope.report.numbers import counted, p_value, percent


@dataclass(frozen=True)
class Words:
    action: str
    copy: str
    symmetry: str


WORDS: dict[Transform, Words] = {
    "hflip": Words("Mirroring left to right", "mirror image", "left-right"),
    "vflip": Words("Mirroring top to bottom", "mirror image", "up-down"),
    "rot180": Words("Turning by 180 degrees", "turned copy", "half-turn"),
}


def chiral_classes(summary: Summary) -> list[str]:
    return [name for name, c in summary.classes.items() if c.content and c.content.chiral]


def outcome(summary: Summary) -> str:
    """chiral, partly, achiral or untested."""
    content = summary.chirality.content
    if content is None:
        return "untested"
    if content.chiral:
        return "chiral"
    return "partly" if chiral_classes(summary) else "achiral"


def headline(summary: Summary) -> str:
    action = WORDS[summary.settings.transform].action
    return {
        "chiral": f"{action} changes this data.",
        "partly": f"{action} changes some classes of this data.",
        "achiral": f"No sign that {action[0].lower()}{action[1:]} changes this data.",
        "untested": "Too few different images for a verdict.",
    }[outcome(summary)]


def figures(verdict: Verdict) -> str:
    interval = f"95% interval {percent(verdict.low)} to {percent(verdict.high)}"
    return f"{interval}, p {p_value(verdict.p_value)}"


def evidence(summary: Summary) -> str:
    content = summary.chirality.content
    if content is None:
        return (
            f"The {counted(summary.images.sampled, 'image')} are copies or near-duplicates of "
            f"fewer than {MIN_GROUPS} pictures. Add different pictures, or give your own groups "
            "with --labels."
        )
    copy = WORDS[summary.settings.transform].copy
    return (
        f"Shown an unseen image and its {copy}, a probe picked the original "
        f"{percent(content.accuracy)} of the time ({figures(content)}). Guessing gives 50%."
    )


def blind_spot(summary: Summary) -> str | None:
    """How much could have been missed, where nothing was found."""
    content = summary.chirality.content
    if content is None or content.chiral:
        return None
    reach = max(content.detectable, content.high)
    size = counted(content.groups, "independent picture")
    if reach >= 0.9:
        return f"With only {size}, even a strong cue could have been missed. Add more images."
    return (
        f"With {size}, an accuracy of up to {percent(reach)} could have been missed: as much as an "
        f"unmistakable cue in {percent(2 * reach - 1)} of them. "
        "A trained network may find subtler cues."
    )


def advice(summary: Summary) -> str | None:
    return {
        "chiral": (
            "Flipped copies are unlike your real images. That harms training only where a label "
            "depends on direction, as with lettering, arrows or left and right hands. Look at the "
            "marked regions below, and turn flipping off if they are what your model must learn."
        ),
        "partly": (
            "The set as a whole favours no direction, but some classes do. They may be each "
            "other's reflections, so do not flip them under their own labels unchecked."
        ),
        "achiral": (
            "Flipped copies look like your real images, so flipping is a reasonable augmentation "
            "as long as no label or caption depends on direction."
        ),
    }.get(outcome(summary))


def cautions(summary: Summary) -> list[str]:
    counts, notes = summary.images, []
    if 0 < summary.settings.sample < counts.read + counts.skipped:
        notes.append(
            f"The verdict rests on a random sample of {counts.sampled:,} of the "
            f"{counts.read:,} images. Use --sample 0 for all of them."
        )
    if counts.crowded and summary.chirality.content:
        notes.append(
            "Many images are near-duplicates, as video frames are. Any that grouping missed make a "
            "weak result look surer than it is. If you know the groups, pass them with --labels."
        )
    if summary.label_problems:
        first = summary.label_problems[0]
        problems = counted(len(summary.label_problems), "problem")
        notes.append(
            f"The labels have {problems}, such as {first.file}: {first.reason.rstrip('.')}."
        )
    return notes


def verdict_lines(summary: Summary) -> list[str]:
    lines = [headline(summary), evidence(summary), blind_spot(summary)]
    if summary.classes:
        lines.append(f"Chiral classes: {len(chiral_classes(summary))} of {len(summary.classes)}.")
    return [line for line in (*lines, *cautions(summary)) if line]
