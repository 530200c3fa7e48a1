import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from safetensors.numpy import load_file

import mirrorscope
from benchmarks import drawn_sets
from mirrorscope.backbones.catalogue import architecture
from mirrorscope.backbones.onnx_backbone import OnnxBackbone
from mirrorscope.backbones.weights import download
from mirrorscope.checks.classes import check as classes
from mirrorscope.engine.cache import ResultCache
from mirrorscope.engine.jobs import Job
from mirrorscope.engine.runner import Engine
from mirrorscope.labels.sample import Sample
from mirrorscope.workflows.audit import run as workflow
from tests.helpers import run, save, scene


@pytest.fixture
def calls():
    return []


@pytest.fixture
def measure(calls, cache_folder, tmp_path):
    """Runs a counting job over a folder of three files, with a cache opened afresh."""
    for name in "abc":
        (tmp_path / f"{name}.jpg").write_bytes(name.encode())

    def function(content):
        calls.append(content.read())
        return {"bytes": np.frombuffer(content.read(), np.uint8), "pair": (1, 2.5)}

    def over_folder(setting=0):
        samples = [Sample(path.name, path) for path in sorted(tmp_path.glob("*.jpg"))]
        with closing(ResultCache(10**6)) as cache:
            found = Engine(cache=cache).run(Job("", function, setting), samples)
            return [(one["bytes"].tobytes(), one["pair"]) for one in found]

    return over_folder


def test_only_what_is_new_or_changed_is_computed(measure, calls, tmp_path):
    assert measure() == measure()
    (tmp_path / "a.jpg").rename(tmp_path / "z.jpg")
    (tmp_path / "b.jpg").write_bytes(b"B")
    assert measure() == [(content, (1, 2.5)) for content in (b"B", b"c", b"a")]
    assert sorted(calls) == [b"B", b"a", b"b", b"c"]
    measure(setting=1)
    assert len(calls) == 7


def test_a_damaged_entry_or_file_is_recomputed(measure, calls, cache_folder):
    first = measure()
    (file,) = cache_folder.glob("results-*.sqlite")
    with closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE results SET value = zeroblob(length(value)) WHERE rowid = 2")
    assert (measure(), len(calls)) == (first, 4)
    file.write_bytes(b"junk" * 2000)
    assert (measure(), measure(), len(calls)) == (first, first, 7)


def test_a_full_disk_costs_a_warning_and_no_result(cache_folder):
    with closing(ResultCache(10**9)) as cache:
        cache.put(b"small", b"kept")
        cache._connection.execute("PRAGMA max_page_count = 8")
        with pytest.warns(UserWarning, match="without the cache.*full"):
            cache.put(b"large", bytes(10**6))
        assert cache.get(b"large") is None
    with closing(ResultCache(10**9)) as cache:
        assert cache.get(b"small") == b"kept"


def test_results_are_written_in_batches_and_at_the_end(cache_folder, monkeypatch):
    monkeypatch.setattr("mirrorscope.engine.cache._MOST_UNWRITTEN_SECONDS", float("inf"))
    with closing(ResultCache(10**9)) as other:
        with closing(ResultCache(10**9)) as cache:
            cache.put(b"first", b"waits")
            assert (cache.get(b"first"), other.get(b"first")) == (b"waits", None)
            cache.put(b"large", bytes(10**6))
            cache.put(b"last", b"waits too")
            assert (other.get(b"first"), other.get(b"last")) == (b"waits", None)
        assert other.get(b"last") == b"waits too"


def test_the_limit_drops_the_oldest_and_clear_drops_all(cache_folder):
    with closing(ResultCache(10**6)) as cache:
        for number in range(300):
            cache.put(b"%d" % number, bytes(10_000))
    with closing(ResultCache(10**6)) as cache:
        assert (cache.get(b"0"), len(cache.get(b"299"))) == (None, 10_000)
    assert 0.7e6 < mirrorscope.cache().result_bytes < 1.1e6
    assert "Results: 0 in 0.0 MB" in run("cache", "--clear").stdout


@pytest.mark.slow
def test_two_runs_share_it(marked, cache_folder):
    command = [sys.executable, "-m", "mirrorscope", "symmetry", marked]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) for _ in "ab"]
    first, second = (one.communicate() for one in runs)
    assert first == second
    assert (first[0].count(b"\n"), first[1], mirrorscope.cache().results) == (102, b"", 100)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_audit_leaves_no_output_and_restarts_to_the_same(
    marked, probed, cache_folder, tmp_path, stop
):
    out = tmp_path / "out"
    command = [sys.executable, "-m", "mirrorscope", "audit", marked, "--text", "off", "--out", out]
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        while mirrorscope.cache().results < 30 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(stop)
    assert process.returncode == {signal.SIGINT: 130, signal.SIGKILL: -9}[stop]
    assert not out.exists()
    assert mirrorscope.cache().results >= 30
    mirrorscope.audit(marked, text="off", out=out)
    for name in ("images.csv", "duplicates.csv", "summary.json"):
        assert (out / name).read_bytes() == (probed[1] / name).read_bytes()


def test_kept_axes_take_the_name_of_the_file_at_hand(cache_folder, tmp_path):
    first = mirrorscope.find_axes(save(scene(0), tmp_path / "a/one.png").parent).rows
    shutil.move(tmp_path / "a/one.png", tmp_path / "a/two.png")
    second = mirrorscope.find_axes(tmp_path / "a").rows
    assert [(row.file, row.x1) for row in second] == [("two.png", row.x1) for row in first]


