"""Faults in what a user supplied. The command line prints these without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class ZooError(Exception):
    """A fault that the user can put right. The message names the file or key, the cause and the remedy."""


class ConfigError(ZooError, ValueError):
    """A setting is unknown, out of range or at odds with another."""


class DataError(ZooError, ValueError):
    """A file, folder or array is missing or doesn't hold what it should."""


class Interrupted(ZooError):
    """Training was asked to stop, and did so after saving."""


def suggest(given: object, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence that offers the choice nearest to `given`, or all of them where none is near."""
    known = sorted(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    if nearest := get_close_matches(str(given).lower(), by_lower_case, n=1):
        return f"Did you mean {prefix}{by_lower_case[nearest[0]]}?"
    return f"Choose from: {', '.join(known)}." if known else "There is nothing to choose from."


def check_choice(key: str, given: object, choices: Iterable[object]) -> None:
    if given not in (known := list(choices)):
        raise ConfigError(f"{key}={given} is not an option. {suggest(given, map(str, known))}")
