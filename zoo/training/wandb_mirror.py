"""A run folder's copy on Weights & Biases."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from zoo import pictures
from zoo.runs.folder import CONFIG, HISTORY, PREVIEWS, RESULT, RUN, STAGES, RunFolder
from zoo.training.checkpoints import read_history

os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # read on import; it sends crash reports to a third party

import wandb

IDENTITY = "wandb.json"


class WandbMirror:
    """The nth row of the histories, the stages' first, is W&B's step n. So a resumed run knows what W&B lacks."""

    def __init__(
        self, run: RunFolder, title: str | None, artifact: bool, patience_seconds: float, **given: Any
    ) -> None:
        self.run, self.config, self.artifact = run, run.read(CONFIG), artifact
        options = {key: value for key, value in given.items() if value}
        if "WANDB_PROJECT" not in os.environ:
            options.setdefault("project", "zoo3d")
        if (run / IDENTITY).exists():
            stored = run.read(IDENTITY)
            options |= {key: stored[key] for key in ("id", "project", "entity") if stored.get(key)}
        self.remote = wandb.init(
            name=title or os.environ.get("WANDB_NAME") or "/".join(run.path.absolute().parts[-2:]),
            dir=run.path,
            config={"cfg": self.config},  # a sweep's keys would replace the nodes of the same name
            resume="allow",
            reinit="create_new",
            settings=wandb.Settings(finish_timeout=patience_seconds, console="off", symlink=False),
            **options,
        )
        run.write(IDENTITY, {key: getattr(self.remote, key) for key in ("id", "project", "entity")})
        self.sent = self.remote.summary.get("_step", -1) + 1  # `remote.step` is 0 until a resumed run has logged
        for prefix in ("", *(f"{stage}/" for stage in self.config["stages"])):
            for name in ("lr", "train/*", "val/*"):
                self.remote.define_metric(prefix + name, step_metric=f"{prefix}step")

    def update(self) -> None:
        for row in list(self._rows())[self.sent :]:
            self.remote.log(row, step=self.sent, commit=True)  # W&B drops a step that it has
            self.sent += 1

    def close(self, ending: str) -> None:
        try:
            self.update()
            if ending == "finished":
                self._conclude()
        finally:
            self.remote.finish(exit_code={"finished": 0, "stopped": 255, "failed": 1}[ending])

    def _rows(self) -> Iterator[dict[str, Any]]:
        for stage in self.config["stages"]:
            for row in read_history(RunFolder(self.run / STAGES / stage)):
                yield {f"{stage}/{key}": value for key, value in row.items()}
        yield from read_history(self.run)

    def _conclude(self) -> None:
        result = self.run.read(RESULT)
        scored = {one["split"]: one for one in (result.get("validation"), result) if one and one["split"]}
        # The chosen checkpoint's scores replace the last ones, since a sweep judges a run by its summary.
        for split, scores in scored.items():
            self.remote.summary.update({f"{split}/{name}": value for name, value in scores["metrics"].items()})
        self.remote.summary.update({key: result[key] for key in ("parameters", "protocol")} | result["time"])
        if self.artifact:
            self._send_artifact(result)
        tables = {f"per_class/{split}": _table(one["per_class"]) for split, one in scored.items() if one["per_class"]}
        self.remote.log(tables | dict(self._previews()))

    def _send_artifact(self, result: dict[str, Any]) -> None:
        artifact = wandb.Artifact(f"run-{self.remote.id}", type="model", metadata=result["metrics"])
        weights = self.run.weights(self.run.read(RUN)["weights"])
        for path in (weights, *(self.run / name for name in (RUN, CONFIG, RESULT, HISTORY))):
            artifact.add_file(str(path))
        self.remote.log_artifact(artifact)

    def _previews(self) -> Iterator[tuple[str, Any]]:
        for path in sorted((self.run / PREVIEWS).glob("[0-9]*.npz")):
            yield f"previews/{path.stem}", wandb.Image(str(path.with_suffix(".png")))
            for number, panel in enumerate(pictures.load_panels(path)):
                if panel.pos is not None and len(panel.pos):
                    points = np.column_stack([panel.pos, np.asarray(panel.colors)])
                    yield f"previews/{path.stem}_{number}", wandb.Object3D(points, caption=panel.title)


def _table(per_class: dict[str, dict[str, float]]) -> Any:
    classes = dict.fromkeys(name for values in per_class.values() for name in values)
    rows = [[name, *(values.get(name) for values in per_class.values())] for name in classes]
    return wandb.Table(columns=["class", *per_class], data=rows)
