"""Point Transformer and PointNet++. The imported network's parity is in tests/importing."""

import pytest
import torch

import zoo
from zoo.models.point_transformer import PointTransformerLayer
from zoo.models.pyramid import PyramidPlan

NAMES = [f"{family}_{kind}" for family in ("point_transformer", "pointnet2") for kind in ("cls", "seg", "partseg")]


def small(name, **settings):
    torch.manual_seed(0)
    model = zoo.create_model(name, in_features=3, width=16, **settings)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm1d):
            module.running_mean.normal_(0, 0.1)
            module.weight.data.uniform_(-0.5, 1.2)
    return model


def forward(name, model, clouds):
    """A list with each cloud's logits."""
    joined, sizes = torch.cat(clouds), [len(cloud) for cloud in clouds]
    category = [torch.tensor(sizes) % 16] if name.endswith("partseg") else []
    logits = model(joined[:, :3], joined[:, 3:], torch.tensor([0, *sizes]).cumsum(0), *category)
    return logits.split(1 if name.endswith("cls") else sizes)


def clouds_of(*sizes):
    return [torch.rand(size, 6, generator=torch.Generator().manual_seed(size)) for size in sizes]


@pytest.mark.parametrize(
    ("kind", "counts"),
    [
        ("cls", (2_159_778, 3_964_490, 5_073_362)),
        ("seg", (4_854_145, 6_658_857, 7_767_729)),
        ("partseg", (5_397_062, 7_201_774, 8_310_646)),
    ],
)
def test_parameter_counts_are_the_authors(kind, counts):
    with torch.device("meta"):
        models = [zoo.create_model(f"point_transformer_{kind}", in_features=3, depth=depth) for depth in (26, 38, 50)]
    assert tuple(sum(p.numel() for p in model.parameters()) for model in models) == counts


@pytest.mark.parametrize("name", NAMES)
@torch.no_grad()
def test_a_clouds_logits_ignore_the_rest_of_its_batch(name):
    model, clouds = small(name).eval(), clouds_of(300, 1, 17, 2, 256, 64, 7)
    together, backwards = forward(name, model, clouds), forward(name, model, clouds[::-1])[::-1]
    for cloud, first, second in zip(clouds, together, backwards, strict=True):
        torch.testing.assert_close(second, first, atol=1e-4, rtol=0)
        torch.testing.assert_close(forward(name, model, [cloud])[0], first, atol=1e-4, rtol=0)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("sizes", [(1,), (3, 1), (300,), (130, 2, 40)])
def test_tiny_clouds_train(name, sizes):
    model = small(name)
    torch.cat(forward(name, model, clouds_of(*sizes))).square().mean().backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())
    assert all(buffer.isfinite().all() for buffer in model.buffers())


@pytest.mark.parametrize("name", ["point_transformer_seg", "pointnet2_partseg"])
def test_the_fast_backend_trains_as_the_definition_does(name):
    found = []
    for backend, dtype in (("numba", torch.float32), ("torch", torch.float64)):
        model = small(name, **({"dropout": 0.0} if "pointnet" in name else {})).to(dtype)
        with zoo.ops.use_backend(backend):
            loss = torch.cat(forward(name, model, [c.to(dtype) for c in clouds_of(1300, 900, 50, 700)])).square().mean()
            loss.backward()
        statistics = torch.cat([buffer.flatten().double() for buffer in model.buffers()])
        found.append((loss.double(), statistics, torch.stack([p.grad.norm() for p in model.parameters()]).double()))
    for ours, expected, tolerance in zip(*found, (1e-4, 1e-4, 2e-2), strict=True):
        assert (ours - expected).norm() < tolerance * expected.norm()


@torch.no_grad()
def test_a_change_of_weights_after_a_first_call_counts():
    name, clouds = "point_transformer_cls", clouds_of(200)
    used, fresh = small(name).eval(), small(name).eval()
    before = forward(name, used, clouds)[0]
    for model in (used, fresh):
        for tensor in model.state_dict().values():
            tensor.mul_(2 if tensor.dim() == 2 else 1)
    assert torch.equal(forward(name, used, clouds)[0], forward(name, fresh, clouds)[0])
    assert not torch.allclose(forward(name, used, clouds)[0], before)


def by_the_paper(layer, x, pos, k):
    """Equations 1 to 4, a point at a time."""
    out = []
    for i in range(len(x)):
        near = (pos - pos[i]).norm(dim=1).argsort()[:k]
        if layer.operator in ("mlp", "mlp_pool"):
            out.append(layer.mlp(x[near]).amax(0) if layer.operator == "mlp_pool" else layer.mlp(x[i : i + 1])[0])
            continue
        delta = 0
        if layer.position != "none":
            delta = layer.position_out(layer.position_in(pos[near] - pos[i] * (layer.position != "absolute")))
        keys = layer.key(x[near]) + delta * (layer.position != "value")
        values = layer.value(x[near]) + delta * (layer.position != "attention")
        if layer.operator == "scalar":
            scores = (keys @ layer.query(x[i]))[:, None] / x.shape[1] ** 0.5
        else:
            scores = layer.weight_out(layer.weight_in(layer.relation_norm(keys - layer.query(x[i])).relu()))
        weights = scores.softmax(0) if layer.softmax else scores
        out.append((weights.repeat(1, x.shape[1] // weights.shape[1]) * values).sum(0))
    return torch.stack(out)


@pytest.mark.parametrize(
    "settings",
    [{}, {"share": 1}, {"softmax": False}]
    + [{"position": position} for position in ("none", "absolute", "attention", "value")]
    + [{"operator": operator} for operator in ("mlp", "mlp_pool", "scalar")],
    ids=str,
)
@torch.no_grad()
def test_each_ablation_follows_its_equation(settings):
    torch.manual_seed(0)
    layer, x, pos = PointTransformerLayer(32, **settings).eval(), torch.randn(25, 32), torch.rand(25, 3)
    level = PyramidPlan((), (), (8,))(pos, torch.tensor([0, 20, 25]))[0]  # the second cloud has spare slots
    expected = [by_the_paper(layer, x[rows], pos[rows], 8) for rows in (slice(20), slice(20, 25))]
    torch.testing.assert_close(layer(x, level), torch.cat(expected), atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"depth": 34}, "26, 38 or 50"),
        ({"dpeth": 26}, "Did you mean depth"),
        ({"k": [8, 16]}, "each of the 5 stages"),
        ({"width": 20}, "share=8"),
        ({"operator": "vectr"}, "Did you mean vector"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(zoo.ZooError, match=message):
        zoo.create_model("point_transformer_cls", **settings)


def test_missing_features_are_named():
    with pytest.raises(zoo.ZooError, match="3 features a point"):
        small("point_transformer_seg")(torch.rand(9, 3), None, torch.tensor([0, 9]))


def test_registry():
    assert {"point_transformer_cls", "pointnet2_cls"} <= set(zoo.list_models("classification")) < set(zoo.list_models())
    with pytest.raises(zoo.ZooError, match="already registered"):
        zoo.register_model("pointnet2_cls", task="classification")(torch.nn.Linear)
    with pytest.raises(zoo.ZooError, match="Did you mean point_transformer_cls"):
        zoo.create_model("pointtransformer_cls")
