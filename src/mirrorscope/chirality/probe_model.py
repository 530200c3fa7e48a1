"""The audit's probe as a model that other commands can use."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from mirrorscope.chirality.significance import Verdict
from mirrorscope.chirality.survey import Surveyed, Surveyor
from mirrorscope.models.calibration import fit_slope, known_looks
from mirrorscope.models.model import Model, ModelCard
from mirrorscope.models.preprocessing import Preprocessing
from mirrorscope.models.probe import PairedProbe

_FOLDS = 10


def probe_as_model(
    probe: PairedProbe, images: Sequence[Surveyed], verdict: Verdict, surveyor: Surveyor, title: str
) -> Model:
    """Direction 0 is fitted to all images, and direction k to all but those of fold k."""
    settings, fitted = surveyor.settings, probe.fitted()
    folds = 1 + probe.blocks % _FOLDS
    directions = [probe.direction_without(folds == fold) for fold in range(1, _FOLDS + 1)]
    identities = np.array([image.identity for image in images], np.int64)
    order = np.argsort(identities, kind="stable")
    looks, least_likeness = known_looks(np.array([image.look for image in images]), probe.blocks)
    slope = fit_slope(probe.held_out_scores()[:, 0], probe.shares, verdict.groups)
    card = ModelCard(
        type="probe",
        architecture=settings.backbone,
        transform=settings.transform,
        preprocessing=Preprocessing("inner", settings.size, settings.size, keeps_shape=True),
        trained_on=title,
        subset=settings.subset,
        accuracy=verdict.accuracy,
        slope=slope if verdict.chiral else 0.0,
        least_likeness=least_likeness,
        settings=asdict(settings),
        versions=surveyor.network.versions(),
    )
    tensors = {
        "directions": np.array([fitted.direction, *directions], np.float32),
        "scale": fitted.scale,
        "seen": identities[order],
        "folds": folds[order].astype(np.uint8),
        "looks": looks,
    }
    return Model(card, surveyor.network.graph(), tensors)
