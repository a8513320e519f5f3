"""The ops and the networks on a GPU, beside plain torch and torch-cluster: `python -m benchmarks.gpu`.

Each op is first checked against the CPU backend. `--smoke` runs everything once at tiny sizes on the CPU, in Triton's
interpreter, which shows that this script works and measures nothing.
"""

import argparse
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

import zoo
from benchmarks import yardstick
from benchmarks.timing import milliseconds, race
from tests.parity.weights import state_dict
from zoo import ops

Contenders = dict[str, Callable[[], object]]
Cases = Iterator[tuple[str, Contenders]]

BACKENDS = ("triton", "torch")
PAIRS_AT_ONCE = 2**28  # a distance matrix of 1 GB
HAS_CLUSTER = "torch_cluster" in ops.available_backends()


def surfaces(clouds: int, size: int, device: str, seed: int = 0) -> Tensor:
    """(clouds, size, 3) points on the faces of a cube, since scans are surfaces and not volumes."""
    generator = torch.manual_seed(seed)
    axis, side = (torch.randint(n, (clouds, size, 1), generator=generator) for n in (3, 2))
    return torch.rand(clouds, size, 3, generator=generator).scatter_(2, axis, side.float()).sub_(0.5).to(device)


def on_backends(run: Callable[[], object], backends: Iterable[str] = BACKENDS) -> Contenders:
    def on(backend: str) -> object:
        with ops.use_backend(backend), ops.without_waiting():
            return run()

    return {f"zoo ({backend})": partial(on, backend) for backend in backends}


def checked(op: Callable[..., Any], *clouds: Tensor) -> Contenders:
    with ops.use_backend("triton"):
        found = op(*clouds)
    torch.testing.assert_close(found, op(*(cloud.cpu() for cloud in clouds)), rtol=1e-5, atol=0, check_device=False)
    return on_backends(lambda: op(*clouds))


