"""A model's cues in words and as a gallery."""

from mirrorscope.chirality.cues.discovery import CueFindings
from mirrorscope.chirality.cues.hypothesis import Hypothesis
from mirrorscope.report.galleries import Gallery
from mirrorscope.report.numbers import counted, listed, p_value, percent
from mirrorscope.report.pages import render
from mirrorscope.report.train import accuracy_lines
from mirrorscope.storage.formats import FORMATS
from mirrorscope.workflows.cues import SHOWN_CLUSTERS, CueSummary


def _cue_lines(summary: CueSummary) -> list[str]:
    reliable = [cluster for cluster in summary.clusters if cluster.test.reliable]
    if summary.held_out is None:
        return [
            "These cues are untested.",
            "The model was trained on all of these images. Give it others to rank its cues.",
        ]
    headline = (
        f"{counted(len(reliable), 'cue')} reliably tell{'s' * (len(reliable) == 1)} the sides "
        "apart."
        if reliable
        else "No single cue is shown to be reliable."
    )
    lines = [
        headline,
        f"The model is a {summary.model}. {accuracy_lines(summary.held_out)[0]}",
        f"The peaks of its maps in {counted(summary.images, 'image')} form "
        f"{counted(len(summary.clusters), 'cluster')}, ranked on held-out images.",
    ]
    for place, mark in (("text", "on_text"), ("the frame's edge", "on_edge")):
        if ranks := [str(c.rank) for c in summary.clusters[:SHOWN_CLUSTERS] if getattr(c, mark)]:
            lines.append(f"On {place}: cluster{'s' * (len(ranks) > 1)} {listed(ranks)}.")
    return lines


def _hypothesis_lines(found: Hypothesis) -> list[str]:
    lean = "left" if found.left > found.right else "right"
    verdict = f"leans {lean}" if found.p_value <= 0.05 else "is not shown to lean either way"
    lines = [
        f"The column {found.column} {verdict}: {found.left:,} left and {found.right:,} right "
        f"(left {percent(found.low)} to {percent(found.high)}, exact test, p "
        f"{p_value(found.p_value)})."
    ]
    if link := found.score:
        higher = "left" if link.left_higher > 0.5 else "right"
        finding = f"are higher for {higher}" if link.p_value <= 0.05 else "are not shown to differ"
        lines.append(
            f"The model is right on {percent(link.left_accuracy)} of held-out images marked left "
            "and "
            f"{percent(link.right_accuracy)} of those marked right. Its scores {finding} "
            f"(p {p_value(link.p_value)})."
        )
    ranks = [str(cluster.rank) for cluster in found.clusters if cluster.differs]
    lines.append(
        f"The balance differs from the rest in cluster{'s' * (len(ranks) > 1)} {listed(ranks)}."
        if ranks
        else "No cluster's balance is shown to differ from the rest."
    )
    if found.problems:
        first = found.problems[0]
        lines.append(
            f"The table has {counted(len(found.problems), 'problem')}, such as {first.file}: "
            f"{first.reason}."
        )
    return lines


def verdict_lines(summary: CueSummary) -> list[str]:
    return [
        *_cue_lines(summary),
        *(_hypothesis_lines(summary.hypothesis) if summary.hypothesis else []),
    ]


def cues_page(summary: CueSummary, found: CueFindings) -> str:
    gallery, hypothesis = Gallery(found, summary.settings.colours), summary.hypothesis
    return render(
        "cues.html",
        format=FORMATS["cues"],
        summary=summary,
        lines=_cue_lines(summary),
        hypothesis=_hypothesis_lines(hypothesis) if hypothesis else [],
        sides={one.rank: one for one in hypothesis.clusters} if hypothesis else {},
        cues=gallery.rows(SHOWN_CLUSTERS),
        scale=gallery.scale_css(),
    )
