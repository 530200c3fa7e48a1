import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file

import mirrorscope
from mirrorscope import MirrorscopeError
from mirrorscope.backbones.pytorch import pretrained_file
from mirrorscope.chirality.training import learner
from mirrorscope.chirality.training.checkpoints import load_checkpoint
from mirrorscope.chirality.training.loop import best_rate
from mirrorscope.chirality.training.network import ChiralityNetwork
from mirrorscope.chirality.training.settings import RATES
from tests.conftest import TINY
from tests.helpers import check_page, read_rows

# For tests of how a run goes, rather than of what it learns.
TOY = {"backbone": "test_resnet", "start": "scratch", "size": 64, "epochs": 3, "precision": "full"}
KILLED_IN_EPOCH_2 = """
import os, signal
from mirrorscope.chirality.training import loop
from mirrorscope.cli.main import main
from mirrorscope.workflows import train

def save_checkpoint(folder, position, tensors, save=loop.save_checkpoint):
    if position.epoch == 1 and position.done > 16:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    save(folder, position, tensors)

loop.CHECKPOINT_SECONDS, loop.save_checkpoint = 0, save_checkpoint
train.as_onnx = lambda *_: b""
main()
"""


def flags(options):
    return [part for name, value in options.items() for part in (f"--{name}", str(value))]


@pytest.fixture
def few(marked, tmp_path):
    """A copy of 30 of the marked images."""
    return shutil.copytree(marked, tmp_path / "few", ignore=lambda _, names: sorted(names)[30:])


@pytest.fixture
def no_onnx(monkeypatch):
    """An export takes longer than all the training of a toy."""
    monkeypatch.setattr("mirrorscope.workflows.train.as_onnx", lambda *_: b"")


def test_it_learns_and_writes_a_whole_folder_without_pickles(trained, browser):
    result, out = trained
    summary = result.summary
    assert summary.low > 0.5
    assert summary.accuracy >= summary.single_accuracy > 0.5
    trials = [row for row in summary.metrics if row.phase == "search"]
    assert [row.lr for row in trials] == list(RATES["paper"])
    assert summary.lr == best_rate(trials)
    assert len(read_rows(out / "metrics.csv")) == len(RATES["paper"]) + TINY["epochs"]
    assert {p.suffix for p in out.iterdir()} == {".csv", ".html", ".json", ".onnx", ".safetensors"}
    assert mirrorscope.TrainResult.load(out) == result
    assert check_page(browser, out).locator("img").count() == 3


def test_the_split_is_by_group_and_nine_to_one(trained):
    splits = {row.file: row.split for row in trained[0].images}
    assert splits["000.png"] == splits["copy.png"]
    counts = trained[0].summary.splits
    assert counts["train"] / counts["val"] == pytest.approx(9, abs=1.5)


