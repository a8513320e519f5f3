import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image

from zoo.errors import DataError
from zoo.io import read_image

RGBA = np.random.default_rng(0).integers(0, 256, (6, 9, 4), dtype=np.uint8)
RGB, GREY, ALPHA = RGBA[..., :3], RGBA[..., 0], RGBA[..., 3]
OPAQUE = np.full_like(ALPHA, 255)


@pytest.mark.parametrize(
    ("name", "image", "expected"),
    [
        ("rgba.PNG", Image.fromarray(RGBA), [RGBA]),
        ("rgb.bmp", Image.fromarray(RGB), [RGB, OPAQUE]),
        ("grey.png", Image.fromarray(GREY), [GREY, GREY, GREY, OPAQUE]),
        ("grey_alpha.png", Image.fromarray(np.dstack([GREY, ALPHA])), [GREY, GREY, GREY, ALPHA]),
        ("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257), [GREY, GREY, GREY, OPAQUE]),
        ("deep.pgm", Image.fromarray(GREY.astype(np.uint16) * 257), [GREY, GREY, GREY, OPAQUE]),
        ("float.tif", Image.fromarray(GREY / np.float32(255)), [GREY, GREY, GREY, OPAQUE]),
        ("cmyk.tif", Image.frombytes("CMYK", (9, 6), (255 - np.dstack([RGB, OPAQUE])).tobytes()), [RGB, OPAQUE]),
    ],
)
def test_every_mode_reads_as_rgba(tmp_path, name, image, expected):
    image.save(tmp_path / name)
    assert_array_equal(read_image(tmp_path / name), np.dstack(expected), strict=True)


def test_a_transparent_palette_entry_or_grey_becomes_alpha(tmp_path):
    palette = Image.frombytes("P", (2, 1), bytes([0, 1]))
    palette.putpalette([10, 20, 30, 40, 50, 60])
    palette.save(tmp_path / "palette.png", transparency=1)
    assert read_image(tmp_path / "palette.png").tolist() == [[[10, 20, 30, 255], [40, 50, 60, 0]]]
    Image.fromarray(np.array([[512, 513]], np.uint16)).save(tmp_path / "deep.png", transparency=513)
    assert read_image(tmp_path / "deep.png").tolist() == [[[2, 2, 2, 255], [2, 2, 2, 0]]]


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("orientation", "upright"),
    [(2, RGBA[:, ::-1]), (3, RGBA[::-1, ::-1]), (5, RGBA.swapaxes(0, 1)), (6, np.rot90(RGBA, -1)), (8, np.rot90(RGBA))],
)
def test_exif_orientation_is_applied(tmp_path, suffix, orientation, upright):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(RGBA).save(tmp_path / f"a{suffix}", exif=exif)
    assert_array_equal(read_image(tmp_path / f"a{suffix}"), upright)


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_an_image_past_the_limit_is_refused(tmp_path, side):
    Image.fromarray(RGB).save(path := tmp_path / "big.bmp")
    content = path.read_bytes()
    path.write_bytes(content[:18] + struct.pack("<ii", side, side) + content[26:])
    with pytest.raises(DataError, match=r"big\.bmp: it is past the limit"):
        read_image(path)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("end", [2, -60])
def test_a_truncated_image_is_refused(tmp_path, suffix, end):
    Image.fromarray(RGB).save(path := tmp_path / f"cut{suffix}")
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(DataError, match=f"cut{suffix}: it is damaged"):
        read_image(path)
