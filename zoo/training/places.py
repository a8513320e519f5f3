"""Which folder a job writes to, and that only one job does. This module doesn't import torch."""

import hashlib
import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from zoo.errors import DataError, ZooError
from zoo.files import write_file
from zoo.runs.folder import CONFIG, ERROR, RunFolder

_locks: set[int] = set()


def restarted() -> bool:
    """Whether SLURM or torchrun runs this command for a second time."""
    return any(os.environ.get(name, "0") != "0" for name in ("SLURM_RESTART_COUNT", "TORCHELASTIC_RESTART_COUNT"))


def processes_started() -> int:
    """How many copies of this command torchrun or srun has started."""
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return int(os.environ["WORLD_SIZE"])
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))


def quiet_torch() -> dict[str, str]:
    """Variables to set before torch is imported. Or each process warns against a DDP option that exact resume needs."""
    return {"TORCH_CPP_LOG_LEVEL": os.environ.get("TORCH_CPP_LOG_LEVEL", "ERROR")}


def default_parent(config: Mapping[str, Any]) -> Path:
    return Path("runs") / (config["experiment"] or f"{config['model']['name']}_{config['data']['name']}")


def short_name(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:6]


def job_folder(parent: Path, arguments: Sequence[str]) -> Path | None:
    """Under SLURM, a folder that this command finds again after a requeue. One job may run several commands."""
    if "SLURM_JOB_ID" not in os.environ:
        return None
    path = parent / f"job{os.environ['SLURM_JOB_ID']}_{short_name(*arguments)}"
    return path if restarted() or not path.exists() else None


def begun_with(path: Path, overrides: Sequence[str]) -> bool:
    """Whether `path` holds a run that was started with these overrides."""
    try:
        return RunFolder(path).read(CONFIG).get("overrides") == list(overrides)
    except DataError:
        return False


def note_failure(run: RunFolder, error: Exception) -> None:
    """So that tables can list a failed run with its cause. The first cause stays."""
    with suppress(ZooError, OSError):
        if not (run / ERROR).exists():
            write_file(run / ERROR, f"{error if isinstance(error, ZooError) else repr(error)}\n")


def drafts_in(folder: Path) -> list[Path]:
    """The half-written files that a kill has left."""
    return [path for path in folder.glob(".*") if re.fullmatch(r"\.[0-9a-f]{32}\.\w+", path.name)]


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Keep other jobs out, where the file system can lock a folder. The lock ends with this process."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    try:
        _locks.add(handle := os.open(folder, os.O_RDONLY))
    except OSError as error:
        raise ZooError(f"Can't open {folder}: {error.strerror}. Check its permissions.") from None
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ZooError(f"Another job is writing to {folder}. Wait for it, or choose another output.") from None
        except OSError:
            pass
        yield
    finally:
        _locks.remove(handle)
        os.close(handle)


def _leave_locks_to_parent() -> None:
    """Loader workers outlive a killed job by some seconds, and would keep its folder locked."""
    while _locks:
        os.close(_locks.pop())


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_leave_locks_to_parent)