def test_a_step_over_the_collection_is_memoised_only_for_the_same_inputs(calls, cache_folder):
    def total(values, offset):
        with closing(ResultCache(10**6)) as cache:
            return Engine(cache=cache).memoise(
                lambda: calls.append(1) or (values + offset).sum(axis=0), ["sum", values, offset]
            )

    values = np.arange(6)
    assert (total(values, 0), total(values.copy(), 0), len(calls)) == (15, 15, 1)
    assert (total(values, 1), total(values + 2, 0)) == (21, 27)
    assert total(values.reshape(3, 2), 0).tolist() == [6, 9]


@pytest.mark.slow
def test_a_repeated_audit_fits_nothing_and_writes_the_same(
    letters, cache_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(workflow, "_CUE_SAMPLE", 16)
    mirrorscope.audit(letters, text="off", out=tmp_path / "first")
    with monkeypatch.context() as patched:
        for step in (
            "checks.common.scanning.find_copies",
            "chirality.probe.fit_probe",
            "chirality.cues.discovery.cluster_cues",
            "checks.common.examples.compress",
        ):
            patched.setattr(f"mirrorscope.{step}", None)
        mirrorscope.audit(letters, text="off", out=tmp_path / "again")
    for file in (tmp_path / "first").rglob("*.*"):
        again = tmp_path / "again" / file.relative_to(tmp_path / "first")
        assert again.read_bytes() == file.read_bytes()


@pytest.mark.slow
def test_one_more_image_costs_only_its_own_features(cache_folder, tmp_path, monkeypatch):
    images = [save(scene(n, (48, 48)), tmp_path / f"a/{n}.png") for n in range(49)]
    check = mirrorscope.FlipPolicy("hflip", {})
    mirrorscope.audit(images[1:], labels=["a"] * 48, check=check)
    real = OnnxBackbone.maps
    with mock.patch.object(OnnxBackbone, "maps", autospec=True, side_effect=real) as maps:
        mirrorscope.audit(images, labels=["a"] * 49, check=check)
    assert maps.call_count == 1


@pytest.mark.slow
def test_files_that_go_before_their_boxes_are_judged_end_the_audit(tmp_path, monkeypatch):
    folder, real = tmp_path / "scenes", classes.class_examples
    drawn_sets.write_detection(folder, drawn_sets.draw_scenes(10, {"A": "A"}), ["A"], "yolo")

    def after_removal(*given):
        examples = real(*given)
        shutil.rmtree(folder / "images")
        return examples

    monkeypatch.setattr(classes, "class_examples", after_removal)
    monkeypatch.setattr("mirrorscope.engine.kept.MOST_BYTES", 0)  # As in a large set.
    with pytest.raises(mirrorscope.MirrorscopeError, match="went or changed during the audit"):
        mirrorscope.audit(folder / "data.yaml", text="off", sample=8, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_other_code_reuses_no_result(cache_folder, tmp_path):
    """The change is to a module that scoring never imports, and the version stays."""
    image = save(scene(0), tmp_path / "a.png")
    copy = shutil.copytree(Path(mirrorscope.__file__).parent, tmp_path / "code/mirrorscope")
    counts = []
    for change in ("", "", "# changed"):
        with (copy / "chirality/training/loop.py").open("a") as file:
            file.write(change)
        assert run("symmetry", image, PYTHONPATH=str(copy.parent)).returncode == 0
        counts.append(mirrorscope.cache().results)
    assert counts == [1, 1, 2]


def test_other_weights_in_the_same_file_reuse_no_result(cache_folder, tmp_path):
    image, weights = save(scene(0), tmp_path / "a.png"), tmp_path / "weights.npz"
    tensors = load_file(download(architecture("resnet18")))
    stem = {name: value for name, value in tensors.items() if name.startswith(("conv1", "bn1"))}
    scores = []
    for shift in (0, 0, 1):
        np.savez(weights, **{**stem, "bn1.bias": stem["bn1.bias"] + shift})
        scores += mirrorscope.score_symmetry(image, layer="conv1", weights=weights).rows
    assert scores[0] == scores[1] != scores[2]
    assert mirrorscope.cache().results == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "changes"),
    [
        (
            mirrorscope.score_symmetry,
            {"axis": "both", "layer": "layer1", "grid": 4, "size": 96, "box": (0, 0, 50, 50)},
        ),
        (
            partial(mirrorscope.audit, text="off"),
            {"transform": "vflip", "size": 96, "seed": 1, "precision": "full", "alpha": 0.5},
        ),
    ],
    ids=["symmetry", "audit"],
)
def test_a_changed_setting_gives_what_it_gives_without_a_cache(
    function, changes, cache_folder, tmp_path, monkeypatch
):
    for number in range(10):
        save(scene(number, (120, 120)), tmp_path / f"{number}.png")
    function(tmp_path)
    cached = [function(tmp_path, **{name: value}) for name, value in changes.items()]
    monkeypatch.setenv("MIRRORSCOPE_CACHE_LIMIT", "0")
    assert cached == [function(tmp_path, **{name: value}) for name, value in changes.items()]


def test_the_cache_needs_no_shared_memory_as_nfs_has_none(cache_folder):
    with closing(ResultCache(10**6)) as cache:
        with closing(sqlite3.connect(cache.path)) as released:
            released.executescript("PRAGMA journal_mode = WAL; CREATE TABLE earlier (a)")
        cache.put(b"key", b"value")
        assert cache.get(b"key") == b"value"
        assert not [file for file in cache.files() if file.name.endswith(("-wal", "-shm"))]
