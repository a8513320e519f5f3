"""Voxel sampling, crops and the two whole-scene protocols."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

from zoo.datasets import DataInfo
from zoo.datasets.transforms import Pipeline
from zoo.tasks import TASKS
from zoo.tasks.scene_crops import Voxels, covering_balls


class Echo(torch.nn.Module):
    """Predicts each point's field, and records the size of every crop."""

    def __init__(self):
        super().__init__()
        self.sizes = []

    def forward(self, pos, features, ptr):
        self.sizes += ptr.diff().tolist()
        return torch.nn.functional.one_hot(features[:, 0].long(), 5).float()


def make_task(**settings):
    info = DataInfo("Test", "semantic_segmentation", "abcde", ["class"])
    return TASKS.create(info.task, info=info, preprocess=Pipeline({"origin": {}}), **settings)


def scene(count=3000):
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=count)
    return {"pos": rng.random((count, 3), np.float32) * np.float32([2, 2, 0.1]), "fields": y[:, None] * 1.0, "y": y}


def test_the_multi_pass_protocol_shows_the_model_every_point_in_bounded_crops():
    model, room = Echo(), scene()
    np.testing.assert_array_equal(make_task(voxel_size=0.1, max_points=90).segment(model, room), room["y"])
    assert max(model.sizes) == 90


def test_in_one_pass_a_point_takes_its_nearest_sampled_points_class():
    model, room = Echo(), scene()
    labels = make_task(voxel_size=0.1, passes="one").segment(model, room)
    pos = (room["pos"].astype(np.float64) - room["pos"].min(0)).round(3)
    sampled = np.unique(np.floor((pos + 0.00045) / 0.1), axis=0, return_index=True)[1]
    assert model.sizes == [len(sampled)]
    assert (labels == room["y"][sampled[KDTree(pos[sampled]).query(pos)[1]]]).mean() > 0.998  # but for ties


def test_a_training_crop_is_a_ball_of_one_random_point_a_voxel():
    task, room = make_task(voxel_size=0.1, max_points=60), scene()
    room["row"] = np.arange(3000)
    crops = [task.training_sample(room, Pipeline({}), np.random.default_rng(seed)) for seed in range(40)]
    for crop in crops:
        pos = room["pos"][crop["row"]]
        assert len(np.unique(np.floor((pos - room["pos"].min(0) + 0.00045) / 0.1), axis=0)) == 60
        assert np.ptp(pos, axis=0).max() < 1.3
        np.testing.assert_array_equal(crop["y"], room["y"][crop["row"]])
        np.testing.assert_allclose(crop["pos"], pos - pos.min(0), atol=1e-6)
    assert len({row for crop in crops for row in crop["row"]}) > 1000  # there are only 400 voxels or so


@pytest.mark.parametrize("offset", [0.0, 17.003, 5_412_345.678])
def test_millimetre_data_falls_into_the_same_voxels_at_any_offset(offset):
    millimetres = np.arange(400)[:, None] * [1, 0, 0]
    assert Voxels(millimetres / 1000 + offset, 0.04).counts.tolist() == [40] * 10


@given(st.integers(1, 700), st.integers(1, 80), st.sampled_from([1, 3, 1000]))
def test_balls_cover_every_point(size, count, distinct):
    rng = np.random.default_rng(size)
    pos = rng.random((distinct, 3))[rng.integers(distinct, size=size)]  # heavy duplicates too
    balls = list(covering_balls(pos, count, rng))
    assert all(len(set(rows)) == min(size, count) for rows, _ in balls)
    assert len({row for rows, _ in balls for row in rows}) == size == sum(fresh for _, fresh in balls)
