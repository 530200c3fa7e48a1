import gzip
import re

import nibabel
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mirrorscope.errors import ImageError
from mirrorscope.images.volumes.files import read_image, read_label_map
from mirrorscope.images.volumes.grid import Grid
from tests.bodies import AFFINE, SHAPE, body, nifti, scan, store, store_series

LABELS = body()


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".mgz", ".nrrd", ".nhdr", ".mha", ".mhd"])
@pytest.mark.parametrize("codes", ["RAS", "LIA", "PSL"])
def test_every_format_and_order_gives_the_same_anatomy(tmp_path, suffix, codes):
    volume = read_label_map(store(tmp_path / f"a{suffix}", LABELS, codes))
    np.testing.assert_array_equal(volume.voxels, LABELS)
    assert volume.grid.codes == codes
    assert volume.grid.coincides(Grid(SHAPE, AFFINE))


def test_a_dicom_series_goes_by_its_positions_and_must_be_whole(tmp_path):
    series = store_series(tmp_path / "series", scan(LABELS))
    volume = read_image(series)
    np.testing.assert_array_equal(volume.voxels, scan(LABELS))
    assert volume.grid.coincides(Grid(SHAPE, AFFINE))
    (series / "IM7").unlink()
    with pytest.raises(ImageError, match="missing"):
        read_image(series)


def test_axes_are_not_guessed(tmp_path):
    image = nifti(LABELS)
    image.set_qform(np.diag([-1, 1, 1, 1]) @ AFFINE, 1)
    image.set_sform(AFFINE, 1)
    image.to_filename(tmp_path / "conflict.nii")
    nibabel.Nifti1Image(LABELS, None).to_filename(tmp_path / "bare.nii")
    nibabel.AnalyzeImage(LABELS, AFFINE).to_filename(tmp_path / "analyze.hdr")
    for name, line in {"a.mha": rb"TransformMatrix.*\n", "a.nrrd": rb"space.*\n"}.items():
        file = store(tmp_path / name, LABELS)
        file.write_bytes(re.sub(line, b"", file.read_bytes()))
    with pytest.raises(ImageError, match=r"qform \(LAS\) and sform \(RAS\) are in conflict"):
        read_label_map(tmp_path / "conflict.nii")
    for name in ("bare.nii", "analyze.hdr", "a.mha", "a.nrrd"):
        with pytest.raises(ImageError, match="no orientation"):
            read_label_map(tmp_path / name)


def test_an_oblique_scan_takes_the_nearest_axes(tmp_path):
    tilt = np.eye(4)
    tilt[:3, :3] = Rotation.from_euler("z", 25, degrees=True).as_matrix()
    volume = read_label_map(store(tmp_path / "a.nii", LABELS, "ASL", tilt @ AFFINE))
    np.testing.assert_array_equal(volume.voxels, LABELS)
    assert volume.grid.obliquity == pytest.approx(25, abs=0.01)


@pytest.mark.parametrize(
    "voxels", [LABELS.astype(np.float32), LABELS[..., None], LABELS + np.float32(1e-5)]
)
def test_floats_and_a_single_frame_are_label_maps(tmp_path, voxels):
    read = read_label_map(store(tmp_path / "a.nii", voxels)).voxels
    np.testing.assert_array_equal(read, LABELS, strict=True)


@pytest.mark.parametrize(
    ("voxels", "reason"),
    [
        (LABELS / np.float32(2), "fractions"),
        (np.where(LABELS, LABELS, np.float32("nan")), "missing values"),
        (LABELS.astype(np.int16) - 1, "negative"),
        (np.stack([LABELS] * 2, -1), "4-D"),
        (LABELS[..., :1], "single slice"),
    ],
)
def test_what_is_no_label_map_has_a_reason(tmp_path, voxels, reason):
    with pytest.raises(ImageError, match=reason):
        read_label_map(store(tmp_path / "a.nii", voxels))


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".mha"])
@pytest.mark.parametrize("kept", [0, 0.9])
def test_a_truncated_file_has_a_reason(tmp_path, suffix, kept):
    file = store(tmp_path / f"a{suffix}", scan(LABELS))
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises(ImageError, match="truncated"):
        read_image(file)


def test_a_huge_volume_is_refused_from_its_header(tmp_path):
    header = nifti(LABELS).header
    header.set_data_shape((2000, 2000, 2000))
    header["vox_offset"] = 352
    (tmp_path / "a.nii.gz").write_bytes(gzip.compress(header.binaryblock + bytes(4)))
    small = store(tmp_path / "a.mha", LABELS)
    small.write_bytes(small.read_bytes().replace(b"44 30 20", b"2000 2000 2000"))
    for name in ("a.nii.gz", "a.mha"):
        with pytest.raises(ImageError, match="over the limit"):
            read_image(tmp_path / name)
