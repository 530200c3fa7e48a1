"""A training run: the learning-rate search, the epochs, and the checkpoints between them."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from mirrorscope.chirality.training.batches import BatchLoader
from mirrorscope.chirality.training.checkpoints import (
    TrainingState,
    load_checkpoint,
    save_checkpoint,
)
from mirrorscope.chirality.training.distributed import ProcessGroup
from mirrorscope.chirality.training.learner import DivergedError, Learner
from mirrorscope.chirality.training.plan import Plan
from mirrorscope.chirality.training.settings import RATES, MetricsRow
from mirrorscope.engine.runner import Engine
from mirrorscope.errors import MirrorscopeError

CHECKPOINT_SECONDS = 120
_TRIAL_VIEWS = 16_000
_WARM_UP_VIEWS = 640
_MOST_VALIDATED = 5000


def best_rate(trials: list[MetricsRow]) -> float:
    """Of those that validation cannot tell from the best, the nearest to the middle of the grid.

    On a few dozen validation images the least loss is mostly luck.
    """
    losses = {row: row.paired_loss for row in trials if row.paired_loss is not None}
    if not losses:
        raise MirrorscopeError("No learning rate of the search gave a usable loss. Set --lr.")
    least = min(losses, key=losses.__getitem__)
    good_enough = losses[least] + 2 * (least.paired_loss_error or 0)
    rates = [row.lr for row, loss in losses.items() if loss <= good_enough]
    middle = statistics.median(row.lr for row in trials)
    return min(rates, key=lambda rate: abs(math.log(rate / middle)))


class Run:
    """`plan` has the settings of this start, whose batch and rate may differ from the first's."""

    def __init__(
        self,
        plan: Plan,
        folder: Path,
        learner: Learner,
        loader: BatchLoader,
        processes: ProcessGroup,
        engine: Engine,
        log: Callable[[MetricsRow, int], None],
    ) -> None:
        self._settings, self._folder, self._learner = plan.settings, folder, learner
        self._loader, self._processes, self._engine, self._log = loader, processes, engine, log
        self._epochs = plan.epochs
        validation = plan.of("val")
        self._validation = validation[:: math.ceil(len(validation) / _MOST_VALIDATED)]
        self._saved_at = time.monotonic()
        self.position = TrainingState()

    def finish(self) -> float:
        """Train to the end from wherever the checkpoint stands. Returns the learning rate."""
        if checkpoint := load_checkpoint(self._folder):
            self.position = checkpoint[0]
            self._learner.restore(checkpoint[1])
            self._loader.errors.update(self.position.errors)
        elif self._settings.start == "probe":
            self._learner.start_from_probe(self._engine)
        self._processes.wait()
        self._save()
        asked = self._settings.lr if self.position.epoch < self._epochs else None
        rate = self.position.rate = asked or self.position.rate or self._search()
        self._save()
        try:
            while self.position.epoch < self._epochs:
                self._epoch(rate)
        except DivergedError:
            raise MirrorscopeError(
                f"The loss diverged in epoch {self.position.epoch + 1} at learning rate {rate:g}. "
                f"The last good checkpoint is kept: go on with --resume --lr {rate / 10:g}."
            ) from None
        return rate

    def _search(self) -> float:
        """Each rate gets a short run from the same start."""
        untouched = self.position.epoch == self.position.done == 0
        start = {name: tensor.clone() for name, tensor in self._learner.state().items()}
        untried = RATES[self._settings.recipe][len(self.position.metrics) :]
        for rate in untried if untouched else ():
            trial, views = TrainingState(), min(self._loader.epoch_views, _TRIAL_VIEWS)
            try:
                self._steps(trial, rate, views, f"Trying learning rate {rate:g}")
                row = self._validated(trial, MetricsRow("search", 1, rate))
            except DivergedError:
                row = MetricsRow("search", 1, rate)
            self._learner.restore(start)
            self._record(row)
        return best_rate([row for row in self.position.metrics if row.phase == "search"])

    def _epoch(self, rate: float) -> None:
        at = self.position
        self._steps(at, rate, self._epochs * self._loader.epoch_views, "Training")
        row = self._validated(at, MetricsRow("train", at.epoch + 1, rate))
        self.position = TrainingState(at.epoch + 1, metrics=at.metrics, rate=rate)
        self._record(row)

    def _steps(self, at: TrainingState, rate: float, total: int, step: str) -> None:
        """To the end of an epoch or of `total` views, over which the rate rises and then falls."""
        before, clock = at.epoch * self._loader.epoch_views, time.monotonic()
        for done, pixels, labels in self._loader.batches(at.epoch, at.done, self._settings.batch):
            passed = before + at.done
            warmth = min(1, (before + done) / min(_WARM_UP_VIEWS, total / 4))
            now = rate * warmth * (1 + math.cos(math.pi * passed / total)) / 2
            loss = self._learner.step(pixels, labels, now, self._settings.seed + passed)
            at.loss += loss * (done - at.done)
            at.done, at.seconds, clock = (
                done,
                at.seconds + time.monotonic() - clock,
                time.monotonic(),
            )
            if self._engine.progress:
                self._engine.progress(step, min(before + done, total) // 2, total // 2)
            if before + done >= total:
                return
            if at is self.position and clock - self._saved_at > CHECKPOINT_SECONDS:
                self._save()

    def _validated(self, at: TrainingState, row: MetricsRow) -> MetricsRow:
        scored = self._learner.score(self._validation, "Validating", self._engine)
        row = replace(
            row,
            loss=round(at.loss / at.done, 6),
            images_per_second=round(at.done / 2 / at.seconds, 2),
        )
        if not scored.read.any():
            return row
        losses = np.logaddexp(0, -scored.scores)
        return replace(
            row,
            paired_loss=round(float(losses.mean()), 6),
            paired_loss_error=round(float(losses.std()) / math.sqrt(len(losses)), 6),
            accuracy=round(float(np.mean(np.sign(scored.scores) + 1) / 2), 6),
            single_accuracy=round(float(scored.singles.mean()), 6),
        )

    def _record(self, row: MetricsRow) -> None:
        self.position.metrics.append(row)
        self._save()
        self._log(row, self._epochs)

    def _save(self) -> None:
        self.position.errors, self._saved_at = dict(self._loader.errors), time.monotonic()
        if not self._learner.is_sound():
            raise DivergedError
        if self._processes.is_main:
            save_checkpoint(self._folder, self.position, self._learner.state())