def by_cdist(points: Tensor, queries: Tensor, k: int) -> Tensor:
    step = max(1, PAIRS_AT_ONCE // (len(points) * points.shape[1]))
    distances = (torch.cdist(some, points) for some in queries.split(step, 1))
    return torch.cat([d.topk(k, largest=False).values if k > 1 else d.amin(2, keepdim=True) for d in distances], 1)


def by_cluster(function: str, *arguments: Tensor, **options: Any) -> Callable[[], object]:
    """A function of torch-cluster on dense batches."""
    import torch_cluster

    batches = [torch.arange(len(x), device=x.device).repeat_interleave(x.shape[1]) for x in arguments]
    names = ["batch"] if len(arguments) == 1 else ["batch_x", "batch_y"]
    options |= dict(zip(names, batches, strict=True), batch_size=len(arguments[0]))
    return partial(getattr(torch_cluster, function), *(x.flatten(0, 1) for x in arguments), **options)


def op_cases(clouds: int, size: int, device: str) -> Cases:
    a, b, batch = surfaces(clouds, size, device), surfaces(clouds, size, device, seed=1), f"{clouds} x {size:,}"
    knn = checked(lambda points: ops.knn(points, points, 16), a) | {"cdist, topk": lambda: by_cdist(a, a, 16)}
    chamfer = checked(ops.chamfer, a, b) | {"cdist, min": lambda: by_cdist(a, b, 1).mean() + by_cdist(b, a, 1).mean()}
    fps = checked(partial(ops.fps, count=size // 4), a)
    if HAS_CLUSTER:
        there, back = by_cluster("knn", a, b, k=1), by_cluster("knn", b, a, k=1)
        knn["torch-cluster"], chamfer["torch-cluster"] = by_cluster("knn", a, a, k=16), lambda: (there(), back())
        fps["torch-cluster"] = by_cluster("fps", a, ratio=0.25, random_start=False)
    yield f"kNN, k=16, {batch}", knn
    yield f"Chamfer, {batch}", chamfer
    yield f"FPS of a quarter, {batch}", fps


def step(loss: Callable[[], Tensor], parameters: Iterable[Tensor], device: str, bf16: bool) -> Callable[[], object]:
    """Forward and backward. The optimiser is the same for every contender, and is left out."""
    trained = [parameter for parameter in parameters if parameter.requires_grad]

    def run() -> object:
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            value = loss()
        return torch.autograd.grad(value, trained, allow_unused=True)

    return run


def plain_weights(case: str, device: str) -> dict[str, Tensor]:
    return {
        name: value.to(device).requires_grad_(name.endswith(("weight", "bias")))
        for name, value in state_dict(case).items()
    }


def with_fast_search(run: Callable[[], object], backend: str) -> Callable[[], object]:
    """The plain networks' own sampling and search need the CPU. With ours in their place, a ratio is a cautious one."""

    def edges(pos: Tensor, x: Tensor, query_pos: Tensor, query: Tensor, k: int) -> Tensor:
        index = ops.knn(pos, query_pos, k).index + torch.arange(len(x), device=x.device)[:, None, None] * x.shape[1]
        centre = query[:, :, None].expand(-1, -1, k, -1)
        return torch.cat([yardstick.rows(x.flatten(0, 1), index) - centre, centre], -1)

    def thin(pos: Tensor, x: Tensor, count: int) -> tuple[Tensor, ...]:
        index = ops.fps(pos, count)[..., None]
        return pos.take_along_dim(index, 1), x.take_along_dim(index, 1)

    def patched() -> object:
        with (
            patch.multiple(yardstick, sample=ops.fps, search=lambda *arguments: ops.knn(*arguments).index),
            patch.multiple(yardstick.PoinTr, edges=staticmethod(edges), thin=staticmethod(thin)),
        ):
            return run()

    return on_backends(patched, [backend]).popitem()[1]


def point_transformer_cases(size: int, device: str, backends: tuple[str, ...], bf16: bool) -> Cases:
    pos, ptr, labels = surfaces(1, size, device)[0], torch.tensor([0, size]), torch.randint(13, (size,), device=device)
    model: Any = zoo.create_model("point_transformer_seg", depth=50).to(device)
    plain = yardstick.PointTransformer(plain_weights("point_transformer_s3dis", device), training=True)

    def training(network: Callable[..., Tensor], parameters: Iterable[Tensor], *more: object) -> Callable[[], object]:
        loss = torch.nn.functional.cross_entropy
        return step(lambda: loss(network(pos, pos, ptr, *more), labels), parameters, device, bf16)

    with ops.use_backend(backends[0]):
        ready = training(model, model.parameters(), model.plan(pos, ptr))
    title = f"Point Transformer, {size:,} points, training step in {'bf16' if bf16 else 'float32'}"
    peer = {"plain torch": with_fast_search(training(plain, plain.w.values()), backends[0])}
    yield title, on_backends(training(model, model.parameters()), backends) | peer
    yield f"{title}, pyramid given", on_backends(ready, backends)
    if not bf16:
        on_host = on_backends(partial(model.plan, pos.cpu(), ptr), ["numba"])
        yield f"Its pyramid, {size:,} points", on_backends(partial(model.plan, pos, ptr), backends) | on_host


def pointr_cases(shapes: int, size: int, device: str, backends: tuple[str, ...], bf16: bool) -> Cases:
    seen, whole = surfaces(shapes, size // 8, device), surfaces(shapes, size, device, seed=1)
    model, plain = zoo.create_model("pointr").to(device), yardstick.PoinTr(plain_weights("pointr_pcn", device), True)

    def training(network: Callable[[Tensor], Iterable[Tensor]], parameters: Iterable[Tensor]) -> Callable[[], object]:
        def loss() -> Tensor:
            return torch.stack([ops.chamfer(points, whole) for points in network(seen)]).mean()

        return step(loss, parameters, device, bf16)

    peer = {"plain torch": with_fast_search(training(plain, plain.w.values()), backends[0])}
    title = f"PoinTr, {shapes} shapes, training step in {'bf16' if bf16 else 'float32'}"
    yield title, on_backends(training(model, model.parameters()), backends) | peer


def finished(run: Callable[[], object]) -> None:
    run()
    torch.cuda.synchronize()


def peak_megabytes(run: Callable[[], object]) -> float:
    """Beyond what the inputs and weights already hold."""
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    finished(run)
    return (torch.cuda.max_memory_allocated() - before) / 1e6


def measure() -> None:
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| Work | Contender | ms | Time over the first's | Peak MB |\n|---|---|--:|--:|--:|")
    groups = [op_cases(clouds, size, "cuda") for clouds, size in ((32, 2048), (8, 16_384), (1, 80_000))]
    for bf16 in (False, True):
        groups += [point_transformer_cases(40_000, "cuda", BACKENDS, bf16)]
        groups += [pointr_cases(16, 16_384, "cuda", BACKENDS, bf16)]
    for group in groups:
        for title, contenders in group:
            times = race({name: partial(finished, run) for name, run in contenders.items()})
            for name, time in times.items():
                ratio, peak = time / next(iter(times.values())), peak_megabytes(contenders[name])
                print(f"| {title} | {name} | {milliseconds(time)} | {ratio:.2f} | {peak:,.0f} |", flush=True)


def smoke() -> None:
    os.environ["TRITON_INTERPRET"] = "1"
    networks = ("numba",)  # the interpreter would take many minutes over a whole network
    groups = op_cases(2, 20, "cpu"), point_transformer_cases(600, "cpu", networks, False)
    for group in (*groups, pointr_cases(1, 4096, "cpu", networks, False)):
        for title, contenders in group:
            for name, run in contenders.items():
                run()
                print(f"ran {title}: {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="run on the CPU at tiny sizes, and measure nothing")
    if parser.parse_args().smoke:
        smoke()
    elif torch.cuda.is_available():
        measure()
    else:
        parser.error("torch finds no CUDA device. Install a CUDA build of torch, or pass --smoke.")


if __name__ == "__main__":
    main()
