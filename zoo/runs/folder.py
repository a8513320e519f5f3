"""The files of a run folder, as docs/runs.md describes them. This module doesn't import torch."""

import json
import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from zoo.errors import DataError, ZooError, suggest
from zoo.files import write_file
from zoo.io.checks import AnyPath

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"
CONFIG, RUN, RESULT, HISTORY = "config.yaml", "run.json", "result.json", "history.jsonl"
RESUME, ERROR, PREVIEWS, STAGES = "resume.pt", "error.txt", "previews", "stages"
SIZES = ("num_classes", "num_categories", "in_features")  # the model's arguments that come from the data


def shipped_names() -> list[str]:
    return sorted(path.parent.name for path in SHIPPED.glob(f"*/{RUN}"))


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def open(cls, run: AnyPath) -> "RunFolder":
        """An existing run folder, or shipped weights by their name."""
        path = Path(run).expanduser()
        if (path / RUN).is_file() or (path / CONFIG).is_file():
            return cls(path)
        if str(run) in shipped_names():
            return cls(SHIPPED / str(run))
        if inner := sorted(path.glob(f"*/{RUN}")) or sorted(path.glob(f"*/*/{RUN}")):
            raise DataError(f"{run} is not a run folder, but holds some. Name one, such as {inner[-1].parent}.")
        cause = f"has no {RUN}" if path.is_dir() else "is not a folder"
        shipped = f" Or name shipped weights. {suggest(run, shipped_names())}" if shipped_names() else ""
        raise DataError(f"{run} {cause}. Name a folder that zoo train or zoo import wrote.{shipped}")

    @classmethod
    def claim(cls, path: Path) -> "RunFolder":
        """A folder for new output. One that holds anything is refused."""
        try:
            path.mkdir(parents=True, exist_ok=True)
            taken = any(path.iterdir())
        except OSError as error:
            raise ZooError(f"Can't create {path}: {error.strerror}. Choose another output.") from None
        if taken:
            resume = f", or continue that run with: zoo train resume={path}" if (path / CONFIG).exists() else ""
            raise ZooError(f"output={path} is not empty, and nothing is overwritten. Choose another folder{resume}")
        return cls(path)

    @classmethod
    def fresh(cls, parent: Path) -> "RunFolder":
        """A new folder named by the time, also where several jobs start in one second."""
        stamp = time.strftime("%Y-%m-%d_%H-%M-%S")
        for attempt in count():
            path = parent / (f"{stamp}_{attempt}" if attempt else stamp)
            try:
                path.mkdir(parents=True)
            except FileExistsError:
                if path.is_dir():
                    continue
            except OSError:
                pass
            break
        return cls.claim(path)

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def weights(self, which: str) -> Path:
        return self.path / f"{which}.safetensors"

    def read(self, name: str) -> dict[str, Any]:
        """A JSON or YAML file of this run, as plain data."""
        path = self / name
        try:
            content = (yaml.safe_load if name == CONFIG else json.loads)(path.read_bytes())
        except OSError as error:
            raise DataError(f"{path}: {error.strerror}. Copy the whole run folder again.") from None
        except (ValueError, yaml.YAMLError):
            content = None
        if not isinstance(content, dict) or (name != CONFIG and not isinstance(content.get("format_version"), int)):
            raise DataError(f"{path} is damaged, or was not written by zoo. Copy it again.")
        if content.get("format_version", 0) > FORMAT_VERSION:
            raise DataError(
                f"{path} has format {content['format_version']}, newer than {FORMAT_VERSION}. Upgrade zoo3d."
            )
        return content

    def write(self, name: str, content: dict[str, Any]) -> None:
        if name == CONFIG:
            text = yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
        else:
            text = json.dumps({"format_version": FORMAT_VERSION} | content, indent=1) + "\n"
        write_file(self / name, text)

    def write_history(self, rows: list[dict[str, Any]]) -> None:
        write_file(self / HISTORY, "".join(json.dumps(row) + "\n" for row in rows))
