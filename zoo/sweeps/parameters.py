"""One entry of a sweep's `parameters`, with the meaning that W&B gives it."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from zoo.bounds import NonNegative, Positive
from zoo.errors import ConfigError, check_choice

LOGARITHMIC = ("log_uniform", "log_uniform_values", "q_log_uniform", "q_log_uniform_values")
BOUNDED = ("int_uniform", "uniform", "q_uniform", *LOGARITHMIC, "inv_log_uniform", "inv_log_uniform_values")
NORMAL = ("normal", "q_normal", "log_normal", "q_log_normal")
LISTED = ("constant", "categorical", "categorical_w_probabilities")


@dataclass
class Parameter:
    value: Any = None
    values: list[Any] | None = None
    probabilities: list[NonNegative] | None = None
    distribution: str = ""
    min: int | float | None = None
    max: int | float | None = None
    mu: float = 0.0
    sigma: Positive = 1.0
    q: int | Positive = 1

    def check(self, key: str) -> None:
        """Also fills in the distribution that W&B would infer."""
        if self.values is None and self.value is not None:
            self.values = [self.value]
        whole = isinstance(self.min, int) and isinstance(self.max, int)
        self.distribution = self.distribution or (
            "categorical" if self.values is not None else "int_uniform" if whole else "uniform"
        )
        check_choice(f"{key}.distribution", self.distribution, (*LISTED, *BOUNDED, *NORMAL))
        if self.distribution in LISTED:
            if not self.values or any(value is None or isinstance(value, dict) for value in self.values):
                raise ConfigError(f"{key} needs values that fit on a command line. Write null as 'null', in quotes.")
            if self.probabilities and (len(self.probabilities) != len(self.values) or not sum(self.probabilities)):
                raise ConfigError(f"{key}.probabilities needs one share for each of its values.")
        elif self.distribution in BOUNDED:
            if self.min is None or self.max is None or self.min > self.max:
                raise ConfigError(f"{key} has no range. Give it a value, values, or a min and a larger max.")
            if self.distribution.endswith("_values") and self.min <= 0:
                raise ConfigError(f"{key}.min={self.min} has no logarithm. Make it positive.")
            if self.distribution == "int_uniform" and not whole:
                raise ConfigError(f"{key} is int_uniform. Give it a whole min and max.")
        if self.q <= 0:
            raise ConfigError(f"{key}.q={self.q} is not a step. Make it positive.")

    def grid(self, key: str) -> list[Any]:
        if self.distribution in LISTED:
            return list(self.values or ())
        if self.distribution not in ("int_uniform", "q_uniform") or self.min is None or self.max is None:
            raise ConfigError(f"{key} is {self.distribution}, which has no grid. List its values, or change method.")
        step = 1 if self.distribution == "int_uniform" else self.q
        return [_tidy(self.min + i * step) for i in range(math.floor((self.max - self.min) / step + 1e-9) + 1)]

    def at(self, share: float) -> Any:
        """The value below which this share of the distribution lies."""
        share, name = min(max(share, 1e-9), 1 - 1e-9), self.distribution
        if self.values is not None and name in LISTED:
            edges = np.cumsum(self.probabilities or [1] * len(self.values))
            return self.values[int(edges.searchsorted(share * edges[-1], "right"))]
        if name in NORMAL:
            value = NormalDist(self.mu, self.sigma).inv_cdf(share)
        else:
            assert self.min is not None and self.max is not None
            if name == "int_uniform":
                return self.min + int(share * (self.max - self.min + 1))
            low, high = (math.log(end) if name.endswith("_values") else end for end in (self.min, self.max))
            value = low + share * (high - low)
        if "log" in name:
            value = math.exp(-value if name == "inv_log_uniform" else value)
        return _tidy(round(value / self.q) * self.q) if name.startswith("q_") else float(f"{value:.6g}")


def _tidy(value: float) -> float:
    """Without the noise of binary fractions, so that 3 * 0.1 reads 0.3."""
    return value if isinstance(value, int) else float(f"{value:.12g}")
