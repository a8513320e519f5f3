"""Point Transformer beside the yardstick and PyG's layer, in one run: `python -m benchmarks.point_transformer`.

Both networks get the same S3DIS weights. Their answers are compared on a small cloud, where they sample the same
points; on a room the yardstick's faster sampling starts elsewhere. Times include sampling and search. A training step
is the forward pass, the loss and the backward pass. `--compile` adds the yardstick under `torch.compile`.
"""

import multiprocessing
import resource
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn

from benchmarks import yardstick
from benchmarks.ops import room
from benchmarks.timing import milliseconds, race
from tests.parity.weights import state_dict
from zoo import create_model
from zoo.importing.checkpoints import CONVERTERS
from zoo.models.point_transformer import PointTransformerLayer
from zoo.models.pyramid import PyramidPlan

POINTS = 40_000
Contenders = dict[str, Callable[[], Tensor]]


def contender(name: str, training: bool, pos: Tensor) -> Callable[[], Tensor]:
    """A pass that returns the logits or, in training, the loss."""
    weights = state_dict("point_transformer_s3dis")
    network: Callable[..., Tensor]
    trained: list[Tensor]
    if name == "zoo":
        network = create_model("point_transformer_seg", depth=50, padding="first").train(training)
        network.load_state_dict(CONVERTERS.create("point_transformer_seg", tensors=weights, model={}).tensors)
        trained = list(network.parameters())
    else:
        network = yardstick.PointTransformer(weights, training)
        trained = [value.requires_grad_() for key, value in weights.items() if key.endswith(("weight", "bias"))]
        if name.endswith("compiled"):
            torch._dynamo.config.recompile_limit = 64  # each block is compiled for its own name
            network.neighbours = torch.compiler.disable(network.neighbours)  # type: ignore[method-assign]
            network.block = torch.compile(network.block, dynamic=True)  # type: ignore[method-assign]
    inputs, labels = (pos, pos.sin(), torch.tensor([0, len(pos)])), (pos[:, 2] * 4).long().clamp(0, 12)
    if not training:
        return torch.no_grad()(partial(network, *inputs))

    def step() -> Tensor:
        loss = nn.functional.cross_entropy(network(*inputs), labels)
        torch.autograd.grad(loss, trained)
        return loss

    return step


def _growth(name: str, training: bool, count: int) -> float:
    contender(name, training, room(1024))()  # so that loading kernels doesn't count
    run = contender(name, training, room(count))
    with Path("/proc/self/statm").open() as file:
        before = int(file.read().split()[1]) * resource.getpagesize()
    run()
    with Path("/proc/self/status").open() as file:
        return (int(file.read().split("VmHWM:")[1].split()[0]) * 1024 - before) / 1e6


def peak_megabytes(name: str, training: bool, count: int) -> float:
    """How far one pass raises a new process's resident memory. Linux only."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_growth, name, training, count).result()


def layer_contenders(training: bool, width: int = 64, count: int = 10_000) -> Contenders:
    """One layer on given neighbours, k=16. PyG's gets the authors' two small networks, so the arithmetic is alike."""
    from torch_geometric.nn import PointTransformerConv

    def network(inputs: int, hidden: int, outputs: int) -> list[nn.Module]:
        return [nn.Linear(inputs, hidden), nn.BatchNorm1d(hidden), nn.ReLU(), nn.Linear(hidden, outputs)]

    level = PyramidPlan((), (), (16,))(room(count), torch.tensor([0, count]))[0]
    assert level.around is not None
    edges = torch.stack([level.around.index.flatten(), torch.arange(count).repeat_interleave(16)])
    weigh = nn.Sequential(nn.BatchNorm1d(width), nn.ReLU(), *network(width, width, width))
    theirs = PointTransformerConv(width, width, nn.Sequential(*network(3, 3, width)), weigh, add_self_loops=False)
    ours, x = PointTransformerLayer(width, share=1), torch.randn(count, width, requires_grad=True)
    passes = {
        "zoo": partial(ours.train(training), x, level),
        "PyG": partial(theirs.train(training), x, level.pos, edges),
    }
    if not training:
        return {name: torch.no_grad()(run) for name, run in passes.items()}
    return {name: partial(lambda run: run().square().mean().backward(), run) for name, run in passes.items()}


def rows(peers: list[str]) -> Iterable[tuple[str, dict[str, float]]]:
    for training, work in ((False, "inference"), (True, "training step")):
        ours, expected = (contender(name, training, room(4096))() for name in ("zoo", "yardstick"))
        assert (ours - expected).norm() < 1e-4 * expected.norm()
        times = race({name: contender(name, training, room(POINTS)) for name in ("zoo", *peers)}, seconds=3)
        yield f"S3DIS network, {POINTS:,} points, {work}, ms", times
        yield f"One layer with `share=1`, 10,000 points, {work}, ms", race(layer_contenders(training))
    memory = {name: peak_megabytes(name, True, POINTS) for name in ("zoo", "yardstick")}
    yield f"S3DIS network, {POINTS:,} points, training step, peak MB", memory


def main() -> None:
    print("| Work | zoo | Peers | Ratio to the best peer |\n|---|--:|---|--:|")
    for title, found in rows(["yardstick", *["yardstick, compiled"] * ("--compile" in sys.argv)]):
        ours = found.pop("zoo")
        peers = "; ".join(f"{name} {milliseconds(value)}" for name, value in found.items())
        print(f"| {title} | {milliseconds(ours)} | {peers} | {min(found.values()) / ours:.1f} |", flush=True)
    print("\n| Points in one forward pass | ms | Peak MB |\n|--:|--:|--:|")
    for count in (10_000, 100_000, 1_000_000):
        time = race({"zoo": contender("zoo", False, room(count))}, least=1)["zoo"]
        print(f"| {count:,} | {milliseconds(time)} | {peak_megabytes('zoo', False, count):,.0f} |", flush=True)


if __name__ == "__main__":
    main()
