"""The ops beside fpsample, pykdtree, SciPy and torch-cluster, in one run: `python -m benchmarks.ops`.

Every case first checks our answer against the `torch` backend or an exact peer. Our times include checking the
input and building the tree.
"""

import math
from collections.abc import Callable
from functools import partial

import fpsample
import numpy as np
import torch
from pykdtree.kdtree import KDTree as PyKDTree
from scipy.spatial import KDTree

from benchmarks.timing import milliseconds, race
from zoo import ops
from zoo.datasets.furniture import make_furniture
from zoo.datasets.rooms import make_room
from zoo.io import sample_surface

Contenders = dict[str, Callable[[], object]]

HAS_CLUSTER = "torch_cluster" in ops.available_backends()
if HAS_CLUSTER:
    import torch_cluster


def room(count: int) -> torch.Tensor:
    return torch.from_numpy(make_room(np.random.default_rng(0), count)["pos"])


def chair(count: int, seed: int = 0, noise: float = 0.0) -> torch.Tensor:
    rng = np.random.default_rng(seed)
    pos = sample_surface(make_furniture("chair", np.random.default_rng(0))[0], count, rng)[0]
    return torch.from_numpy(pos + rng.normal(0, noise, pos.shape)).float()


def fps_case(points: torch.Tensor) -> Contenders:
    cloud, count = points.numpy(), len(points) // 4
    with ops.use_backend("torch"):
        expected = ops.fps(points, min(count, 1000))
    assert torch.equal(ops.fps(points, count)[: len(expected)], expected)
    middle = round(math.log2(len(cloud)) / 2) - 1
    heights = {
        f"fpsample (height {height})": partial(fpsample.bucket_fps_kdline_sampling, cloud, count, height, 0)
        for height in range(middle - 1, middle + 3)
    }
    trial = race(heights, seconds=0.1, least=1)
    best = min(trial, key=trial.__getitem__)
    contenders: Contenders = {"zoo": lambda: ops.fps(points, count), best: heights[best]}
    if HAS_CLUSTER and len(points) <= 20_000:  # it is quadratic
        contenders["torch-cluster"] = lambda: torch_cluster.fps(points, ratio=0.25, random_start=False)
    return contenders


def knn_case(points: torch.Tensor, k: int = 16) -> Contenders:
    cloud = points.numpy()
    np.testing.assert_allclose(ops.knn(points, points, k).sq_dist.sqrt(), PyKDTree(cloud).query(cloud, k)[0], rtol=1e-5)
    contenders: Contenders = {
        "zoo": lambda: ops.knn(points, points, k),
        "pykdtree": lambda: PyKDTree(cloud).query(cloud, k, sqr_dists=True),
        "SciPy": lambda: KDTree(cloud, balanced_tree=False).query(cloud, k, workers=-1),
    }
    if HAS_CLUSTER:
        contenders["torch-cluster"] = lambda: torch_cluster.knn(points, points, k)
    return contenders


def chamfer_case(a: torch.Tensor, b: torch.Tensor) -> Contenders:
    def both_ways(nearest: Callable[[torch.Tensor, torch.Tensor], np.ndarray | torch.Tensor]) -> Callable[[], float]:
        return lambda: float(nearest(a, b).mean() + nearest(b, a).mean()) / 2

    peer = both_ways(lambda x, y: PyKDTree(y.numpy()).query(x.numpy())[0])
    np.testing.assert_allclose(ops.chamfer(a, b), peer(), rtol=1e-5)
    contenders: Contenders = {
        "zoo": lambda: ops.chamfer(a, b),
        "pykdtree": peer,
        "SciPy": both_ways(lambda x, y: KDTree(y, balanced_tree=False).query(x, workers=-1)[0]),
    }
    if HAS_CLUSTER:
        contenders["torch-cluster"] = both_ways(lambda x, y: (x - y[torch_cluster.knn(y, x, 1)[1]]).norm(dim=1))
    return contenders


CASES: dict[str, Callable[[], Contenders]] = {
    "FPS, chair, 2,048 -> 512": lambda: fps_case(chair(2048)),
    "FPS, room, 20,000 -> 5,000": lambda: fps_case(room(20_000)),
    "FPS, room, 80,000 -> 20,000": lambda: fps_case(room(80_000)),
    "FPS, room, 800,000 -> 200,000": lambda: fps_case(room(800_000)),
    "kNN, k=16, chair, 1,024": lambda: knn_case(chair(1024)),
    "kNN, k=16, room, 70,000": lambda: knn_case(room(70_000)),
    "Chamfer, 2,048 x 2,048": lambda: chamfer_case(chair(2048), chair(2048, 1, 0.01)),
    "Chamfer, 16,384 x 16,384": lambda: chamfer_case(chair(16_384), chair(16_384, 1, 0.01)),
}


def main() -> None:
    print("| Work | zoo, ms | Peers, ms | Times as fast as the best peer |\n|---|--:|---|--:|")
    for title, case in CASES.items():
        times = race(case())
        ours = times.pop("zoo")
        peers = "; ".join(f"{name} {milliseconds(time)}" for name, time in times.items())
        print(f"| {title} | {milliseconds(ours)} | {peers} | {min(times.values()) / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
