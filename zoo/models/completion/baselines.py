"""What a completion model has to beat. Neither of these learns."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from zoo.errors import ConfigError
from zoo.models.completion.library import Library
from zoo.models.completion.parts import Completion, check_partial
from zoo.models.layers import Memory
from zoo.models.registry import register_model


@register_model("input_unchanged", task="completion")
class InputUnchanged(nn.Module):
    """A baseline that returns the scan as it is."""

    def forward(self, partial: Tensor) -> Completion:
        check_partial(partial)
        return Completion(partial, partial)


@register_model("nearest_shape", task="completion")
class NearestShape(Memory):
    """A baseline that returns the training shape whose scan is nearest to the input, by CD-L2."""

    scans: Tensor  # (R, N, 3)
    shapes: Tensor  # (S, M, 3), in the data's frame
    owners: Tensor  # (R,) rows of `shapes`
    frames: Tensor  # (R, 4): the centre and scale that took each scan from the data's frame to the model's

    def __init__(self) -> None:
        super().__init__()
        self._library: Library | None = None
        for name in ("scans", "shapes", "owners", "frames"):
            self.register_buffer(name, torch.empty(0, dtype=torch.int64 if name == "owners" else None))
        self.register_load_state_dict_post_hook(lambda model, _: setattr(model, "_library", None))

    def memorise(self, examples: Iterable[tuple[Tensor, Tensor, Tensor]]) -> None:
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
