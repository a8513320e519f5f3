"""Which results may be compared, and which are seeds of one config."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from zoo.metrics import METRICS
from zoo.report.differences import differences, identity
from zoo.report.folds import six_fold_results
from zoo.report.results import Result


class Score(NamedTuple):
    mean: float
    spread: float | None = None  # the sample standard deviation

    @classmethod
    def of(cls, values: Iterable[float | None]) -> "Score | None":
        """Over the values that are there."""
        if not (known := [value for value in values if value is not None]):
            return None
        mean = fmean(known)
        return cls(mean, math.dist(known, [mean] * len(known)) / math.sqrt(len(known) - 1) if len(known) > 1 else None)


@dataclass
class Row:
    """One config's results, one for each seed."""

    results: list[Result]
    settings: dict[str, str]  # that differ from other rows'
    rank: int = 0

    @property
    def model(self) -> str:
        return self.results[0].model

    @property
    def label(self) -> str:
        return f"{self.rank}. {self.model}"

    @property
    def settings_text(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.settings.items())

    @property
    def places(self) -> list[Path]:
        return [place for result in self.results for place in result.places]

    @property
    def machines(self) -> list[str]:
        return list(dict.fromkeys(str(result.hardware) for result in self.results))

    def score(self, metric: str) -> Score | None:
        return Score.of(result.metrics.get(metric) for result in self.results)


@dataclass
class Ranking:
    """The rows that were scored on the same samples in the same way, from the best down by the first metric."""

    rows: list[Row]
    metrics: list[str]
    distinction: str = ""  # from other rankings of the same data and split

    @property
    def results(self) -> list[Result]:
        return [result for row in self.rows for result in row.results]

    @property
    def first(self) -> Result:
        return self.rows[0].results[0]

    @property
    def machines(self) -> list[str]:
        return list(dict.fromkeys(machine for row in self.rows for machine in row.machines))

    @property
    def title(self) -> str:
        data = self.first.data
        return f"{data.name}{f' ({data.split})' if data.split else ''}, {self.first.split} split{self.distinction}"


def rank(results: Sequence[Result]) -> list[Ranking]:
    comparable: dict[tuple[str, ...], list[Result]] = defaultdict(list)
    for one in (*results, *six_fold_results(results)):
        comparable[one.data.name, one.data.split, one.split, one.protocol, one.fingerprint].append(one)
    rankings = []
    for _, group in groupby(sorted(comparable), key=lambda key: key[:3]):
        keys = list(group)
        for key in keys:
            differing = [key[part] for part in (3, 4) if any(other[part] != key[part] for other in keys)]
            rankings.append(_ranking(comparable[key], f" [{'; '.join(differing)}]" if differing else ""))
    return rankings


def _ranking(results: Sequence[Result], distinction: str) -> Ranking:
    configs: dict[tuple[object, ...], list[Result]] = defaultdict(list)
    for result in results:
        configs[result.model, result.parameters, identity(result.config)].append(result)
    groups = [seeds for same in configs.values() for seeds in _sets_of_seeds(same)]
    rows = list(map(Row, groups, differences([seeds[0].config for seeds in groups])))
    metrics = list(dict.fromkeys(name for result in results for name in result.metrics))
    sign = -1 if METRICS[metrics[0]].higher_is_better else 1
    rows.sort(key=lambda row: sign * score.mean if (score := row.score(metrics[0])) else math.inf)
    for number, row in enumerate(rows, 1):
        row.rank = number
    return Ranking(rows, metrics, distinction)


def _sets_of_seeds(results: Sequence[Result]) -> list[list[Result]]:
    """A seed counts once in a mean. A copy of its result is dropped, and an older, different one gets another row."""
    repeats: dict[int, list[Result]] = defaultdict(list)
    for result in sorted(results, key=lambda result: result.finished):  # a run comes before its rescoring
        if not any(_same_scores(result, other) for other in repeats[result.seed]):
            repeats[result.seed].insert(0, result)
    depth = max(map(len, repeats.values()))
    return [[repeats[seed][age] for seed in sorted(repeats) if age < len(repeats[seed])] for age in range(depth)]


def _same_scores(a: Result, b: Result) -> bool:
    return a.metrics.keys() == b.metrics.keys() and all(
        math.isclose(value, b.metrics[name], rel_tol=1e-6) for name, value in a.metrics.items()
    )
