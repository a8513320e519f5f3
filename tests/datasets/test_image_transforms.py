import numpy as np
import pytest

from zoo.datasets.rays import Camera, Scene
from zoo.datasets.shading import shade
from zoo.datasets.transforms import Pipeline
from zoo.datasets.transforms.images import flattened, mirrored
from zoo.io import voxel_mesh


def run(steps, seed=0, **sample):
    return Pipeline(steps)(sample, np.random.default_rng(seed))["image"]


def red_block(size, block, backdrop):
    image = np.full((*size, 4), backdrop, np.uint8)
    image[block] = (200, 0, 0, 255)
    return image


def extent(image):
    rows, columns = np.nonzero(image[..., 3] > 127)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize("backdrop", [(0, 0, 0, 0), (255, 255, 255, 255), (10, 90, 10, 255)])
@pytest.mark.parametrize(("size", "block"), [((900, 1500), np.s_[10:210, 1000:1400]), ((50, 45), np.s_[20:40, 2:42])])
def test_an_object_anywhere_on_a_plain_backdrop_is_framed_alike(size, block, backdrop):
    framed = run({"frame_image": {"size": 100, "fill": 0.8}}, image=red_block(size, block, backdrop))
    assert extent(framed) == [10, 30, 90, 70]
    assert flattened(framed)[[0, 50], 50].tolist() == [[240, 240, 240, 255], [200, 0, 0, 255]]


def test_a_busy_photograph_is_padded_whole_or_cut_to_its_box():
    photo = np.random.default_rng(0).integers(0, 256, (40, 80, 4), np.uint8) | np.uint8([0, 0, 0, 255])
    steps = {"frame_image": {"size": 20, "fill": 1.0}}
    assert extent(run(steps, image=photo)) == [0, 5, 20, 15]
    assert (run(steps, image=photo, box=[50, 15, 70, 25]) == photo[10:30, 50:70]).all()


def test_a_framed_rendering_gets_the_central_crop():
    rendering = red_block((137, 137), np.s_[20:60, 30:40], 0)
    assert (run({"frame_image": {"framed": 137}}, image=rendering) == rendering[5:132, 5:132]).all()


def test_half_transparent_pixels_blend_with_the_background():
    assert flattened(np.uint8([[[40, 140, 240, 128]]])).tolist() == [[[140, 190, 240, 255]]]


def test_augmentations_stay_within_their_ranges():
    image = red_block((30, 30), np.s_[10:20, 10:20], 0)
    assert {extent(run({"shift_image": {"pixels": 2}}, seed, image=image))[0] for seed in range(40)} == {*range(8, 13)}
    for seed in range(5):
        found = run({"tint_image": {}, "random_background": {}}, seed, image=image)
        assert 140 <= found[15, 15, 0] != 200 and found[0, 0].min() >= 225


def test_a_mirrored_picture_shows_its_mirrored_grid():
    grid = np.zeros((8, 8, 8), bool)  # a bench whose back is at +y, with one arm
    grid[:, :, :2] = grid[:, 6:, :] = grid[:2, :, :4] = True

    def picture(grid, x):
        camera = Camera((4 + x, -20, 12), (4, 4, 4), size=48)
        return shade(Scene(voxel_mesh(grid)).view(camera), camera)

    found = mirrored({"image": picture(grid, 9), "grid": grid}, "z")
    assert (found["grid"] == grid[::-1]).all()
    assert (found["image"][..., 3] == picture(found["grid"], -9)[..., 3]).all()
