"""The advice on volumes, held against nnU-Net, TorchIO and MONAI themselves."""

import html
import json
import os
import re
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import mirrorscope
from mirrorscope import MirrorscopeError, PolicyFlip
from tests.bodies import POLICY, SWAP, body, nifti, nnunet_folder

tio = pytest.importorskip("torchio")
monai = pytest.importorskip("monai")
torch = pytest.importorskip("torch")
pytest.importorskip("nnunetv2")
pytestmark = pytest.mark.filterwarnings("ignore")

REORIENT = {"overwrite_image_reader_writer": "SimpleITKIOWithReorient"}
# The stored orders, the spacing from left to right, front to back and head to foot, and a reader.
SETS = [
    (["RAS"] * 2, (2, 2, 3), {}),
    (["LIA"] * 2, (2, 2, 2), {}),
    (["LPS"] * 2, (2, 3, 2), {}),
    (["RAS"] * 2, (3, 2, 2), {}),
    (["PIL"] * 2, (2, 2, 2), {}),
    (["ASL"] * 2, (2, 2, 3), {}),
    (["SRA"] * 2, (2, 2, 3), {}),
    (["RAS", "PIL"], (2, 2, 2), {}),
    (["RAS", "PIL"], (2, 2, 3), REORIENT),
    (["ASL"] * 2, (2, 2, 3), {"overwrite_image_reader_writer": "NibabelIOWithReorient"}),
]
PREPARE = """
import sys
from nnunetv2.experiment_planning.plan_and_preprocess_api import *

if __name__ == "__main__":
    ids = list(map(int, sys.argv[1:]))
    extract_fingerprints(ids, num_processes=1)
    plan_experiments(ids)
    preprocess(ids, configurations=["3d_fullres"], num_processes=[1])
"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    root = tmp_path_factory.mktemp("nnunet")
    for number, (codes, spacing, more) in enumerate(SETS, 1):
        nnunet_folder(root / f"raw/Dataset{number:03}_X", codes, np.diag([*spacing, 1]), **more)
    folders = {f"nnUNet_{name}": str(root / name) for name in ("raw", "preprocessed", "results")}
    command = [sys.executable, "-c", PREPARE, *map(str, range(1, len(SETS) + 1))]
    subprocess.run(command, env=os.environ | folders, check=True)
    return root


def mirror_axes(trainer):
    """What the trainer mirrors in training and at test time."""
    from nnunetv2.training.nnUNetTrainer.variants.data_augmentation import nnUNetTrainerNoMirroring

    made = object.__new__(getattr(nnUNetTrainerNoMirroring, trainer))
    made.configuration_manager = SimpleNamespace(patch_size=[32, 32, 32])
    made.print_to_log_file = print
    training = made.configure_rotation_dummyDA_mirroring_and_inital_patch_size()[-1]
    return {*(training or ()), *(made.inference_allowed_mirroring_axes or ())}


@pytest.mark.parametrize("number", range(1, len(SETS) + 1))
def test_nnunet_has_left_right_on_the_axis_that_the_audit_names(prepared, number):
    import blosc2

    result = mirrorscope.audit(prepared / f"raw/Dataset{number:03}_X")
    folder, told = prepared / f"preprocessed/Dataset{number:03}_X", result.summary.volumes.nnunet
    found = set()
    for file in folder.glob("nnUNetPlans_3d_fullres/*_seg.b2nd"):
        labels = blosc2.open(str(file), mode="r")[0]
        left, right = (np.argwhere(labels == kidney).mean(0) for kidney in (2, 3))
        found.add(int(np.abs(left - right).argmax()))
    assert found == {told.left_right} or (told.mixed and len(found) > 1)
    plans = json.loads((folder / "nnUNetPlans.json").read_text())
    assert plans["transpose_forward"] == list(told.transpose_forward)
    mirrored = mirror_axes(re.search(r"-tr (\w+)", str(result))[1])
    assert mirrored == ({0, 1} if found == {2} else set())


@pytest.fixture(scope="module", params=["RAS", "PIL"])
def audited_set(request, tmp_path_factory):
    folder = nnunet_folder(tmp_path_factory.mktemp("set"), [request.param])
    files = {"image": "imagesTr/case_0_0000.nii.gz", "label": "labelsTr/case_0.nii.gz"}
    return mirrorscope.audit(folder), {key: folder / file for key, file in files.items()}


def snippet(result, tool):
    names = {}
    exec(
        html.unescape(re.search(f'<pre id="{tool}">(.*?)</pre>', result.report_html, re.S)[1]),
        names,
    )
    return names["flip"]


def check_outcomes(flip, kept, flipped):
    """Each draw is the sample as it was or as PolicyFlip gives it, and both occur."""
    seen = set()
    for drawn in (flip() for _ in range(20)):
        equal = [
            all(np.array_equal(drawn[key].numpy(), one[key].numpy()) for key in ("image", "label"))
            for one in (kept, flipped)
        ]
        seen.add(equal.index(True))
    assert seen == {0, 1}


def test_the_torchio_snippet_gives_what_policy_flip_gives(audited_set):
    result, files = audited_set
    subject = tio.Subject(image=tio.ScalarImage(files["image"]), label=tio.LabelMap(files["label"]))
    flipped = PolicyFlip(result.policy, p=1)(subject)
    assert (type(flipped), type(flipped.label)) == (tio.Subject, tio.LabelMap)
    np.testing.assert_array_equal(tio.ToCanonical()(flipped).label.numpy()[0], SWAP[body()[::-1]])
    torch.manual_seed(0)
    flip = snippet(result, "torchio")
    check_outcomes(lambda: flip(subject), subject, flipped)
    pipeline = tio.Compose([tio.ToCanonical(), PolicyFlip(result.policy, p=1), tio.Pad(1)])
    assert tio.SubjectsDataset([subject], pipeline)[0].label.shape == (1, 46, 32, 22)


def test_the_monai_snippet_gives_what_policy_flip_gives(audited_set):
    result, files = audited_set
    keys, mt = list(files), monai.transforms
    sample = mt.LoadImaged(keys, ensure_channel_first=True, image_only=False)(files)
    flipped = mt.Compose(
        [mt.CropForegroundd(keys, "image", margin=1), PolicyFlip(result.policy, p=1)]
    )(sample)
    assert isinstance(flipped["label"], monai.data.MetaTensor)
    assert torch.equal(flipped["label"].affine, sample["label"].affine)
    flip = snippet(result, "monai").set_random_state(0)
    oriented = mt.Orientationd(keys, "RAS", labels=None)
    check_outcomes(lambda: flip(sample), oriented(sample), oriented(flipped))


def test_a_default_affine_is_no_orientation():
    labels = torch.from_numpy(np.asarray(nifti(body(), "ASR").dataobj).copy())[None]
    for held in (monai.data.MetaTensor(labels), tio.LabelMap(tensor=labels), labels):
        with pytest.raises(MirrorscopeError, match="left-right axis of 'label' is unknown"):
            PolicyFlip(POLICY)({"label": held})
        flipped = PolicyFlip(POLICY, p=1, axis=2)({"label": held})["label"]
        np.testing.assert_array_equal(flipped.numpy(), SWAP[labels.flip(3).numpy()])
