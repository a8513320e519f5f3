"""PoinTr beside the yardstick, in one run: `python -m benchmarks.completion`.

Both get the same weights for the PCN preset, and their answers and gradients are compared first. A training step is
the forward pass, the loss against 16,384 points and the backward pass.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import torch
from torch import Tensor

from benchmarks import yardstick
from benchmarks.ops import chair
from benchmarks.timing import milliseconds, race
from tests.parity.weights import state_dict
from zoo import ops
from zoo.importing.checkpoints import renamed
from zoo.importing.completion import RENAMES
from zoo.models.completion import PoinTr

Network = Callable[[Tensor], Iterable[Tensor]]
Contenders = dict[str, Callable[[], Tensor]]


@torch.inference_mode()
def infer(network: Network, scans: Tensor) -> Tensor:
    return torch.cat([*network(scans)], 1)


def step(network: Network, loss: Callable[[Tensor], Tensor], weights: Sequence[Tensor], scans: Tensor) -> Tensor:
    """Returns the first layer's gradient, which every other layer feeds."""
    total = torch.stack([loss(points).mean() for points in network(scans)]).sum()
    return torch.autograd.grad(total, weights, allow_unused=True)[0].flatten()


def cases() -> Iterable[tuple[str, Contenders]]:
    weights, model = state_dict("pointr_pcn"), PoinTr()
    model.load_state_dict(
        {k: v.flatten(1) if v.dim() > 2 else v for k, v in renamed(weights, RENAMES["pointr"]).items()}
    )
    whole = torch.stack([chair(16_384, seed) for seed in range(8)])
    scans = torch.stack([shape[shape[:, 0] > shape[:, 0].median() - 1e-6][:2048] for shape in whole])
    networks: dict[str, Network] = {"zoo": model.eval(), "yardstick": yardstick.PoinTr(weights)}
    for count in (1, 8):
        yield f"inference, batch {count}", {name: partial(infer, net, scans[:count]) for name, net in networks.items()}
    trained = [value.requires_grad_() for name, value in weights.items() if name.endswith(("weight", "bias"))]
    ours = model.train(), partial(ops.chamfer, b=whole[:4]), [*model.parameters()]
    theirs = yardstick.PoinTr(weights, training=True), partial(yardstick.chamfer_l1, b=whole[:4]), trained
    yield (
        "training step, batch 4",
        {"zoo": partial(step, *ours, scans[:4]), "yardstick": partial(step, *theirs, scans[:4])},
    )


def main() -> None:
    print("| Work | zoo, ms | Yardstick, ms | Ratio |\n|---|--:|--:|--:|")
    for work, contenders in cases():
        answer, expected = (run() for run in contenders.values())
        assert (answer - expected).norm() < (1e-4 if work.startswith("inference") else 2e-2) * expected.norm()
        ours, peer = race(contenders, seconds=3).values()
        print(f"| PoinTr, {work} | {milliseconds(ours)} | {milliseconds(peer)} | {peer / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
