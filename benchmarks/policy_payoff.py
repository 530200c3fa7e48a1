"""A small network trained on few road signs with no flips, blind flips and the derived policy.

The policy is derived from each run's own training signs, so it never sees a test sign.
"""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

import mirrorscope
from benchmarks.common import data_set

SIGNS_A_CLASS, SEEDS, STEPS, BATCH = 5, 5, 600, 64
Flip = Callable[[torch.Tensor, int], tuple[torch.Tensor, int]]
Rows = list[dict[str, str]]


def split(seed: int) -> tuple[Rows, Rows]:
    """Five physical signs a class, three frames each, to train on; all others to test on."""
    with (data_set("signs") / "labels.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    groups = defaultdict(set)
    for row in rows:
        groups[row["label"]].add(row["group"])
    random = np.random.default_rng(seed)
    few = {g for own in groups.values() for g in random.permutation(sorted(own))[:SIGNS_A_CLASS]}
    return [r for r in rows if r["group"] in few], [r for r in rows if r["group"] not in few]


def tensors(rows: Rows) -> tuple[torch.Tensor, torch.Tensor]:
    pixels = np.array([Image.open(data_set("signs") / row["file"]) for row in rows], np.float32)
    x = torch.from_numpy(pixels).permute(0, 3, 1, 2)
    x = (x - x.mean((1, 2, 3), keepdim=True)) / (x.std((1, 2, 3), keepdim=True) + 3)
    return x, torch.tensor([int(row["label"]) for row in rows])


def derive(rows: Rows) -> mirrorscope.FlipPolicy:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "train.csv").open("w", encoding="utf-8", newline="") as table:
            writer = csv.DictWriter(table, list(rows[0]))
            writer.writeheader()
            writer.writerows({**r, "file": data_set("signs").resolve() / r["file"]} for r in rows)
        policy = mirrorscope.audit(Path(folder, "train.csv"), sample=8, text="off").policy
    assert policy is not None
    return policy


def class_accuracies(train: Rows, test: Rows, flip: Flip, seed: int) -> np.ndarray:
    torch.manual_seed(seed)
    blocks = [
        (nn.Conv2d(into, out, 3, padding=1), nn.BatchNorm2d(out), nn.ReLU(), nn.MaxPool2d(2))
        for into, out in ((3, 16), (16, 32), (32, 64))
    ]
    layers = [layer for block in blocks for layer in block]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.4), nn.Linear(1024, 43))
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=STEPS)
    x, y = tensors(train)
    padded = nn.functional.pad(x, (2,) * 4, mode="replicate")
    for _ in range(STEPS):
        picks = zip(torch.randint(len(x), (BATCH,)), *torch.randint(5, (2, BATCH)), strict=True)
        batch = [flip(padded[i, :, r : r + 32, c : c + 32], int(y[i])) for i, r, c in picks]
        images, labels = zip(*batch, strict=True)
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(torch.stack(images)), torch.tensor(labels)).backward()
        optimiser.step()
        schedule.step()
    x, y = tensors(test)
    with torch.inference_mode():
        right = (model.eval()(x).argmax(1) == y).numpy()
    return np.bincount(y, right) / np.bincount(y)


def main() -> None:
    names = [f"{number:02}" for number in range(43)]
    paired = [19, 20, 33, 34, 36, 37, 38, 39]
    results = defaultdict(list)
    for seed in range(SEEDS):
        train, test = split(seed)
        arms: dict[str, Flip] = {
            "no flips": lambda image, label: (image, label),
            "blind flips": lambda image, label: (
                image.flip(-1) if torch.rand(()) < 0.5 else image,
                label,
            ),
            "policy": mirrorscope.PolicyFlip(derive(train), classes=names),
        }
        for name, flip in arms.items():
            accuracies = class_accuracies(train, test, flip, seed)
            results[name].append((accuracies.mean(), accuracies[paired].mean()))
    for name, runs in results.items():
        (overall, pairs), (spread, pair_spread) = np.mean(runs, 0), np.std(runs, 0, ddof=1)
        each = " ".join(f"{run[0]:.3f}" for run in runs)
        print(
            f"{name}: {overall:.3f} ± {spread:.3f} ({each}); "
            f"paired classes {pairs:.3f} ± {pair_spread:.3f}"
        )


if __name__ == "__main__":
    main()
