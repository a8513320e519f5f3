"""The part of `result.json` that tables use, checked as it is read."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, FiniteFloat, NonNegativeInt, ValidationError, model_validator

from zoo.errors import DataError
from zoo.metrics import METRICS
from zoo.runs.folder import RESULT, RunFolder

Values = dict[str, FiniteFloat]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Data(BaseModel):
    name: str
    split: str = ""
    note: str = ""


class Details(BaseModel):
    classes: list[str] = Field(default_factory=list)
    confusion: list[list[NonNegativeInt]] = Field(default_factory=list)
    classes_scored: int | None = None
    sample_mean: Values = Field(default_factory=dict)
    by_difficulty: dict[str, Values] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if self.confusion and {len(self.confusion), *map(len, self.confusion)} != {len(self.classes)}:
            raise ValueError("the confusion matrix doesn't fit the classes")
        return self


class Times(BaseModel):
    train_seconds: Amount | None = None
    latency_seconds: Amount | None = None


class Hardware(BaseModel):
    cpu: str = ""
    gpu: str = ""
    threads: int = 1
    processes: int = 1

    def __str__(self) -> str:
        one = self.gpu or f"{self.cpu or 'an unnamed processor'} ({self.threads} thread{'s' * (self.threads != 1)})"
        return one if self.processes == 1 else f"{self.processes} x {one}"


class Result(BaseModel):
    """The scores of one run on one split, or of several folds together."""

    files: list[Path]
    model: str
    data: Data
    split: str
    protocol: str
    fingerprint: str
    samples: NonNegativeInt
    seed: int
    config: dict[str, Any]
    metrics: Values
    per_class: dict[str, Values] = Field(default_factory=dict)
    details: Details = Field(default_factory=Details)
    parameters: NonNegativeInt | None = None
    time: Times = Field(default_factory=Times)
    hardware: Hardware = Field(default_factory=Hardware)
    finished: str = ""
    previewed_split: str | None = None

    @property
    def places(self) -> list[Path]:
        return [place_of(file) for file in self.files]

    @property
    def folder(self) -> RunFolder | None:
        """Where its history and previews would be."""
        return RunFolder(self.files[0].parent) if [file.name for file in self.files] == [RESULT] else None


def place_of(file: Path) -> Path:
    """A run's folder, or the name of a result file that stands alone."""
    return file.parent if file.name == RESULT else file


def read_json(file: Path) -> dict[str, Any]:
    return RunFolder(file.parent).read(file.name)


def checked_result(file: Path, content: dict[str, Any], split: str) -> Result:
    """With `split=val`, the validation scores; otherwise the last scores that the run took."""
    content = content | {"files": [file], "previewed_split": content.get("split")}
    if split == "val" and isinstance(validation := content.get("validation"), dict):
        content |= validation
    if content.get("metrics") == {}:
        raise DataError(f"Not scored. Score it with: zoo eval run={place_of(file)} output=DIR")
    try:
        result = Result.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"
        raise DataError(f"{file} is damaged ({cause}). Copy it again, or score the run with zoo eval.") from None
    if split == "val" and result.split != "val":
        raise DataError("It has no validation score. Leave out split=val to see its test score.")
    if unknown := result.metrics.keys() - METRICS.keys():
        raise DataError(f"{file} has the metric {min(unknown)}, which this version doesn't know. Upgrade zoo3d.")
    return result
