import warnings

import numpy as np
import pytest

from mirrorscope import MirrorscopeError, UsageError
from mirrorscope.processing.noise import noise
from mirrorscope.processing.pipeline import parse_process
from mirrorscope.processing.steps.bayer import demosaic
from mirrorscope.processing.steps.compression import exact_jpeg, jpeg
from mirrorscope.processing.steps.geometry import random_crop
from tests.helpers import gap

RANDOM = np.random.default_rng(0)
IMAGE = noise(50, 37, RANDOM)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "grbg", "gbrg"])
@pytest.mark.parametrize("method", ["bilinear", "malvar"])
def test_demosaicing_equals_colour_demosaicing_inside_the_border(pattern, method):
    with np.printoptions(), warnings.catch_warnings(action="ignore"):
        import colour_demosaicing as reference
    name = {"bilinear": "bilinear", "malvar": "Malvar2004"}[method]
    raw = reference.mosaicing_CFA_Bayer(IMAGE, pattern.upper())
    expected = getattr(reference, f"demosaicing_CFA_Bayer_{name}")(raw, pattern.upper())
    ours = demosaic(IMAGE, pattern=pattern, method=method)
    assert np.array_equal(ours[2:-2, 2:-2], np.rint(expected).clip(0, 255)[2:-2, 2:-2])


@pytest.mark.parametrize("subsampling", ["420", "422", "444"])
def test_exact_jpeg_is_far_closer_to_libjpeg_than_to_its_input(photo, subsampling):
    pixels = np.asarray(photo)[:101, :150]
    exact, real = (f(pixels, quality=30, subsampling=subsampling) for f in (exact_jpeg, jpeg))
    assert gap(exact, real) < gap(exact, pixels) / 5


def test_steps_compose_in_order_with_their_options():
    pipeline = parse_process("demosaic:pattern=GRBG + jpeg:quality=40,subsampling=4:4:4")
    expected = jpeg(demosaic(IMAGE, pattern="grbg"), quality=40, subsampling="444")
    assert np.array_equal(pipeline(IMAGE, RANDOM), expected)
    assert parse_process("random-crop:size=30+resize")(IMAGE, RANDOM).shape == (15, 15, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jpg", "Unknown process 'jpg'. Use demosaic, jpeg"),
        ("jpeg+", "Unknown process"),
        ("jpeg:q=3", "Its options are quality=75, subsampling=420"),
        ("jpeg:90", "Its options are quality=75"),
        ("jpeg:quality=high", "whole number from 1 to 100"),
        ("resize:filter=cubic", "one of nearest, box"),
        ("no_such_module:f", "Cannot import no_such_module"),
        ("math:nothing", "math has no function 'nothing'"),
    ],
)
def test_a_wrong_process_names_the_fix(text, message):
    with pytest.raises(UsageError, match=message):
        parse_process(text)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: 1 / 0, "raised ZeroDivisionError"),
        (lambda x: None, "returned NoneType"),
        (lambda x: x.ravel(), r"returned an array of shape \(5550,\)"),
        (lambda x: x * np.nan, "NaN"),
        (lambda x: x[:, :: RANDOM.choice([1, -1])], "is random"),
    ],
)
def test_a_faulty_function_is_named(function, message):
    with pytest.raises(MirrorscopeError, match=message):
        parse_process(function)(IMAGE, RANDOM)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x / 255,
        lambda x: x.astype(np.uint16) * 257,
        lambda x: (x.transpose(2, 0, 1) - 120.0) / 60,
        lambda x: np.bitwise_or(x, 0, out=x),
    ],
)
def test_a_function_may_use_other_units_and_layouts(function):
    assert np.array_equal(parse_process(function)(IMAGE, RANDOM), IMAGE)


def test_a_random_crop_is_caught_though_it_could_not_move_at_first():
    pipeline = parse_process(lambda x: random_crop(x, RANDOM, size=32))
    pipeline(IMAGE[:32, :32], RANDOM)
    with pytest.raises(MirrorscopeError, match="is random"):
        pipeline(IMAGE, RANDOM)
