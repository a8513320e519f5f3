"""What a completion model has to beat. Neither of these learns."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from zoo.errors import ConfigError
from zoo.models.completion.library import Library
from zoo.models.completion.parts import Completion, check_partial, check_positive
from zoo.models.registry import register_model


@register_model("input_unchanged", task="completion")
class InputUnchanged(nn.Module):
    """A baseline that returns the scan as it is."""

    def forward(self, partial: Tensor) -> Completion:
        check_partial(partial)
        return Completion(partial, partial)


@register_model("nearest_shape", task="completion")
class NearestShape(nn.Module):
    """A baseline that returns the training shape whose scan is nearest to the input, by CD-L2.

    Args:
        views: The most scans that are remembered of each shape.
    """

    scans: Tensor  # (R, N, 3)
    shapes: Tensor  # (S, M, 3), in the data's frame
    owners: Tensor  # (R,) rows of `shapes`
    frames: Tensor  # (R, 4): the centre and scale that took each scan from the data's frame to the model's

    def __init__(self, views: int = 8) -> None:
        super().__init__()
        check_positive(views=views)
        self.views = views
        self._library: Library | None = None
        for name in ("scans", "shapes", "owners", "frames"):
            self.register_buffer(name, torch.empty(0))
        self.register_load_state_dict_pre_hook(_make_room)

    def remember(self, examples: Iterable[tuple[Tensor, Tensor, Tensor]]) -> None:
        """Keep each shape's (V, N, 3) scans, their (V, 4) frames and its (M, 3) points."""
        scans, frames, shapes = zip(*examples, strict=True)
        self.scans, self.frames, self.shapes = torch.cat(scans), torch.cat(frames), torch.stack(shapes)
        self.owners, self._library = torch.repeat_interleave(torch.tensor([len(some) for some in scans])), None

    def forward(self, partial: Tensor) -> Completion:
        """`coarse` is the scan that matched, and `dense` its whole shape."""
        check_partial(partial)
        if not len(self.scans):
            raise ConfigError("nearest_shape remembers no shapes yet. Fill it with `zoo train`.")
        if self._library is None:
            self._library = Library(self.scans.cpu(), nodes=2 * self.scans.shape[1])
        rows = [self._library.nearest(cloud)[0] for cloud in partial.float().cpu()]
        centre, scale = self.frames[rows, None].split([3, 1], 2)
        return Completion(self.scans[rows], (self.shapes[self.owners[rows]] - centre) / scale)


def _make_room(model: NearestShape, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Give the buffers the sizes of those about to be loaded."""
    model._library = None
    for name, buffer in list(model.named_buffers()):
        if prefix + name in state:
            setattr(model, name, torch.empty_like(state[prefix + name], device=buffer.device))
