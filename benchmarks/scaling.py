"""The ops from 10,000 to 1,000,000 points, on easy and on awkward clouds: `python -m benchmarks.scaling`."""

import tracemalloc
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor

from benchmarks.ops import room
from benchmarks.timing import milliseconds, race
from zoo import ops

SIZES = (10_000, 100_000, 1_000_000)


def lidar(count: int) -> Tensor:
    """64 rings on the ground, from 1 to 100 m out, so that the density falls ten-thousandfold."""
    radius, angle = 100 ** (torch.randint(64, (count,)) / 63), torch.rand(count) * 2 * torch.pi
    return torch.stack([radius * angle.cos(), radius * angle.sin(), torch.randn(count) * 0.02], 1)


def with_outliers(count: int) -> Tensor:
    return torch.where(torch.rand(count, 1) < 0.01, torch.randn(count, 3) * 1e5, room(count))


def duplicated(count: int) -> Tensor:
    return room(100)[torch.randint(100, (count,))]


CLOUDS = {"A room": room, "Lidar rings": lidar, "1% far outliers": with_outliers, "100 distinct points": duplicated}
OPS: dict[str, Callable[[Tensor], object]] = {
    "FPS of a quarter": lambda pos: ops.fps(pos, len(pos) // 4),
    "kNN, k=16": lambda pos: ops.knn(pos, pos, 16),
    "Chamfer between halves": lambda pos: ops.chamfer(pos[::2], pos[1::2]),
}


def megabytes(run: Callable[[], object]) -> float:
    """The peak of the kernels' arrays, their results included."""
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    torch.manual_seed(0)
    print(f"| Op | Cloud | {' | '.join(f'{size:,}: ms (MB)' for size in SIZES)} |\n|---|---|{'--:|' * len(SIZES)}")
    clouds = {name: [make(size) for size in SIZES] for name, make in CLOUDS.items()}
    for title, op in OPS.items():
        for name, sized in clouds.items():
            runs = [partial(op, pos) for pos in sized]
            cells = [f"{milliseconds(race({'zoo': run}, 0.1)['zoo'])} ({megabytes(run):.3g})" for run in runs]
            print(f"| {title} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
