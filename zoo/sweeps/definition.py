"""Reading a sweep file."""

import math
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Literal

import yaml

from zoo.bounds import Count
from zoo.errors import ConfigError, check_choice
from zoo.metrics import METRICS
from zoo.settings import as_node, checked
from zoo.sweeps.parameters import Parameter

PARAMETERS = ("${args_no_hyphens}", "${args_override_hydra}", "${args_append_hydra}")
FOR_WANDB = ("name", "description", "project", "entity", "program")
FIXED = ("output", "resume", "test")  # which the sweep sets


@dataclass
class Goal:
    name: str
    goal: Literal["minimize", "maximize"] = "minimize"
    target: float | None = None


@dataclass
class Hyperband:
    type: Literal["hyperband"]
    min_iter: Count | None = None
    max_iter: Count | None = None
    s: Count | None = None
    eta: float = 3

    def band(self, validations: int) -> int:
        """The last of the validations at which trials are compared that isn't after this one, or 0."""
        if self.min_iter:
            bands = [self.min_iter * self.eta**i for i in range(int(math.log(validations or 1, self.eta)) + 2)]
        else:
            bands = [(self.max_iter or 0) / self.eta ** (i + 1) for i in range(self.s or 0)]
        return max((int(band) for band in bands if int(band) <= validations), default=0)


@dataclass
class _File:
    method: Literal["grid", "random", "bayes"]
    metric: dict[str, Any]
    parameters: dict[str, Any]
    command: list[str]
    early_terminate: dict[str, Any] = field(default_factory=dict)
    run_cap: Count | None = None


@dataclass
class Sweep:
    method: str
    metric: Goal
    parameters: dict[str, Parameter]
    arguments: list[str]  # of zoo train, for every trial
    early_terminate: Hyperband | None
    run_cap: int | None

    @classmethod
    def read(cls, path: Path) -> "Sweep":
        try:
            content = yaml.safe_load(path.read_bytes())
            if not isinstance(content, dict):
                raise ConfigError("It is not a sweep. Copy one of conf/sweep/ and change it.")
            file = _File(**checked(_File, {key: value for key, value in content.items() if key not in FOR_WANDB}))
            parts = _goal(file.metric), _parameters(file.parameters), _arguments(file.command)
            sweep = cls(file.method, *parts, _hyperband(file.early_terminate), file.run_cap)
            if sweep.method == "grid":
                sweep.grid()
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}. Name a sweep's YAML file.") from None
        except yaml.YAMLError as error:
            raise ConfigError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        except ConfigError as error:
            raise ConfigError(f"{path}: {str(error).replace('=... to the command', ' to the file')}") from None
        return sweep

    def grid(self) -> list[dict[str, Any]]:
        axes = [parameter.grid(f"parameters.{key}") for key, parameter in self.parameters.items()]
        return [dict(zip(self.parameters, values, strict=True)) for values in product(*axes)]

    def loss(self, score: float) -> float:
        """The score as something to minimise."""
        return -score if self.metric.goal == "maximize" else score


def _goal(node: dict[str, Any]) -> Goal:
    goal = Goal(**checked(Goal, node, "metric"))
    if not goal.name.startswith("val/"):
        raise ConfigError(f"metric.name={goal.name} is not a validation score. Name one, such as val/oa or val/cd_l1.")
    check_choice("metric.name", goal.name, [f"val/{name}" for name in METRICS])
    wanted = "maximize" if METRICS[goal.name.removeprefix("val/")].higher_is_better else "minimize"
    if goal.goal != wanted:
        raise ConfigError(f"metric.goal={goal.goal} would look for the worst {goal.name}. Set it to {wanted}.")
    return goal


def _parameters(nodes: dict[str, Any]) -> dict[str, Parameter]:
    if not nodes:
        raise ConfigError("parameters is empty. Add a setting to vary, such as optimizer.lr.")
    found = {}
    for name, node in nodes.items():
        key = f"parameters.{name}"
        if "parameters" in as_node(node, key):
            raise ConfigError(f"{key} is nested, which a command line can't carry. Write its keys as {name}.NAME.")
        if name in FIXED:
            raise ConfigError(f"{key} is set by the sweep itself. Leave it out.")
        found[name] = Parameter(**checked(Parameter, node, key))
        found[name].check(key)
    return found


def _arguments(command: list[str]) -> list[str]:
    """The file's command is never run as it stands: only the arguments of `zoo train` are taken from it."""
    names = [Path(word).name for word in command]
    start = next((i + 2 for i in range(len(names)) if names[i : i + 2] == ["zoo", "train"]), None)
    if start is None or not set(PARAMETERS) & set(command):
        raise ConfigError(f'command should be [zoo, train, experiment=NAME, "{PARAMETERS[0]}"], with any overrides.')
    return [word for word in command[start:] if word not in PARAMETERS]


def _hyperband(node: dict[str, Any]) -> Hyperband | None:
    if not node:
        return None
    rule = Hyperband(**checked(Hyperband, node, "early_terminate"))
    if rule.eta <= 1 or bool(rule.min_iter) == bool(rule.max_iter and rule.s):
        raise ConfigError("early_terminate needs an eta above 1, and either min_iter, or max_iter and s.")
    return rule
