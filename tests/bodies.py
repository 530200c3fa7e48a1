"""Small drawn bodies, and ways to store them."""

import json

import nibabel
import numpy as np
import SimpleITK

from mirrorscope import FlipPolicy
from mirrorscope.policy.rules import Rule

SHAPE = (44, 30, 20)
AFFINE = np.array([[2, 0, 0, -40], [0, 2, 0, -30], [0, 0, 3, 10], [0, 0, 0, 1.0]])
# The number, centre and radii of each organ, in voxels towards the right, the front and the head.
ORGANS = {
    "spine": (1, (0, -9, 0), (3, 3, 9)),
    "kidney_left": (2, (-9, -6, -3), (3, 3, 5)),
    "kidney_right": (3, (9, -6, -3), (3, 3, 5)),
    "lung_left": (4, (-11, 6, 5), (6, 6, 3)),
    "lung_right": (5, (11, 6, 5), (6, 6, 3)),
    "liver": (6, (10, 6, -4), (9, 6, 4)),
    "spleen": (7, (-15, 2, -4), (3, 4, 3)),
}
NAMES = {number: name for name, (number, _, _) in ORGANS.items()}
PAIRED = tuple(ORGANS)[:5]
SWAP = np.array([0, 1, 3, 2, 5, 4, 6, 7], np.uint8)
POLICY = FlipPolicy(
    "hflip",
    {
        "spine": Rule("flip"),
        **{NAMES[n]: Rule("swap", NAMES[SWAP[n]]) for n in (2, 3, 4, 5)},
        "liver": Rule("never"),
    },
    numbers={NAMES[number]: number for number in range(1, 7)},
)


def body(seed=0, organs=PAIRED):
    """A label map in RAS order, with each organ a little out of place."""
    random, labels = np.random.default_rng(seed), np.zeros(SHAPE, np.uint8)
    places = np.moveaxis(np.indices(SHAPE), 0, -1) - (np.array(SHAPE) - 1) / 2
    for number, centre, radii in map(ORGANS.get, organs):
        distance = (places - centre - random.uniform(-0.5, 0.5, 3)) / radii
        labels[(distance**2).sum(-1) <= 1] = number
    return labels


def scan(labels):
    return (100 + 20 * labels.astype(np.int16)) * np.pad(np.ones(np.array(SHAPE) - 2, np.int16), 1)


def nifti(voxels, codes="RAS", affine=AFFINE):
    turn = nibabel.orientations.ornt_transform(
        *map(nibabel.orientations.axcodes2ornt, ("RAS", codes))
    )
    return nibabel.Nifti1Image(voxels, affine).as_reoriented(turn)


def itk(voxels, codes="RAS", affine=AFFINE):
    stored = nifti(voxels, codes, affine)
    image = SimpleITK.GetImageFromArray(np.asarray(stored.dataobj).T.copy())
    lps = np.diag([-1, -1, 1]) @ stored.affine[:3]
    spacing = np.linalg.norm(lps[:, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((lps[:, :3] / spacing).ravel().tolist())
    image.SetOrigin(lps[:, 3].tolist())
    return image


def store(path, voxels, codes="RAS", affine=AFFINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    if ".nii" in path.name or path.suffix == ".mgz":
        nibabel.save(nifti(voxels, codes, affine), path)
    else:
        SimpleITK.WriteImage(itk(voxels, codes, affine), str(path))
    return path


def store_series(folder, voxels, patient="Doe^Jane"):
    """Axial DICOM slices, whose file names are not in the order of their positions."""
    import pydicom

    folder.mkdir(parents=True)
    image = itk(voxels, "LPS")
    for number, pixels in enumerate(SimpleITK.GetArrayFromImage(image)):
        file = pydicom.Dataset()
        file.SOPClassUID, file.SeriesInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
        file.PatientName, file.PatientID, file.Modality = patient, patient, "CT"
        file.ImageOrientationPatient, file.PixelSpacing = [1, 0, 0, 0, 1, 0], [2, 2]
        file.ImagePositionPatient = list(image.TransformIndexToPhysicalPoint((0, 0, number)))
        file.set_pixel_data(pixels, "MONOCHROME2", 16)
        file.save_as(folder / f"IM{number * 7 % 20}", enforce_file_format=True)
    return folder


def nnunet_folder(folder, codes=("RAS",) * 3, affine=AFFINE, organs=PAIRED, **more):
    for seed, order in enumerate(codes):
        labels = body(seed, organs)
        store(folder / f"labelsTr/case_{seed}.nii.gz", labels, order, affine)
        store(folder / f"imagesTr/case_{seed}_0000.nii.gz", scan(labels), order, affine)
    described = {
        "channel_names": {"0": "CT"},
        "labels": {"background": 0, **{name: ORGANS[name][0] for name in organs}},
        "numTraining": len(codes),
        "file_ending": ".nii.gz",
    }
    (folder / "dataset.json").write_text(json.dumps(described | more), encoding="utf-8")
    return folder


def swaps(result):
    return {name: rule.swap_with for name, rule in result.policy.classes.items() if rule.swap_with}
