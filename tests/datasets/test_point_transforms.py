import colorsys

import numpy as np
import pytest

from zoo.datasets.transforms import Pipeline
from zoo.datasets.transforms.geometry import upright


def plane(count=200):
    """Points of the plane x + 2y + 2z = 3, with its normal and a label that follows each point."""
    rng = np.random.default_rng(0)
    x, y = rng.random((2, count), np.float32)
    pos, normal = np.stack([x, y, (3 - x - 2 * y) / 2], 1), np.tile(np.float32([1, 2, 2]) / 3, (count, 1))
    return {"pos": pos, "normal": normal, "color": rng.integers(256, size=(count, 3), dtype=np.uint8), "y": x.copy()}


def apply(name, sample=None, seed=0, **settings):
    return Pipeline({name: settings}, pyg=True)(plane() if sample is None else sample, np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("name", "settings"),
    [("scale", {"per_axis": True, "low": 0.3, "high": 3}), ("rotate", {"axis": "y"}), ("flip", {}), ("shift", {})],
)
def test_normals_stay_perpendicular_and_the_input_is_left_alone(name, settings):
    sample = plane()
    out = apply(name, sample, seed=2, **settings)
    assert out["pos"].dtype == np.float32
    assert not np.allclose(out["pos"], sample["pos"])
    np.testing.assert_allclose((out["pos"] - out["pos"][0]) @ out["normal"][0], 0, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(out["normal"], axis=1), 1, rtol=1e-5)
    np.testing.assert_array_equal(sample["pos"], plane()["pos"])


def test_rotation_keeps_its_axis():
    np.testing.assert_allclose(apply("rotate", axis="y")["pos"][:, 1], plane()["pos"][:, 1], atol=1e-6)


@pytest.mark.parametrize("given", range(3))
@pytest.mark.parametrize("wanted", range(3))
def test_standing_a_cloud_up_never_mirrors_it(given, wanted):
    turn = upright("xyz"[given], "xyz"[wanted])
    np.testing.assert_array_equal(np.eye(3)[given] @ turn, np.eye(3)[wanted])
    assert np.linalg.det(turn) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("sample_points", {"count": 50}),
        ("sample_points", {"count": 50, "method": "random"}),
        ("drop_points", {"most": 0.9}),
    ],
)
def test_labels_follow_their_points(name, settings):
    out = apply(name, **settings)
    assert len(out["pos"]) == len(out["color"]) == len(set(out["y"])) < 200
    np.testing.assert_array_equal(out["y"], out["pos"][:, 0])


def test_unit_sphere_keeps_detail_at_map_coordinates():
    near = plane()
    far = apply("unit_sphere", near | {"pos": near["pos"] + np.array([5e5, 5e6, 0])})["pos"]
    np.testing.assert_allclose(far, apply("unit_sphere", near)["pos"], atol=1e-6)
    assert np.linalg.norm(far, axis=1).max() == pytest.approx(1)
    assert not apply("unit_sphere", {"pos": np.ones((4, 3))})["pos"].any()


def test_hue_and_saturation_match_colorsys():
    rng = np.random.default_rng(0)
    _, turn, factor = rng.random(), rng.uniform(-0.5, 0.5), rng.uniform(0.8, 1.2)
    hsv = [colorsys.rgb_to_hsv(*color) for color in plane()["color"].astype(float)]
    expected = [colorsys.hsv_to_rgb((h + turn) % 1, min(s * factor, 1), v) for h, s, v in hsv]
    np.testing.assert_allclose(apply("hue_saturation")["color"], expected, atol=0.01)


@pytest.mark.parametrize("name", ["auto_contrast", "color_shift", "color_noise", "drop_colors"])
def test_colours_change_within_their_range(name):
    sample = plane()
    sample["color"] //= 2
    out = apply(name, sample, p=1)["color"]
    assert 0 <= out.min() <= out.max() <= 255
    assert not np.array_equal(out, sample["color"])
    assert apply(name, sample, p=0)["color"] is sample["color"]


def test_a_pyg_transform_is_seeded_by_the_sample():
    first, again, other = (apply("RandomRotate", seed=seed, degrees=90, axis=2)["pos"] for seed in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    np.testing.assert_allclose(np.linalg.norm(first, axis=1), np.linalg.norm(plane()["pos"], axis=1), rtol=1e-5)


@pytest.mark.parametrize(("name", "settings"), [("rotate", {}), ("jitter", {}), ("drop_points", {"most": 0.9})])
def test_p_is_the_share_of_samples_that_change(name, settings):
    pipeline, pos, rng = Pipeline({name: settings | {"p": 0.25}}), plane()["pos"], np.random.default_rng(0)
    kept = [np.array_equal(np.sort(pipeline({"pos": pos}, rng)["pos"], 0), np.sort(pos, 0)) for _ in range(400)]
    assert np.mean(kept) == pytest.approx(0.75, abs=0.06)
