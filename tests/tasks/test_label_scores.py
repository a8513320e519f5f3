"""The metrics and the loss of the labelling tasks, on cases worked out by hand."""

import math

import numpy as np
import pytest
import torch

from zoo.datasets import DataInfo, Split
from zoo.datasets.transforms import Pipeline
from zoo.tasks import LOSSES, TASKS


class Says(torch.nn.Module):
    """Predicts the class in each point's `guess` field, or for shapes in their first point's."""

    def __init__(self, classes, shapes=False):
        super().__init__()
        self.classes, self.shapes = classes, shapes

    def forward(self, pos, features, ptr, category=None):
        guess = features[ptr[:-1], 0] if self.shapes else features[:, 0]
        return -(torch.arange(self.classes) - guess[:, None]).abs()


def sample(truth, guess, **more):
    pos = np.arange(len(guess), dtype=np.float32)[:, None] * np.float32([1, 0, 0])
    return {"pos": pos, "fields": np.float32(guess)[:, None], "y": np.array(truth), **more}


def scores(name, classes, samples, **info):
    task = TASKS.create(name, info=DataInfo("Test", name, classes, ["guess"], **info), preprocess=Pipeline({}))
    batch = task.evaluation_batch(samples, [np.random.default_rng(0)] * len(samples), None)
    return task.summarise(task.score(Says(len(classes), name == "classification"), batch))


def test_classification():
    found = scores("classification", "abc", [sample(y, [guess]) for y, guess in [(0, 0), (0, 0), (0, 2), (1, 1)]])
    assert found.metrics == pytest.approx({"oa": 3 / 4, "macc": (2 / 3 + 1) / 2})
    assert found.details["classes_scored"] == 2


def test_scenes_pool_counts_and_leave_out_ignored_points_and_absent_classes():
    rooms = [sample([0, 0, 0, 1, -1], [0, 0, 1, 1, 0]), sample([1, 1, 3, -1], [1, 2, 0, 3])]
    found = scores("semantic_segmentation", "abcd", rooms)
    # a: 2 right, 1 missed, 1 false. b: 2 right, 1 missed, 1 false. c is only predicted. d: 1 missed.
    assert found.per_class["miou"] == pytest.approx({"a": 0.5, "b": 0.5, "d": 0.0})
    assert found.metrics == pytest.approx({"miou": 1 / 3, "macc": 4 / 9, "oa": 4 / 7})
    assert found.details["confusion"] == [[2, 1, 0, 0], [0, 2, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0]]
    assert found.details["classes_scored"] == 3


def test_parts():
    shapes = [
        sample([0, 0, 1, 1], [0, 1, 1, 1], category=0),  # 1/2, 2/3, and 1 for the part that is in neither
        sample([0, 2], [0, 4], category=0),  # 4 is not of this category, whose nearest part is 2: all right
        sample([3, 3, 4], [4, 4, 4], category=1),  # 0 and 1/3
    ]
    found = scores("part_segmentation", "abcdef", shapes, categories="xyz", parts=[[0, 1, 2], [3, 4], [5]])
    first, third = (1 / 2 + 2 / 3 + 1) / 3, 1 / 6
    assert found.metrics == pytest.approx(
        {"instance_miou": (first + 1 + third) / 3, "class_miou": ((first + 1) / 2 + third) / 2}
    )


def cross_entropy(labels, **settings):
    train = Split.of([("one", {"y": np.array([0, 0, 0, 0, 1, -1])})])
    loss = LOSSES.create("cross_entropy", info=DataInfo("Test", "classification", "ab"), train=train, **settings)
    return loss(torch.tensor([[0.75, 0.25]]).log().expand(len(labels), 2), {"y": torch.tensor(labels)}).item()


def test_cross_entropy():
    a, b = -math.log(0.75), -math.log(0.25)
    assert cross_entropy([0, 1, -1]) == pytest.approx((a + b) / 2)
    assert cross_entropy([0, 1, -1], class_weights={"b": 3}) == pytest.approx((a + 3 * b) / 4)
    assert cross_entropy([0, 1], class_weights="balanced") == pytest.approx((a / 2 + b) / 1.5)
    assert cross_entropy([0], label_smoothing=0.2) == pytest.approx(0.9 * a + 0.1 * b)
    assert cross_entropy([-1, -1]) == 0
