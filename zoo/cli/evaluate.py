"""`zoo eval`."""

import logging
from collections.abc import Sequence

from zoo.cli.arguments import key_of, path_of, require, take
from zoo.cli.composition import overridden
from zoo.errors import ConfigError, check_choice
from zoo.progress import log
from zoo.registry import import_plugins
from zoo.report.summary import summary
from zoo.runs.folder import CONFIG, RunFolder

CHANGEABLE = ("data", "task", "trainer", "ops", "plugins", "previews")


def main(arguments: Sequence[str]) -> None:
    own, overrides = take(arguments, ("run", "output", "split", "checkpoint"))
    require(own, "run")
    split, output = own.get("split", "test"), path_of(own.get("output"))
    check_choice("split", split, ("test", "val", "train"))
    check_choice("checkpoint", own.get("checkpoint", "best"), ("best", "last"))
    run = RunFolder.open(own["run"])
    if output is not None and output.resolve().is_relative_to(run.path.resolve()):
        raise ConfigError(f"output={output} is inside the run, which zoo eval never changes. Choose another folder.")
    for key in map(key_of, overrides):
        if key.startswith(("data.preprocess", "model")):
            raise ConfigError(f"{key} belongs with the run's weights, and can't change. Leave it out.")
        check_choice("key", key.partition(".")[0], (*CHANGEABLE, "run", "output", "split", "checkpoint"))
    stored = run.read(CONFIG)
    # How it was trained says nothing about this machine.
    stored |= {"trainer": {"max_steps": 0}, "ops": "auto", "logger": {}, "loss": {}, "stages": {}}
    raw = overridden(stored | {"data": stored.get("data", {}) | {"num_workers": None, "augment": {}}}, overrides)

    from zoo.training.config import check_config
    from zoo.training.rescoring import evaluate

    import_plugins(raw["plugins"])
    result = evaluate(check_config(raw), run, split, own.get("checkpoint"), output)
    if log.isEnabledFor(logging.INFO):  # only in the first process
        print(summary(result))