def test_the_onnx_model_scores_as_the_network_did_without_torch(trained, marked, tmp_path):
    script = (
        "import sys, mirrorscope; mirrorscope.evaluate(*sys.argv[1:3], out=sys.argv[3]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, trained[1], marked, tmp_path], check=True)
    again = {row.file: row.score for row in mirrorscope.EvaluateResult.load(tmp_path).scores}
    tested = {row.file: row.score for row in trained[0].images if row.split == "test"}
    assert again == pytest.approx(tested, abs=1e-3)


@pytest.mark.slow
@pytest.mark.usefixtures("no_onnx")
@pytest.mark.parametrize("recipe", ["paper", pytest.param("paired", marks=pytest.mark.long)])
def test_a_killed_run_resumes_to_the_same_weights(few, tmp_path, recipe):
    options, out = {**TOY, "batch": 8, "recipe": recipe}, tmp_path / "killed"
    command = [sys.executable, "-c", KILLED_IN_EPOCH_2, "train", few, "--out", out, *flags(options)]
    killed = subprocess.run(command, capture_output=True, text=True)
    assert re.findall(r"^Epoch (\d)", killed.stderr, re.M) == ["1"], killed.stderr
    assert load_checkpoint(out)[0].done == 16
    assert not (out / "model.json").exists()
    with pytest.raises(MirrorscopeError, match="--resume"):
        mirrorscope.train(few, out=out, **options)
    with pytest.raises(mirrorscope.UsageError, match="has seed 0, not 1"):
        mirrorscope.train(few, out=out, resume=True, seed=1, **options)
    mirrorscope.train(few, out=out, resume=True, **options)
    mirrorscope.train(few, out=tmp_path / "unbroken", **options)
    resumed, unbroken = (load_file(f / "model.safetensors") for f in (out, tmp_path / "unbroken"))
    assert resumed.keys() == unbroken.keys()
    assert all(np.array_equal(resumed[name], unbroken[name]) for name in unbroken)


@pytest.mark.slow
@pytest.mark.usefixtures("no_onnx")
def test_the_paired_recipe_fits_the_later_stages_and_leaves_the_first(few, tmp_path):
    options = {"recipe": "paired", "start": "imagenet", "size": 32, "epochs": 3, "batch": 8}
    result = mirrorscope.train(few, out=tmp_path / "out", lr=3e-4, **options)
    assert result.summary.metrics[-1].loss < result.summary.metrics[0].loss
    weights = load_checkpoint(tmp_path / "out")[1]
    start = ChiralityNetwork("resnet18", pretrained_file("resnet18"), (32, 32)).state_dict()
    changed = {
        name for name, tensor in start.items() if not tensor.equal(weights[f"network.{name}"])
    }
    assert set(re.findall(r"layer\d", " ".join(changed))) == {"layer2", "layer3", "layer4"}
    with pytest.raises(mirrorscope.UsageError, match="--recipe paper"):
        mirrorscope.train(few, out=tmp_path / "apart", batches="independent", **options)


@pytest.mark.slow
@pytest.mark.long
def test_two_processes_train_one_model_and_count_each_test_image_once(few, tmp_path):
    out, options = tmp_path / "out", {**TINY, "size": 32, "epochs": 1, "batch": 6}
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    train = ["-m", "mirrorscope", "train", few, "--out", out, *flags(options)]
    more = ["--lr", "0.01", "--test", "0.16", "--batches", "independent"]
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(
        [sys.executable, *launch, *train, *more], capture_output=True, text=True, env=environment
    )
    assert done.stdout.count("Report:") == 1, done.stderr
    result = mirrorscope.TrainResult.load(out)
    assert result.summary.processes == 2
    assert result.summary.tested == result.summary.splits["test"]
    assert result.summary.tested % 2 == 1
    alone = {row.file: row.score for row in mirrorscope.evaluate(out, few).scores}
    assert alone == pytest.approx({r.file: r.score for r in result.images if r.score}, abs=1e-3)


@pytest.mark.usefixtures("no_onnx")
@pytest.mark.slow
def test_faults_are_named_and_the_checkpoint_survives_them(few, tmp_path, monkeypatch):
    out = tmp_path / "out"
    options = {**TOY, "epochs": 1, "out": out, "resume": True}
    with pytest.raises(MirrorscopeError, match=r"diverged.*--resume --lr 1e\+08"):
        mirrorscope.train(few, lr=1e9, **options)
    with monkeypatch.context() as patch:
        patch.setattr(learner.Learner, "step", lambda *_: torch.empty(2**60, dtype=torch.uint8))
        with pytest.raises(MirrorscopeError, match=r"Out of memory.*--batch 8"):
            mirrorscope.train(few, lr=0.1, **options)
    with pytest.raises(MirrorscopeError, match="train --resume"):
        mirrorscope.Model.load(out)
    for number in range(4):
        (few / f"00{number}.png").write_bytes(b"")
    with pytest.warns(UserWarning, match="goes on without 00.*empty file"):
        result = mirrorscope.train(few, lr=0.1, **options)
    assert len(result.summary.skipped) == 4


def test_a_missing_extra_names_the_install_command(marked, tmp_path, monkeypatch):
    monkeypatch.setattr("mirrorscope.errors.find_spec", lambda name: None)
    with pytest.raises(MirrorscopeError, match=r'pip install "mirrorscope\[torch\]"'):
        mirrorscope.train(marked, out=tmp_path)
