"""The plots of Brachmann and Redies' study, as SVG."""

import base64
import io
import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mirrorscope.ratings.findings import RatedImage, SweepRow
from mirrorscope.ratings.statistics import DEGREES, fit

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")
_GREY = "#5d6575"


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(4.8, 3.4), layout="constrained").add_subplot(
        xlabel=x_label, ylabel=y_label
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e3e0d8", linewidth=0.6)
    axes.set_axisbelow(True)
    axes.set_prop_cycle(color=_COLOURS)
    return axes


def _as_uri(axes: Axes, *, legend: bool = False) -> str:
    figure = axes.get_figure(root=True)
    assert figure is not None
    if legend:
        figure.legend(
            loc="outside upper center", ncols=4, frameon=False, fontsize=8.5, columnspacing=1
        )
    buffer = io.BytesIO()
    # Without a date and with fixed ids, the same result gives the same bytes.
    with rc_context({"svg.hashsalt": "mirrorscope"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def sweep_curves(
    sweep: Sequence[SweepRow],
    baseline: SweepRow,
    column: str,
    label: str,
    ceiling: float | None = None,
) -> str:
    axes = _axes("Grid (cells along a side)", label)
    for layer in dict.fromkeys(row.layer for row in sweep):
        own = [(row.grid, getattr(row, column)) for row in sweep if row.layer == layer]
        axes.plot(*np.array(own).T, marker="o", markersize=2.5, linewidth=1.4, label=layer)
    axes.axhline(getattr(baseline, column), color=_GREY, linestyle=":", label="pixels")
    if ceiling is not None:
        axes.axhline(ceiling, color=_GREY, linestyle="--", linewidth=1, label="ceiling")
    return _as_uri(axes, legend=True)


def rating_against_score(images: Sequence[RatedImage], column: str, label: str) -> str:
    scores, medians = np.array([(getattr(image, column), image.median) for image in images]).T
    axes = _axes(label, "Median rating")
    axes.scatter(scores, medians, s=14, color=_GREY, alpha=0.6, linewidths=0)
    span = np.linspace(scores.min(), scores.max(), 100)
    for name, degree in DEGREES.items():
        axes.plot(span, fit(scores, medians, degree)(span), linewidth=1.3, label=name)
    return _as_uri(axes, legend=True)


def spread_against_median(images: Sequence[RatedImage]) -> str | None:
    points = [(image.median, image.sd) for image in images if image.sd is not None]
    if not points:
        return None
    medians, spreads = np.array(points, dtype=float).T
    axes = _axes("Median rating", "Standard deviation of the ratings")
    axes.scatter(medians, spreads, s=14, color=_GREY, alpha=0.6, linewidths=0)
    span = np.linspace(medians.min(), medians.max(), 100)
    axes.plot(span, fit(medians, spreads, 2)(span), linewidth=1.3)
    return _as_uri(axes)


def boxes_per_category(images: Sequence[RatedImage]) -> str:
    medians = defaultdict(list)
    for image in images:
        medians[image.category or ""].append(image.median or 0.0)
    largest = sorted(sorted(medians, key=lambda name: -len(medians[name]))[:12], reverse=True)
    axes = _axes("Median rating", "")
    axes.grid(False)
    axes.boxplot(
        [medians[name] for name in largest],
        orientation="horizontal",
        widths=0.5,
        medianprops={"color": _COLOURS[0], "linewidth": 2},
    )
    unnamed = "all images" if len(medians) == 1 else "no category"
    names = [f"{' '.join(name.split())[:24] or unnamed} ({len(medians[name])})" for name in largest]
    axes.set_yticks(range(1, len(names) + 1), names, parse_math=False)
    # The browser has fonts for scripts that matplotlib lacks.
    with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings(action="ignore"):
        return _as_uri(axes)
