"""CaffeNet against Caffe's own activations, and the toolbox preset against the toolbox."""

import csv
import shutil
import tempfile
from pathlib import Path
from typing import get_args

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import mirrorscope
from benchmarks.common import data_set, race
from mirrorscope.backbones.loading import load_backbone
from mirrorscope.engine.runner import Engine
from mirrorscope.transforms import Axis

MEAN_BGR = (104.00698793, 116.66876762, 122.67891434)


def caffe_errors() -> dict[str, float]:
    layers = ["conv1", "pool1", "norm1", "conv2", "pool2", "norm2"]
    network = load_backbone("caffenet", layers, data_set("caffe/caffenet_conv12.npz"))
    with np.load(data_set("caffe/caffenet_activations.npz")) as caffe:
        rgb = (caffe["input"].transpose(1, 2, 0) + MEAN_BGR)[None, ..., ::-1]
        return {k: float(np.abs(v[0] - caffe[k]).max()) for k, v in network.maps(rgb).items()}


def toolbox_errors() -> dict[str, float]:
    with (data_set("toolbox") / "scores.csv").open(encoding="utf-8") as table:
        published = {row["file"]: row for row in csv.DictReader(table)}
    weights, errors = data_set("caffe/alexnet_conv12345.npz"), {}
    for axis in get_args(Axis):
        result = mirrorscope.score_symmetry(
            data_set("toolbox"), preset="toolbox", axis=axis, weights=weights
        )
        column = axis.replace("-", "_")
        errors[axis] = max(abs(r.symmetry - float(published[r.file][column])) for r in result.rows)
    return errors


def bare_convolution(weight: np.ndarray) -> onnxruntime.InferenceSession:
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    node = helper.make_node("Conv", ["x", "w"], ["y"], strides=[4, 4])
    graph = helper.make_graph([node], "bare", [x], [y], [numpy_helper.from_array(weight, "w")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def toolbox_speed(folder: Path) -> None:
    """From file to score, against conv1 alone on an image and its reflection, a thread per core."""
    weights = data_set("caffe/alexnet_conv12345.npz")
    session = bare_convolution(np.load(weights)["conv1_weight"])
    pair = {"x": np.random.default_rng(0).normal(size=(2, 3, 512, 512)).astype(np.float32)}
    files = sorted(data_set("toolbox").glob("*.png"))
    for number, file in enumerate(8 * files):
        shutil.copy(file, folder / f"{number}.png")
    count = 8 * len(files)
    seconds = race(
        {
            "ours": lambda: mirrorscope.score_symmetry(folder, preset="toolbox", weights=weights),
            "bare": lambda: list(Engine().map("", lambda _: session.run(None, pair), range(count))),
        },
        rounds=7,
    )
    print(
        f"toolbox: {1000 * seconds['ours'] / count:.0f} ms an image, "
        f"{seconds['ours'] / seconds['bare']:.2f}x its bare convolutions"
    )


if __name__ == "__main__":
    print("largest error against Caffe:", caffe_errors())
    print("largest error against the toolbox:", toolbox_errors())
    with tempfile.TemporaryDirectory() as temporary:
        toolbox_speed(Path(temporary))
