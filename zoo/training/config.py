"""A run's configuration as plain data, checked and completed before any work starts."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

import torch

from zoo import ops
from zoo.bounds import Count, Fraction, Positive, Whole
from zoo.datasets import DATASETS
from zoo.datasets.transforms import TRANSFORMS, pyg_transform
from zoo.errors import ConfigError, suggest
from zoo.models import MODELS
from zoo.registry import Registry
from zoo.runs.folder import SIZES
from zoo.settings import as_node, checked
from zoo.tasks import LOSSES, TASKS
from zoo.training.loggers import LOGGERS
from zoo.training.optimisation import SCHEDULES, build_optimizer, optimizer_class

Node = dict[str, Any]


@dataclass
class Trainer:
    """The `trainer` node. conf/trainer/default.yaml explains each setting."""

    max_epochs: Count | None = None
    max_steps: Whole | None = None
    accumulate: Count = 1
    clip_norm: Positive | None = None
    norm_momentum: tuple[Fraction, Positive, Fraction] | None = None
    precision: Literal["32-true", "bf16-mixed", "16-mixed"] = "32-true"
    accelerator: Literal["auto", "cpu", "cuda", "mps"] = "auto"
    devices: Count = 1
    nodes: Count = 1
    sync_norm: bool = False
    compile: bool = False
    pyramid: Literal["loader", "model"] = "loader"
    validations: Whole = 50
    val_every: Count | None = None
    save_minutes: Positive = 10


@dataclass
class Loading:
    """The settings of the `data` node that every dataset has. conf/config.yaml explains them."""

    batch_size: Count = 32
    num_workers: Whole | None = None
    repeat: Count = 1
    limit: Count | None = None
    preprocess: Node = field(default_factory=dict)
    augment: Node = field(default_factory=dict)


LOADING = tuple(one.name for one in fields(Loading))


@dataclass
class Transfer:
    """Copy the submodule `source` of another run's model, or of a stage's, to `target`. Empty means the whole model."""

    run: str
    source: str = ""
    target: str = ""


@dataclass
class Config:
    """conf/config.yaml explains each key."""

    model: Node
    data: Node
    optimizer: Node
    scheduler: Node
    task: Node = field(default_factory=dict)
    loss: Node = field(default_factory=dict)
    trainer: Node = field(default_factory=dict)
    logger: Node = field(default_factory=dict)
    seed: Whole = 0
    ops: str = "auto"
    protocol: Literal["validated", "paper"] = "validated"
    test: bool = True
    previews: Whole = 4
    init: str | None = None
    freeze: bool = False
    transfer: Node = field(default_factory=dict)
    stages: Node = field(default_factory=dict)
    plugins: list[str] = field(default_factory=list)
    experiment: str | None = None
    overrides: list[str] = field(default_factory=list)

    @property
    def task_name(self) -> str:
        return MODELS[self.model["name"]].tasks[0]

    @property
    def loading(self) -> Loading:
        return Loading(**{name: self.data[name] for name in LOADING})

    @property
    def training(self) -> Trainer:
        return Trainer(**self.trainer)

    @property
    def dataset(self) -> Node:
        return {name: value for name, value in self.data.items() if name not in LOADING}


def check_config(raw: Mapping[str, Any]) -> Config:
    """The config with every default filled in, so that a stored one outlives a change of defaults."""
    for group in ("model", "data"):
        if not raw.get(group) or "name" not in as_node(raw[group], group):
            raise ConfigError(f"No {group} is chosen. Add experiment=NAME, or model=NAME data=NAME: see zoo list.")
    config = _filled(Config, raw, "", also=("output", "resume", "stage"))
    config.model = _named(MODELS, config.model, "model", skip=SIZES, keep=SIZES)
    config.data = _check_data(config.data)
    task, serves = config.task_name, DATASETS[config.data["name"]].tasks
    if task not in serves:
        raise ConfigError(
            f"model={config.model['name']} solves {task}, but data={config.data['name']} is for "
            f"{' or '.join(serves)}. Choose from: {', '.join(name for one in serves for name in MODELS.names(one))}."
        )
    build_task: Any = TASKS[task].build
    config.task = checked(build_task, config.task, "task", skip=("info", "preprocess"))
    loss = config.loss | {"name": config.loss.get("name") or build_task.default_loss}
    if task not in LOSSES[loss["name"]].tasks:
        raise ConfigError(f"loss={loss['name']} is not for {task}. Choose from: {', '.join(LOSSES.names(task))}.")
    config.loss = _named(LOSSES, loss, "loss", skip=("info", "train"))
    config.scheduler = _named(SCHEDULES, config.scheduler, "scheduler")
    config.optimizer = _check_optimizer(config.optimizer)
    config.trainer = checked(Trainer, config.trainer, "trainer")
    if config.training.max_epochs is None and config.training.max_steps is None:
        raise ConfigError("The run has no length. Set trainer.max_epochs or trainer.max_steps.")
    config.logger = _named(LOGGERS, {"name": "local"} | config.logger, "logger")
    config.transfer = {key: checked(Transfer, node, f"transfer.{key}") for key, node in config.transfer.items() if node}
    config.stages = {name: as_node(node, f"stages.{name}") for name, node in config.stages.items() if node}
    with ops.use_backend(config.ops):
        return config


def builder_of(key: str, name: str) -> Callable[..., Any]:
    """What the node `key` with this `name` configures."""
    registries: dict[str, Registry[Any]] = {"model": MODELS, "data": DATASETS, "loss": LOSSES, "scheduler": SCHEDULES}
    return optimizer_class(name) if key == "optimizer" else registries[key][name].build


def _filled(kind: Any, given: Any, key: str, also: tuple[str, ...] = ()) -> Any:
    """An instance of a dataclass. Its empty nodes may be left out, or be null."""
    empty = {one.name: one.default_factory() for one in fields(kind) if callable(one.default_factory)}
    given = {name: value for name, value in as_node(given, key).items() if value is not None or name not in empty}
    return kind(**checked(kind, empty | given, key, also=also))


def _named(
    registry: Registry[Any], node: Node, key: str, skip: tuple[str, ...] = (), keep: tuple[str, ...] = ()
) -> Node:
    settings = {name: value for name, value in node.items() if name not in ("name", *keep)}
    found = checked(registry[str(node.get("name"))].build, settings, key, skip, also=LOADING if key == "data" else ())
    return {"name": node["name"]} | found | {name: node[name] for name in keep if name in node}


def _check_data(node: Node) -> Node:
    loading = _filled(Loading, {name: node[name] for name in LOADING if name in node}, "data")
    loading.preprocess = _check_steps(loading.preprocess, "data.preprocess", pyg=False)
    loading.augment = _check_steps(loading.augment, "data.augment", pyg=True)
    return _named(DATASETS, {k: v for k, v in node.items() if k not in LOADING}, "data") | asdict(loading)


def _check_steps(steps: Node, key: str, pyg: bool) -> Node:
    """A step that is null or false is off, and one that is true has its defaults."""
    found = {}
    for name, settings in steps.items():
        if settings is None or settings is False:
            continue
        if name[:1].isupper() and not pyg:
            raise ConfigError(f"{key}.{name}: predictions run without PyG. Put PyG's transforms in data.augment.")
        if not name[:1].isupper() and name not in TRANSFORMS.names():
            raise ConfigError(f"{key}.{name} is not a transform. {suggest(name, TRANSFORMS.names(), f'{key}.')}")
        build = pyg_transform(name) if name[:1].isupper() else TRANSFORMS[name].build
        found[name] = checked(build, {} if settings is True else settings, f"{key}.{name}")
    return found


def _check_optimizer(node: Node) -> Node:
    """Only what was given is kept, since torch's defaults differ between its versions and devices."""
    given = {name: value for name, value in node.items() if name not in ("name", "decay_all")}
    found = checked(optimizer_class(str(node.get("name"))), given, "optimizer", skip=("params",), also=("decay_all",))
    own = checked(_decay, {"decay_all": node.get("decay_all", True)}, "optimizer")
    node = {"name": node["name"]} | {name: found[name] for name in given} | own
    build_optimizer(node, torch.nn.ParameterList([torch.zeros(1, 1)]), fused=False)  # which checks the ranges
    return node


def _decay(decay_all: bool) -> None:
    """The one setting that torch's optimisers lack."""
