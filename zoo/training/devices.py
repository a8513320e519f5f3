"""Devices, precision and processes, through Lightning Fabric."""

import logging
import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins import MixedPrecision
from lightning_fabric.plugins.environments import LightningEnvironment
from lightning_fabric.strategies import DDPStrategy
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException

from zoo.errors import ConfigError, Interrupted, ZooError
from zoo.progress import log, show_messages
from zoo.training.config import Trainer

T = TypeVar("T")


class _Autocast(MixedPrecision):
    def convert_input(self, data: Any) -> Any:
        """Fabric would round every input to half precision, positions included."""
        return data


def launch(trainer: Trainer, function: Callable[[Fabric], T]) -> T:
    """Run a picklable `function` on every device, and return the first process's result.

    Under torchrun or srun the processes exist already. Otherwise they are started here.
    """
    logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
    accelerator = _accelerator(trainer)
    world, started = trainer.devices * trainer.nodes, _processes_started()
    if started not in (1, world) or (trainer.nodes > 1 and started == 1):
        raise ConfigError(
            f"{started} processes were started, but trainer.devices={trainer.devices} and trainer.nodes="
            f"{trainer.nodes}. Start one for each device with torchrun or srun, and set both to match."
        )
    plugins: list[Any] = [] if started > 1 else [LightningEnvironment()]
    if trainer.precision != "32-true":
        plugins.append(_Autocast(trainer.precision, accelerator))
    strategy: Any = "auto"
    if world > 1:
        # Looking for unused weights also keeps DDP from reordering its sums after the first step, so resume is exact.
        strategy = DDPStrategy(start_method="popen" if started > 1 else "spawn", find_unused_parameters=True)
    fabric = Fabric(
        accelerator=accelerator, strategy=strategy, devices=trainer.devices, num_nodes=trainer.nodes, plugins=plugins
    )
    if world == 1 or started > 1:
        return fabric.launch(partial(_in_process, function, log.getEffectiveLevel(), None))
    threads = max(1, torch.get_num_threads() // trainer.devices)
    try:
        with stop_requests():
            return fabric.launch(partial(_in_process, function, log.getEffectiveLevel(), threads))
    except ProcessRaisedException as error:  # its message is the child's traceback
        if own := re.search(r"^zoo\.errors\.(\w+): (.*)\s*\Z", str(error), re.MULTILINE):
            raise (Interrupted if own[1] == "Interrupted" else ZooError)(own[2]) from None
        raise
    except ProcessExitedException as error:
        raise ZooError(f"Training ended because {error}. If memory ran out, lower data.batch_size.") from None


def _in_process(function: Callable[[Fabric], T], level: int, threads: int | None, fabric: Fabric) -> T:
    if threads is not None:
        torch.set_num_threads(threads)
        show_messages(level)
    if not fabric.is_global_zero:
        log.setLevel(logging.ERROR)
    return function(fabric)


def _processes_started() -> int:
    if "TORCHELASTIC_RUN_ID" in os.environ:
        return int(os.environ["WORLD_SIZE"])
    return int(os.environ.get("SLURM_STEP_NUM_TASKS", 1))


def _accelerator(trainer: Trainer) -> str:
    gpus = torch.cuda.device_count()
    name = ("cuda" if gpus else "cpu") if trainer.accelerator == "auto" else trainer.accelerator
    found = {"cuda": gpus, "mps": int(torch.backends.mps.is_available())}.get(name, trainer.devices)
    if found < trainer.devices:
        raise ConfigError(
            f"trainer.devices={trainer.devices} on {name}, but torch sees {found}. Lower it, or use the cpu."
        )
    if trainer.precision == "16-mixed" and name == "cpu":
        raise ConfigError("trainer.precision=16-mixed needs a GPU. Use bf16-mixed or 32-true.")
    return name


def gathered(fabric: Fabric, value: T) -> list[T]:
    """Every process's picklable value, by rank."""
    values = [value] * fabric.world_size
    if fabric.world_size > 1:
        torch.distributed.all_gather_object(values, value)
    return values


def from_first(fabric: Fabric, function: Callable[[], T]) -> T:
    """Call `function` only in the first process, which does all writing. Every process gets its result or fault."""
    outcome: Any = None
    if fabric.is_global_zero:
        try:
            outcome = function()
        except ZooError as error:
            outcome = error
    outcome = fabric.broadcast(outcome)
    if isinstance(outcome, ZooError):
        raise outcome
    return outcome


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, and pass them on to child processes. A second Ctrl-C acts as usual."""
    received: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)
        for child in multiprocessing.active_children():
            child.terminate()

    if threading.current_thread() is not threading.main_thread():  # only that one gets signals
        yield received
        return
    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
