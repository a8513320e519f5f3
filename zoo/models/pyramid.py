"""The samples and neighbours of a hierarchical point network.

They depend on positions alone, so they are built once for a batch, and a loader worker can do it ahead of time.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from zoo import ops
from zoo.errors import DataError
from zoo.ops.dispatch import uncompiled

Padding = Literal["mask", "first", "zero"]


class Neighbourhood(NamedTuple):
    index: Tensor  # type: ignore[assignment]  # (M, k) rows of the level searched
    offsets: Tensor  # (M, k, 3) neighbour minus centre
    mask: Tensor | None  # (M, k), false in spare slots; None where there are none
    blank: bool  # whether spare slots name one more row, past the level's last

    def sources(self, x: Tensor, filler: Tensor | None = None) -> Tensor:
        """The rows that `index` names: those of `x`, and `filler` or zeros for the blank one."""
        if not self.blank:
            return x
        return torch.cat([x, torch.zeros_like(x[:1]) if filler is None else filler.to(x)[None]])


class Level(NamedTuple):
    pos: Tensor  # (N, 3)
    ptr: Tensor  # (B + 1,), on the host
    around: Neighbourhood | None  # within this level
    down: Neighbourhood | None  # in the finer level
    up: tuple[Tensor, Tensor] | None  # for each point of the finer level, (3,) rows of this one and their weights

    def lift(self, x: Tensor) -> Tensor:
        """Interpolate this level's features onto the finer level."""
        assert self.up is not None
        return ops.edge_sum(ops.Edges(x, self.up[0]), self.up[1])


Pyramid = tuple[Level, ...]


@dataclass(frozen=True)
class PyramidPlan:
    """Builds a pyramid when called. Level 0 is the input; the other tuples describe the levels after it.

    Attributes:
        strides: Each level keeps one point in so many, and at least one of each cloud.
        down: How many neighbours each sample takes from the finer level.
        around: How many neighbours each point takes from its own level, for every level or for none.
        radii: Where given, `down` neighbours beyond these distances are spare.
        up: Whether to prepare interpolation, for a decoder.
        padding: What spare slots hold in a cloud of fewer than k points. `mask` leaves them out. The others
            count them, as imported weights expect: `first` as the cloud's first point, `zero` as zeros.
    """

    strides: tuple[int, ...]
    down: tuple[int, ...]
    around: tuple[int, ...] = ()
    radii: tuple[float, ...] = ()
    up: bool = False
    padding: Padding = "mask"

    @uncompiled
    def __call__(self, pos: Tensor, ptr: Tensor) -> Pyramid:
        ptr = torch.as_tensor(ptr).cpu()  # sizes are worked out on the host, which then never waits for a device
        levels = [
            Level(pos, ptr, self._search(pos, ptr, pos, ptr, self.around[0]) if self.around else None, None, None)
        ]
        for i, stride in enumerate(self.strides):
            finer, finer_ptr = levels[-1][:2]
            counts = (finer_ptr.diff() // stride).clamp_(min=1)
            ptr = nn.functional.pad(counts.cumsum(0), (1, 0))
            if i == 0:
                picked = ops.fps(finer, counts, finer_ptr)
            else:  # these clouds are in sampling order already, so their samples are their first points
                picked = torch.arange(int(ptr[-1])) + (finer_ptr - ptr)[:-1].repeat_interleave(counts)
                picked = ops.send(picked, finer.device)
            pos, known = finer[picked], levels[-1].around
            if known is not None and self.around[i] == self.down[i] and not self.radii:
                mask = None if known.mask is None else known.mask[picked]
                down = Neighbourhood(known.index[picked], known.offsets[picked], mask, known.blank)
            else:
                down = self._search(finer, finer_ptr, pos, ptr, self.down[i], self.radii[i] if self.radii else None)
            around = self._search(pos, ptr, pos, ptr, self.around[i + 1]) if self.around else None
            up = None
            if self.up:
                index, sq_dist = ops.knn(pos, finer, 3, ptr, finer_ptr)
                up = index, ops.inverse_distance_weights(sq_dist)
            levels.append(Level(pos, ptr, around, down, up))
        return tuple(levels)

    def _search(
        self, points: Tensor, ptr: Tensor, centres: Tensor, centre_ptr: Tensor, k: int, radius: float | None = None
    ) -> Neighbourhood:
        sizes = ptr.diff()
        if self.padding == "mask" and sizes.numel():
            k = max(1, min(k, int(sizes.max())))
        index, sq_dist = ops.knn(points, centres, k, ptr, centre_ptr)
        mask = sq_dist < (torch.inf if radius is None else radius**2) if radius or k > sizes.min() else None
        if mask is not None:
            starts = ops.send(ptr[:-1].repeat_interleave(centre_ptr.diff()), index.device)[:, None]
            index = torch.where(mask, index, starts if self.padding == "first" else index[:, :1])
        offsets = points.index_select(0, index.flatten()).view(*index.shape, 3) - centres[:, None]
        if mask is not None and self.padding == "zero":
            return Neighbourhood(index.masked_fill(~mask, len(points)), offsets * mask[..., None], None, True)
        return Neighbourhood(index, offsets, mask if self.padding == "mask" else None, False)


class PyramidNetwork(nn.Module):
    """A network on packed clouds whose `plan` builds the pyramid that its `forward` accepts."""

    def __init__(self, plan: PyramidPlan, in_features: int) -> None:
        super().__init__()
        self.plan, self.in_features = plan, in_features

    def inputs(
        self, pos: Tensor, features: Tensor | None, ptr: Tensor, pyramid: Pyramid | None
    ) -> tuple[Tensor, Pyramid]:
        """(N, 3 + C) positions and features, and the pyramid, built here unless it was passed in."""
        given = 0 if features is None else features.shape[-1]
        if pos.dim() != 2 or given != self.in_features or (features is not None and len(features) != len(pos)):
            raise DataError(
                f"This model takes (N, 3) positions and {self.in_features} features a point, but got positions "
                f"{tuple(pos.shape)} and features {None if features is None else tuple(features.shape)}."
            )
        return pos if features is None else torch.cat([pos, features], 1), pyramid or self.plan(pos, ptr)
