"""The limits on files, and the one place where a failure to read one gets the file's name."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from zoo.errors import DataError

MAX_POINTS = 200_000_000
MAX_PIXELS = 150_000_000
MAX_GRID_SIDE = 1024

AnyPath = str | PathLike[str]

COPY_AGAIN = "Copy or export it again."


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Start the message of any DataError with `name`, so that parsers needn't know what they are reading."""
    try:
        yield
    except DataError as error:
        raise DataError(f"{name}: {error}") from error.__cause__


@contextmanager
def reading(path: Path, suffixes: Collection[str] | None = None) -> Iterator[str]:
    """Yield the lower-case suffix of a file that has content, and turn any failure into a DataError that names it."""
    with naming(path):
        try:
            if path.is_dir():
                raise DataError("this is a folder. Name a file in it.")
            if not path.stat().st_size:
                raise DataError(f"the file is empty. {COPY_AGAIN}")
            yield path.suffix.lower() if suffixes is None else check_suffix(path, suffixes)
        except DataError:
            raise
        except FileNotFoundError as error:
            raise DataError("there is no such file. Check the path.") from error
        except PermissionError as error:
            raise DataError("permission to read it is denied. Check the file's owner and mode.") from error
        except MemoryError as error:
            raise DataError("what it claims to hold doesn't fit in memory. Split it, or export it again.") from error
        # The format libraries raise anything from KeyError to struct.error for a damaged file.
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise DataError(f"it is damaged, or isn't a {path.suffix} file ({cause}). {COPY_AGAIN}") from error


def check_suffix(path: Path, suffixes: Collection[str]) -> str:
    """The lower-case suffix of `path`, which must be one of `suffixes`."""
    suffix = path.suffix.lower()
    if suffix not in suffixes:
        raise DataError(f"the name's ending isn't supported here. Use one of: {', '.join(sorted(suffixes))}.")
    return suffix


def check_limit(count: int, things: str = "points") -> None:
    if count > MAX_POINTS:
        raise DataError(f"{count:,} {things} are past the limit of {MAX_POINTS:,}. Split it into tiles.")


def check_claim(claimed: int, held: int, things: str = "points") -> None:
    """Refuse a header that promises more than the `held` things that there is room for after it."""
    if not 0 <= claimed <= held:
        raise DataError(
            f"the header claims {claimed:,} {things}, but the file holds at most {held:,}, "
            f"so it is truncated or damaged. {COPY_AGAIN}"
        )
    check_limit(claimed, things)
