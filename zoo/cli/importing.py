"""`zoo import`."""

from collections.abc import Sequence
from pathlib import Path

from zoo.cli.arguments import require, take
from zoo.cli.composition import compose_plain
from zoo.importing import import_run
from zoo.training.config import check_config


def main(arguments: Sequence[str]) -> None:
    own, rest = take(arguments, ("weights", "output"))
    require(own, "weights", "output")
    options, overrides = take(rest, ("colors",))
    output = Path(own["output"]).expanduser()
    source = import_run(check_config(compose_plain(overrides)), Path(own["weights"]).expanduser(), output, options)
    print(f"Imported {own['weights']} ({source} layout) into {output}")
