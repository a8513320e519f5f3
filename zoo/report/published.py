"""Figures that others have published, from `published.yaml`."""

from functools import cache
from pathlib import Path

import yaml
from pydantic import BaseModel, Field

from zoo.report.results import Result

# Copies of a benchmark differ by a few damaged or repeated files.
NEARLY_ALL = 0.99


class Source(BaseModel, extra="forbid"):
    title: str
    url: str


class Figures(BaseModel, extra="forbid"):
    """One method's figures from one source, in the units of the tables and with the digits that it printed."""

    method: str
    source: Source
    quoted: bool = False
    note: str = ""
    metrics: dict[str, str] = Field(default_factory=dict)
    per_class: dict[str, dict[str, str]] = Field(default_factory=dict)
    by_difficulty: dict[str, dict[str, str]] = Field(default_factory=dict)

    @property
    def credit(self) -> str:
        return f"{'as quoted by ' * self.quoted}{self.source.title}{f'; {self.note}' if self.note else ''}"


class Benchmark(BaseModel, extra="forbid"):
    data: str
    split: str
    samples: int
    note: str = ""
    figures: list[Figures]

    def is_covered_by(self, result: Result) -> bool:
        return NEARLY_ALL * self.samples <= result.samples <= self.samples / NEARLY_ALL


@cache
def benchmarks() -> dict[tuple[str, str], Benchmark]:
    # The base loader leaves numbers as text, which keeps their trailing zeros.
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    listed = yaml.load(Path(__file__).with_name("published.yaml").read_bytes(), loader)["benchmarks"]
    return {(one.data, one.split): one for one in map(Benchmark.model_validate, listed)}


def benchmark_of(result: Result) -> Benchmark | None:
    """Published figures are test scores."""
    return benchmarks().get((result.data.name, result.data.split)) if result.split == "test" else None
