"""AAN beside the same network in plain torch layers, in one run: `python -m benchmarks.reconstruction`.

The peers get our weights, and their answers and gradients are checked against ours first. All run in float32.
"""

import copy
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from benchmarks.timing import milliseconds, race
from zoo.models.aan import AAN
from zoo.models.aan.parts import VoxelDecoder

BATCH = 16


class PlainAAN(nn.Module):
    """An AAN's weights in nothing but `torch.nn` layers, called one after another."""

    def __init__(self, model: AAN, channels_last: bool = False) -> None:
        super().__init__()
        model = copy.deepcopy(model)
        encoder, attention = model.image_encoder, model.attention
        self.coarse = nn.Sequential(
            encoder.convolutions,
            nn.Flatten(),
            _linear(encoder.moments),
            _linear(model.transformation[0]),
            nn.LeakyReLU(0.2, inplace=True),
            *_decoder(model.voxel_decoder),
        )
        self.features, self.importance = attention.features, attention.importance.append(nn.Sigmoid())
        self.residual = nn.Sequential(
            nn.Flatten(), _linear(attention.code[0]), nn.LeakyReLU(0.2, inplace=True), *_decoder(model.residual_decoder)
        )
        if channels_last:
            for weight in self.parameters():
                if layout := {4: torch.channels_last, 5: torch.channels_last_3d}.get(weight.dim()):
                    weight.data = weight.data.contiguous(memory_format=layout)

    def forward(self, images: Tensor) -> tuple[Tensor]:
        return ((self.coarse(images) + self.residual(self.features(images) * self.importance(images)))[:, 0],)


def _linear(ours: nn.Module) -> nn.Linear:
    plain = nn.Linear(*ours.get_parameter("weight").shape[::-1])
    plain.load_state_dict(ours.state_dict())
    return plain


def _decoder(ours: VoxelDecoder) -> list[nn.Module]:
    norm = nn.BatchNorm3d(ours.norm.num_features)
    norm.load_state_dict(ours.norm.state_dict())
    seed = [_linear(ours.seed), nn.ReLU(inplace=True), nn.Unflatten(1, (-1, 4, 4, 4))]
    return [*seed, ours.grow, norm, nn.ReLU(inplace=True), ours.out]


@torch.inference_mode()
def infer(model: nn.Module, images: Tensor) -> Tensor:
    return model.eval()(images)[0]


def step(model: nn.Module, optimiser: torch.optim.Optimizer, images: Tensor, grids: Tensor) -> Tensor:
    """One update; returns the first layer's gradient, which every other layer of the coarse branch feeds."""
    optimiser.zero_grad()
    binary_cross_entropy_with_logits(model.train()(images)[0], grids).backward()
    optimiser.step()
    gradient = next(model.parameters()).grad
    assert gradient is not None
    return gradient


def cases(width: float, latent: int) -> dict[str, dict[str, Callable[[], Tensor]]]:
    torch.manual_seed(0)
    images, grids = torch.rand(BATCH, 3, 127, 127), (torch.rand(BATCH, 32, 32, 32) < 0.2).float()
    ours = AAN(width, latent)
    ours.residual_decoder.out.reset_parameters()
    models = {"zoo": ours, "plain layers": PlainAAN(ours), "plain layers, channels last": PlainAAN(ours, True)}
    return {
        "inference": {name: partial(infer, model, images) for name, model in models.items()},
        "training step": {
            name: partial(step, model, torch.optim.Adam(model.parameters(), 1e-4, fused=True), images, grids)
            for name, model in models.items()
        },
    }


def main() -> None:
    print("| Work | zoo, ms | Plain layers, ms (ratio) | In channels-last layout, ms (ratio) |\n|---|--:|--:|--:|")
    for title, sizes in {"AAN": (1.0, 512), "Narrow AAN": (0.25, 128)}.items():
        for work, contenders in cases(*sizes).items():
            answer, *others = (run() for run in contenders.values())
            for other in others:
                assert (answer - other).norm() < (1e-4 if work == "inference" else 2e-2) * other.norm()
            ours, *peers = race(contenders, seconds=3).values()
            cells = " | ".join(f"{milliseconds(peer)} ({peer / ours:.1f})" for peer in peers)
            print(f"| {title}, {work}, batch {BATCH} | {milliseconds(ours)} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
