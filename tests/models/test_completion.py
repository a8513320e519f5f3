"""The completion networks' behaviour beyond the parity fixtures."""

import numpy as np
import pytest
import torch
from scipy.spatial import KDTree
from torch.testing import assert_close

import zoo
from zoo.errors import ConfigError, DataError
from zoo.models.completion.library import Library

TRANSFORMER = {"width": 32, "heads": 2, "encoder_depth": 2, "decoder_depth": 2, "code_width": 32, "proxies": (32, 16)}
TINY = {
    "pointr": TRANSFORMER | {"queries": 12, "patch_points": 4, "fold_widths": (16, 8), "geometry_layers": 2},
    "adapointr": TRANSFORMER | {"queries": 12, "patch_points": 5, "denoising": 6},
    "pcn": {"queries": 12, "patch_points": 4, "code_width": 32, "fold_widths": (16, 8)},
}


def tiny(name, **changes):
    torch.manual_seed(0)
    return zoo.create_model(name, **TINY[name] | changes)


def scans(count=3, points=100):
    return torch.rand(count, points, 3, generator=torch.Generator().manual_seed(1)) - 0.5


@pytest.mark.parametrize(
    ("name", "settings", "count"),
    [
        ("pointr", {}, 31_276_806),
        ("pointr", {"queries": 96}, 30_883_206),
        ("adapointr", {}, 32_494_657 - 768),  # without the layer norm that the authors never apply
        ("pcn", {}, 6_864_387),
        ("pcn", {"queries": 512}, 5_289_987),
    ],
)
def test_only_the_parameters_that_the_authors_use_exist(name, settings, count):
    with torch.device("meta"):
        assert sum(p.numel() for p in zoo.create_model(name, **settings).parameters()) == count


@pytest.mark.parametrize(("name", "coarse", "dense"), [("pointr", 24, 148), ("adapointr", 12, 60), ("pcn", 12, 48)])
def test_a_completion_ignores_the_rest_of_its_batch(name, coarse, dense):
    model = tiny(name).eval()
    together = model(scans())
    assert [part.shape for part in together] == [(3, coarse, 3), (3, dense, 3)]
    assert_close(model(scans()[1:2]).dense, together.dense[1:2])


@pytest.mark.parametrize("precision", [None, torch.bfloat16])
@pytest.mark.parametrize("name", TINY)
def test_every_trainable_parameter_gets_a_gradient_from_one_cloud(name, precision):
    model = tiny(name)
    with torch.autocast("cpu", torch.bfloat16, enabled=precision is not None):
        output = model(scans(1))
    assert {part.dtype for part in output} == {torch.float32}
    sum(part.square().sum() for part in output).backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.requires_grad)


def test_the_geometry_branch_can_be_left_out():
    model = tiny("adapointr", geometry_layers=0)
    assert not [name for name in model.state_dict() if "geometry" in name]
    assert model(scans()).patches.shape == (3, 6, 5, 3)


def test_denoising_queries_are_jittered_input_points():
    partial = scans()
    gaps = torch.cdist(tiny("adapointr")(partial).noisy, partial).amin(2)
    assert 0.005 < gaps.mean() < 0.03


def test_skip_origin_samples_no_padding_even_when_points_run_out():
    partial = scans(1)
    partial[:, 5:] = 0
    sampled = tiny("pointr", skip_origin=True).eval()(partial).coarse[0, 12:]
    assert_close(sampled.unique(dim=0), partial[0, :5].unique(dim=0))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("pointr", {"patch_points": 50}, "49 or 64"),
        ("pointr", {"heads": 5}, "multiple of heads=5"),
        ("pointr", {"proxies": (16, 32)}, "larger first"),
        ("adapointr", {"queries": 0}, "queries is 0"),
        ("pcn", {"code_width": 30}, "multiple of 8"),
    ],
)
def test_impossible_sizes_are_named(name, changes, message):
    with pytest.raises(ConfigError, match=message):
        tiny(name, **changes)


def test_too_few_points_are_refused():
    with pytest.raises(DataError, match="at least 32"):
        tiny("pointr")(scans(points=20))


@pytest.mark.parametrize("shift", [0.0, 0.7])  # the second query lies partly outside the grid
def test_the_library_finds_the_nearest_cloud_and_rules_most_out(shift):
    rng = np.random.default_rng(0)
    directions = rng.standard_normal((61, 300, 3))
    clouds = directions / np.linalg.norm(directions, axis=2, keepdims=True) * rng.uniform(0.2, 1, (61, 1, 3))
    query, clouds = clouds[0, :200] + shift, clouds[1:]
    exact = np.array([sum((KDTree(a).query(b)[0] ** 2).mean() for a, b in ((c, query), (query, c))) for c in clouds])
    library, cloud = Library(torch.tensor(clouds).float(), nodes=4000), torch.tensor(query).float()
    assert library.nearest(cloud) == (exact.argmin(), pytest.approx(exact.min(), rel=1e-5))
    bounds = library.lower_bounds(cloud).numpy()
    assert (bounds <= exact).all()
    assert (bounds < exact.min()).mean() < 0.5
