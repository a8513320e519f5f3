"""The `zoo` command. Each subcommand is a module with a `main`, imported only when it runs."""

import sys
from collections.abc import Sequence
from importlib import import_module

from zoo.errors import Interrupted, ZooError, suggest
from zoo.progress import show_messages

# Each command's module, purpose and arguments.
COMMANDS = {
    "list": ("listing", "Show the models, datasets, experiments and shipped weights.", ""),
    "train": (
        "train",
        "Train and score a model, or continue a run.",
        "experiment=NAME [output=DIR] [any Hydra override] [-m]\nresume=DIR",
    ),
    "sweep": (
        "sweep",
        "Run a W&B sweep file without an account. The same command continues it.",
        "FILE.yaml [output=DIR] [workers=N] [count=N] [any Hydra override]",
    ),
    "eval": ("evaluate", "Score a run again.", "run=RUN [data.root=DIR] [output=DIR] [split=val] [checkpoint=last]"),
    "predict": (
        "predict",
        "Run a model on your own files.",
        "run=RUN input=FILE_OR_DIR output=PATH [up=z] [format=ply] [preview=true] [device=cpu]",
    ),
    "import": (
        "importing",
        "Turn the authors' checkpoint into a run folder.",
        "experiment=NAME weights=FILE output=DIR",
    ),
    "compare": (
        "compare",
        "Put runs side by side in tables.",
        "DIR... [split=val] [format=markdown|csv|latex|html] [output=FILE] [per_class=true] [published=false] "
        "[picture=FILE.png]",
    ),
    "view": (
        "view",
        "Look at a cloud, a mesh or a grid, in a window or on a page.",
        "FILE [output=FILE.html] [up=z] [color=rgb|height|FIELD] [columns=x,y,z,...]",
    ),
}


def usage(*names: str) -> str:
    blocks = []
    for name in names:
        _, purpose, forms = COMMANDS[name]
        blocks.append("".join(f"zoo {name} {form}".rstrip() + "\n" for form in forms.split("\n")) + f"    {purpose}")
    return "\n".join(blocks)


def main(arguments: Sequence[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    show_messages()
    try:
        if name in ("-h", "--help", "help"):
            print(usage(*COMMANDS))
        elif name == "--version":
            print(import_module("importlib.metadata").version("zoo3d"))
        elif name not in COMMANDS:
            raise ZooError(f"{name} is not a command. {suggest(name, COMMANDS)}")
        elif "-h" in rest or "--help" in rest:
            print(usage(name))
        else:
            import_module(f"zoo.cli.{COMMANDS[name][0]}").main(rest)
    except Interrupted as stop:
        print(stop, file=sys.stderr)
        return 130
    except ZooError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
