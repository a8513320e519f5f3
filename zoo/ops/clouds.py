"""Checked batches of clouds. Backends trust these, so nothing reaches a kernel any other way."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

from zoo.errors import DataError
from zoo.ops.transfers import may_read, send

MAX_COORDINATE = 1e18  # squared distances stay finite in float32
MAX_POINTS = 2**31 - 1  # kernels pack a row number into 32 bits


@dataclass(frozen=True)
class Clouds:
    """B clouds, packed."""

    pos: Tensor  # (N, 3), finite, contiguous, float32 or float64, without a gradient
    offsets: list[int]  # (B + 1,), rising from 0 to N
    dense: bool = False  # whether the caller gave (B, N, 3)

    @property
    def spans(self) -> list[tuple[int, int]]:
        return list(pairwise(self.offsets))

    @property
    def sizes(self) -> list[int]:
        return [stop - start for start, stop in self.spans]

    def local(self, index: Tensor) -> Tensor:
        """Turn (B, ...) rows of the packed batch into rows of each cloud."""
        starts = send(self.offsets[:-1], index.device)
        return index - starts.view(-1, *[1] * (index.dim() - 1))


def at_least_float32(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float64 else x.float()


def check_offsets(rows: Tensor, ptr: Tensor | None, name: str, ptr_name: str) -> list[int]:
    """Where each cloud starts in packed (N, C) or dense (B, N, C) `rows`, and where the last one ends."""
    if not isinstance(rows, Tensor):
        raise DataError(f"{name} is a {type(rows).__name__}. Pass a torch.Tensor.")
    if rows.dim() not in (2, 3) or 0 in rows.shape[:-1]:
        raise DataError(f"{name} has shape {tuple(rows.shape)}. Pass (N, C) or (B, N, C) with at least one point.")
    if rows.dim() == 3:
        if ptr is not None:
            raise DataError(f"{name} is a dense batch of shape {tuple(rows.shape)}, so leave {ptr_name} out.")
        return list(range(0, rows.shape[0] * rows.shape[1] + 1, rows.shape[1]))
    if ptr is None:
        return [0, len(rows)]
    ptr = torch.as_tensor(ptr)
    if ptr.dim() != 1 or len(ptr) < 2 or ptr.dtype not in (torch.int32, torch.int64):
        raise DataError(f"{ptr_name} is {ptr.dtype} of shape {tuple(ptr.shape)}. Pass B + 1 integer offsets.")
    offsets = ptr.tolist()
    if offsets[0] != 0 or offsets[-1] != len(rows):
        raise DataError(
            f"{ptr_name} runs from {offsets[0]} to {offsets[-1]}. It must run from 0 to len({name}) = {len(rows)}."
        )
    for cloud, (start, stop) in enumerate(pairwise(offsets)):
        if stop <= start:
            raise DataError(
                f"{ptr_name} gives cloud {cloud} the rows {start}:{stop}. Offsets must rise: every cloud needs a point."
            )
    return offsets


def check_clouds(points: Tensor, ptr: Tensor | None, name: str = "points", ptr_name: str = "ptr") -> Clouds:
    offsets = check_offsets(points, ptr, name, ptr_name)
    if points.shape[-1] != 3:
        raise DataError(f"{name} has shape {tuple(points.shape)}. Pass (N, 3) or (B, N, 3) positions.")
    if offsets[-1] > MAX_POINTS:
        raise DataError(f"{name} holds {offsets[-1]:,} points. Pass at most {MAX_POINTS:,} at a time.")
    # Integers above 2**24, such as map coordinates in millimetres, don't fit float32.
    pos = at_least_float32(points.detach()) if points.is_floating_point() else points.double()
    pos = pos.reshape(-1, 3).contiguous()
    if not may_read(pos):
        return Clouds(pos.nan_to_num().clamp_(-MAX_COORDINATE, MAX_COORDINATE), offsets, dense=points.dim() == 3)
    low, high = torch.aminmax(pos)
    if not (low.item() >= -MAX_COORDINATE and high.item() <= MAX_COORDINATE):
        row = int((~(pos.abs() <= MAX_COORDINATE)).any(1).nonzero()[0])
        raise DataError(
            f"Point {row} of {name} is {pos[row].tolist()}. Positions must be finite (no NaN) and within "
            f"{MAX_COORDINATE:g}: drop such points first."
        )
    return Clouds(pos, offsets, dense=points.dim() == 3)


def check_pair(
    first: Tensor, second: Tensor, ptr: Tensor | None, second_ptr: Tensor | None, names: tuple[str, str, str, str]
) -> tuple[Clouds, Clouds]:
    """Two batches whose clouds correspond, in one precision. `names` are the four arguments' public names."""
    a = check_clouds(first, ptr, names[0], names[2])
    if second is first and (second_ptr is None or second_ptr is ptr):
        return a, a
    b = check_clouds(second, second_ptr, names[1], names[3])
    if a.dense != b.dense or len(a.offsets) != len(b.offsets):
        raise DataError(
            f"{names[0]} {tuple(first.shape)} holds {len(a.sizes)} clouds and {names[1]} {tuple(second.shape)} holds "
            f"{len(b.sizes)}. Pass equally many, both dense or both packed with {names[2]} and {names[3]}."
        )
    if a.pos.device != b.pos.device:
        raise DataError(f"{names[0]} is on {a.pos.device} and {names[1]} on {b.pos.device}. Move them to one device.")
    if a.pos.dtype != b.pos.dtype:
        return Clouds(a.pos.double(), a.offsets, a.dense), Clouds(b.pos.double(), b.offsets, b.dense)
    return a, b
