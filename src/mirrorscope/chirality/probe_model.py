"""The audit's probe as a model that other commands can use."""

from dataclasses import asdict

import numpy as np

from mirrorscope.chirality.calibration import fit_slope, known_looks, representatives
from mirrorscope.chirality.content import Fitted
from mirrorscope.chirality.extractor import Surveyor
from mirrorscope.chirality.model import Model, ModelCard
from mirrorscope.chirality.preprocessing import Preprocessing
from mirrorscope.chirality.scan import Census
from mirrorscope.stats.permutation import Verdict


def probe_as_model(
    probe: Fitted, census: Census, verdict: Verdict, surveyor: Surveyor, title: str
) -> Model:
    settings, positions = surveyor.settings, np.array(census.probed)
    identities = np.array([census.images[n].identity for n in positions], np.int64)
    order = np.argsort(identities, kind="stable")
    looks, least_likeness = known_looks(census.looks(positions[representatives(probe.blocks)]))
    slope = fit_slope(probe.scores, probe.shares, verdict.groups)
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
        versions=surveyor.network().versions(),
        pooling=surveyor.pooling,
    )
    tensors = {
        "directions": probe.directions,
        "scale": probe.scale,
        "seen": identities[order],
        "folds": (1 + probe.folds[order]).astype(np.uint8),
        "looks": looks,
    }
    return Model(card, surveyor.network().graph(), tensors)
