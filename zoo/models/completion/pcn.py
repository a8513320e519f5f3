"""The Point Completion Network."""

from collections.abc import Sequence

from torch import Tensor, nn

from zoo.errors import ConfigError
from zoo.models.completion.folding import Fold, square_grid
from zoo.models.completion.parts import MLP, Completion, check_partial, check_positive, largest, relu
from zoo.models.registry import register_model

PATCH_REACH = 0.05


@register_model("pcn", task="completion")
class PCN(nn.Module):
    """PCN: a PointNet code, decoded into coarse points that each fold a patch (Yuan et al. 2018).

    Args:
        queries: Coarse points.
        patch_points: Points in each one's patch, a square number.
        code_width: Of the shape's code. The encoder's layers have an eighth, a quarter and a half of it.
        fold_widths: Hidden widths of the fold.
    """

    grid: Tensor

    def __init__(
        self,
        queries: int = 1024,
        patch_points: int = 16,
        code_width: int = 1024,
        fold_widths: Sequence[int] = (512, 512),
    ) -> None:
        super().__init__()
        check_positive(queries=queries, patch_points=patch_points, code_width=code_width, fold_widths=fold_widths)
        if code_width % 8:
            raise ConfigError(f"code_width is {code_width}. Give a multiple of 8.")
        quarter = code_width // 4
        self.first = MLP(3, (quarter // 2, quarter), relu, norm=True)
        self.second = MLP((quarter, quarter), (2 * quarter, code_width), relu, norm=True)
        self.centres = MLP(code_width, (code_width, code_width, 3 * queries), relu)
        self.fold = Fold((code_width, 2, 3), 1, fold_widths)
        self.register_buffer("grid", square_grid(patch_points, PATCH_REACH), persistent=False)

    def forward(self, partial: Tensor) -> Completion:
        """Complete (B, N, 3) clouds. Neither output holds the input."""
        check_partial(partial)
        x = self.first(partial)
        code = largest(self.second(largest(x), x))
        coarse = self.centres(code).view(len(x), -1, 3).to(partial.dtype)
        return Completion(coarse, (self.fold(code, self.grid, coarse) + coarse[:, :, None]).flatten(1, 2))
