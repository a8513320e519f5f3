"""`zoo list`."""

from collections.abc import Sequence

from zoo.cli.arguments import CONF, names_in, pairs
from zoo.datasets import DATASETS
from zoo.errors import check_choice
from zoo.models import MODELS
from zoo.registry import import_plugins
from zoo.runs.folder import RUN, RunFolder, shipped_names
from zoo.tasks import LOSSES


def main(arguments: Sequence[str]) -> None:
    given = pairs(arguments)
    for key in given:
        check_choice("key", key, ("task", "plugins"))
    import_plugins(names_in(given.get("plugins", "")))
    sections = {
        title: {name: registry[name].summary for name in registry.names(given.get("task"))}
        for title, registry in (("Models", MODELS), ("Datasets", DATASETS), ("Losses", LOSSES))
    }
    # An experiment's second line describes it.
    experiments = sorted((CONF / "experiment").glob("*.yaml"))
    sections["Experiments"] = {path.stem: path.read_text("utf-8").splitlines()[1].lstrip("# ") for path in experiments}
    shipped = {name: RunFolder.open(name).read(RUN) for name in shipped_names()}
    sections["Shipped weights"] = {
        name: f"{run['model']['name']} on {run['data']['name']}" for name, run in shipped.items()
    }
    width = max(len(name) for section in sections.values() for name in section)
    for title, section in sections.items():
        print(
            title, *(f"  {name:{width}}  {text}" for name, text in section.items()) if section else ["  none"], sep="\n"
        )
