"""Devices, precision and processes, through Lightning Fabric."""

import atexit
import gc
import logging
import os
import re
import time
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import torch
from lightning_fabric import Fabric
from lightning_fabric.plugins import MixedPrecision
from lightning_fabric.plugins.environments import LightningEnvironment, SLURMEnvironment, TorchElasticEnvironment
from lightning_fabric.plugins.environments.lightning import find_free_network_port
from lightning_fabric.strategies import DDPStrategy

from zoo.errors import ConfigError, Interrupted, ZooError
from zoo.progress import log
from zoo.training.config import Trainer
from zoo.training.places import processes_started
from zoo.training.processes import Child, Parent, ready
from zoo.training.signals import interruptible, stop_requests

GRACE_SECONDS = 30  # for the other processes to end by themselves, once one has failed or stopped
T = TypeVar("T")


class PeerLost(ZooError):
    """Only the echo of another process's fault."""


class _Autocast(MixedPrecision):
    def convert_input(self, data: Any) -> Any:
        """Fabric would round every input to half precision, positions included."""
        return data


def launch(trainer: Trainer, function: Callable[[Fabric], T]) -> T:
    """Run a picklable `function` on every device, and return the first process's result.

    Under torchrun or srun the processes exist already. Otherwise they are started here.
    """
    accelerator, world, started = _accelerator(trainer), trainer.devices * trainer.nodes, processes_started()
    if started not in (1, world) or (trainer.nodes > 1 and started == 1):
        raise ConfigError(
            f"{started} of this command {'is' if started == 1 else 'are'} running, but trainer.devices="
            f"{trainer.devices} and trainer.nodes={trainer.nodes}. Start one for each device with torchrun or srun, "
            "and set both to match."
        )
    if world > started:
        return _spawn(trainer.devices, partial(_in_process, trainer, accelerator, function))
    with interruptible():
        return _in_process(trainer, accelerator, function)


def _spawn(count: int, function: Callable[[Parent], T]) -> T:
    """Fabric's own launcher hangs on a large result or an interrupted child, and reports whichever fault came first."""
    children: list[Child] = []
    shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(find_free_network_port()), "GROUP_RANK": "0"}

    def stop() -> None:
        for child in children:
            child.stop()

    with stop_requests(stop) as stops:
        try:
            for rank in range(count):
                place = {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(count)}
                children.append(Child(function, max(1, torch.get_num_threads() // count), shared | place))
            if stops:
                stop()
            faults = _faults_of(children)
        finally:
            for child in children:
                child.close()
    if faults:
        raise min(faults, key=lambda fault: (isinstance(fault, PeerLost), isinstance(fault, Interrupted)))
    return children[0].outcome


def _faults_of(children: list[Child]) -> list[Exception]:
    deadline = None
    while not all(child.done for child in children) and (deadline is None or time.monotonic() < deadline):
        for child in ready(children, deadline and deadline - time.monotonic()):
            child.receive()
            if isinstance(child.outcome, Exception):
                deadline = deadline or time.monotonic() + GRACE_SECONDS
    return [child.outcome for child in children if isinstance(child.outcome, Exception)]


def _in_process(trainer: Trainer, accelerator: str, function: Callable[[Fabric], T], parent: Parent | None = None) -> T:
    logging.getLogger("lightning_fabric").setLevel(logging.ERROR)
    strategy: Any = "auto"
    plugins: list[Any] = [LightningEnvironment()]
    if several := trainer.devices * trainer.nodes > 1:
        # Looking for unused weights also keeps DDP from reordering its sums after the first step, so resume is exact.
        strategy = DDPStrategy(find_unused_parameters=True)
        plugins = [TorchElasticEnvironment() if parent else _cluster(trainer)]
        atexit.register(_leave_group)  # after a stop or a fault. Leaving may wait for a peer, so the message goes first
    if trainer.precision != "32-true":
        plugins.append(_Autocast(trainer.precision, accelerator))
    fabric = Fabric(
        accelerator=accelerator, strategy=strategy, devices=trainer.devices, num_nodes=trainer.nodes, plugins=plugins
    )
    if not fabric.is_global_zero:
        log.setLevel(logging.ERROR)
    try:
        result = fabric.launch(function)
    except RuntimeError as error:
        if several and is_echo(error):
            raise PeerLost("Another process of this run has ended. Its own messages give the cause.") from None
        raise
    if several:
        fabric.barrier()  # the first process may still be drawing or uploading
        _leave_group()
    return result


def _leave_group() -> None:
    """End the threads of gloo. One that frees a tensor while Python shuts down aborts the process."""
    if torch.distributed.is_initialized():
        gc.collect()  # DDP's wrapper holds the group, and is itself held by reference cycles
        torch.distributed.destroy_process_group()


def is_echo(error: Exception) -> bool:
    return isinstance(error, RuntimeError) and bool(re.search("(closed|reset) by peer|Broken pipe", str(error)))


def _cluster(trainer: Trainer) -> Any:
    torchrun = "TORCHELASTIC_RUN_ID" in os.environ
    variable = "LOCAL_WORLD_SIZE" if torchrun else "SLURM_NTASKS_PER_NODE"
    if os.environ.get(variable) != str(trainer.devices):
        raise ConfigError(
            f"trainer.devices={trainer.devices} counts the processes on each node, but {variable} is "
            f"{os.environ.get(variable, 'not set')}. Match it with --{'nproc' if torchrun else 'ntasks'}-per-node."
        )
    return TorchElasticEnvironment() if torchrun else SLURMEnvironment()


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


def first_then_others(fabric: Fabric, function: Callable[[], T]) -> T:
    """Call `function` everywhere, once the first process has built the caches. Every process gets any one's fault."""
    fault = None
    with fabric.rank_zero_first():
        try:
            result = function()
        except ZooError as error:
            fault = error
    for found in filter(None, gathered(fabric, fault)):
        raise found
    return result
