"""`key=value` arguments."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from zoo.errors import ConfigError, check_choice

_PACKAGE = Path(__file__).resolve().parents[1]
# An editable install also leaves a frozen copy of conf in site-packages.
CONF = _PACKAGE.parent / "conf" if (_PACKAGE.parent / "pyproject.toml").is_file() else _PACKAGE / "conf"


def key_of(argument: str) -> str:
    return argument.partition("=")[0].lstrip("+~")


def take(arguments: Iterable[str], keys: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """The values of these keys exactly as typed, since paths may hold any character, and the other arguments."""
    taken, rest = {}, []
    for argument in arguments:
        if "=" in argument and key_of(argument) in keys:
            value = argument.partition("=")[2]
            taken[key_of(argument)] = value[1:-1] if len(value) > 1 and value[0] == value[-1] in "'\"" else value
        else:
            rest.append(argument)
    return taken, rest


def take_with_paths(arguments: Iterable[str], keys: Collection[str]) -> tuple[dict[str, str], list[Path]]:
    """As `take`, where the other arguments are paths. One with `=` that doesn't exist is a mistyped option."""
    taken, rest = take(arguments, keys)
    for argument in rest:
        if "=" in argument and key_of(argument).isidentifier() and not Path(argument).exists():
            check_choice("option", key_of(argument), keys)
    return taken, [Path(argument).expanduser() for argument in rest]


def require(taken: dict[str, str], *keys: str) -> None:
    for key in keys:
        if not taken.get(key):
            raise ConfigError(f"{key} is not set. Add {key}=... to the command; --help shows its form.")


def pairs(arguments: Sequence[str]) -> dict[str, Any]:
    """Every argument as text by its key."""
    found, rest = take(arguments, [key_of(argument) for argument in arguments])
    if rest:
        raise ConfigError(f"{rest[0]} is not of the form key=value. Put quotes around a value with spaces.")
    return found


def names_in(text: str) -> list[str]:
    """The items of `a,b` or `[a,b]`."""
    return [name.strip() for name in text.strip("[]").split(",") if name.strip()]


def path_of(text: str | None) -> Path | None:
    return Path(text).expanduser() if text and text != "null" else None
