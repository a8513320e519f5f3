"""The training loop."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any, NamedTuple

import torch
from lightning_fabric import Fabric
from torch import Tensor, nn

from zoo.errors import Interrupted, ZooError
from zoo.metrics import METRICS, describe
from zoo.models.layers import synchronise_norms
from zoo.ops.transfers import send, without_waiting
from zoo.progress import log, progress
from zoo.runs.blueprint import write_weights
from zoo.runs.folder import RunFolder
from zoo.tasks.base import Task, to_device
from zoo.training.batches import Loader, Piece
from zoo.training.checkpoints import State, random_state, set_random_state, write_state
from zoo.training.devices import from_first, gathered
from zoo.training.evaluation import score_split
from zoo.training.job import Job
from zoo.training.optimisation import SCHEDULES, build_optimizer
from zoo.training.signals import stop_requests

Watch = Callable[[], bool | None]  # called in the first process after each save; True stops the run


class Report(NamedTuple):
    """What all processes learn of a step. It is read a step late, so that the host never waits for a GPU."""

    step: int
    names: list[str]
    values: Tensor  # on the host, once `ready`: the loss, and how many processes want to stop and to save
    ready: Any

    def read(self) -> list[float]:
        if self.ready is not None:
            self.ready.synchronize()
        return self.values.tolist()


class Loop:
    def __init__(self, fabric: Fabric, job: Job, task: Task, run: RunFolder, state: State) -> None:
        self.fabric, self.job, self.task, self.run, self.state = fabric, job, task, run, state
        self.trainer, self.model = job.config.training, job.model.to(fabric.device)
        self.clock, self.saved_at = (time.perf_counter(), time.process_time()), time.monotonic()
        self.optimizer: Any = None
        self.rate = 0.0

    def fit(self, watch: Watch = lambda: None) -> None:
        """Train from the state's step to the end. The checkpoints and the history are whole at every moment."""
        job, state = self.job, self.state
        if state.model:
            self.model.load_state_dict(state.model)
        if state.step < job.steps:
            self._set_up()
            with stop_requests() as stops:
                self._steps(stops, watch)
        elif not state.history:  # a model with nothing to learn
            self._validate()
            self._save()

    def _set_up(self) -> None:
        config, state, fabric = self.job.config, self.state, self.fabric
        if self.trainer.sync_norm and fabric.world_size > 1:
            synchronise_norms(self.model)
        # A loss scaler can't clip inside a fused optimiser.
        optimizer = build_optimizer(config.optimizer, self.model, fused=self.trainer.precision != "16-mixed")
        self.base_rates = [group["lr"] for group in optimizer.param_groups]
        self.schedule = SCHEDULES.create(config.scheduler["name"], **_settings(config.scheduler))
        if state.optimizer:
            optimizer.load_state_dict(state.optimizer)
            fabric.strategy.precision.load_state_dict(state.scaler)
        module: Any = torch.compile(self.model, dynamic=True) if self.trainer.compile else self.model
        self.wrapped, self.optimizer = fabric.setup(module, optimizer)
        self.loss = self.job.loss.to(fabric.device) if isinstance(self.job.loss, nn.Module) else self.job.loss
        torch.manual_seed(config.seed + 1 + fabric.global_rank)
        if len(state.random) == fabric.world_size:
            set_random_state(state.random[fabric.global_rank], fabric.device)

    def _steps(self, stops: list[int], watch: Watch) -> None:
        job, state, validations = self.job, self.state, self.job.validation_steps()
        pieces = Loader.of(self.fabric, job.config, self.task, self.model, job.train).for_training(
            state.step, job.steps
        )
        pending: list[Report] = []
        self._train_mode()
        with closing(pieces), progress("Training", job.steps, state.step) as advance:
            while state.step < job.steps:
                pending.append(self._step([next(pieces) for _ in range(self.trainer.accumulate)], stops))
                stop, save = self._settle(pending, keep=1 if self.fabric.device.type == "cuda" else 0)
                if stop or save or state.step in validations:
                    stop |= self._settle(pending, keep=0)[0]
                    if state.step in validations:
                        self._validate()
                        self._train_mode()
                    self._save()
                    stop |= bool(from_first(self.fabric, watch)) and state.step < job.steps
                    stop |= any(gathered(self.fabric, bool(stops)))  # one may have come while it validated
                if stop:
                    raise Interrupted(f"Stopped and saved at step {state.step:,}.")
                advance(note=f"loss {state.loss_sum / state.loss_count:.4g}" if state.loss_count else "")

    def _step(self, pieces: list[Piece], stop: object) -> Report:
        """`stop` is read only at the end, so that a request in mid-step doesn't wait for another."""
        fabric, job, done = self.fabric, self.job, self.state.step / self.job.steps
        for group, base in zip(self.optimizer.param_groups, self.base_rates, strict=True):
            group["lr"] = self.rate = base * self.schedule(done, 1 / job.steps)
        if self.trainer.norm_momentum is not None:
            start, half_life, floor = self.trainer.norm_momentum
            for module in self.model.modules():
                if isinstance(module, nn.modules.batchnorm._BatchNorm):
                    module.momentum = max(floor, start * 0.5 ** (done / half_life))
        total = torch.zeros((), device=fabric.device)
        for number, (batch, names) in enumerate(pieces, 1):
            batch = to_device(batch, fabric.device) | {"progress": done}
            with fabric.no_backward_sync(self.wrapped, enabled=number < len(pieces)), without_waiting():
                share = self.loss(self.task.forward(self.wrapped, batch), batch) * (
                    len(names) / job.config.data["batch_size"]
                )
                fabric.backward(share * fabric.world_size)  # DDP averages
            total += share.detach()
        if self.trainer.clip_norm is not None:
            fabric.clip_gradients(
                self.wrapped, self.optimizer, max_norm=self.trainer.clip_norm, error_if_nonfinite=False
            )
        self.optimizer.step()
        self.optimizer.zero_grad()
        self.state.step += 1
        due = fabric.is_global_zero and time.monotonic() - self.saved_at > 60 * self.trainer.save_minutes
        values = torch.cat([total[None], send([int(bool(stop)), int(due)], fabric.device)])
        if fabric.world_size > 1:
            torch.distributed.all_reduce(values)
        on_gpu = values.is_cuda
        values, ready = (
            values.to("cpu", non_blocking=on_gpu),
            torch.cuda.current_stream().record_event() if on_gpu else None,
        )
        return Report(self.state.step, [name for piece in pieces for name in piece.names], values, ready)

    def _settle(self, pending: list[Report], keep: int) -> tuple[bool, bool]:
        """Read all but the last `keep` reports, and return whether to stop and whether to save."""
        stop = save = False
        while len(pending) > keep:
            report = pending.pop(0)
            loss, stops, saves = report.read()
            if not math.isfinite(loss):
                names = [name for some in gathered(self.fabric, report.names) for name in some]
                raise _diverged(f"The loss is {loss} at step {report.step}, on the samples {', '.join(names)}")
            self.state.loss_sum += loss
            self.state.loss_count += 1
            stop, save = stop or stops > 0, save or saves > 0
        return stop, save

    def _train_mode(self) -> None:
        """Frozen layers also keep their running statistics."""
        self.wrapped.train()
        for module in self.model.modules():
            if (weights := list(module.parameters())) and not any(weight.requires_grad for weight in weights):
                module.eval()

    def _validate(self) -> None:
        job, state = self.job, self.state
        self._check_weights()
        notes: dict[str, Any] = {"step": state.step}
        row: dict[str, Any] = {"step": state.step, "epoch": round(state.step / job.epoch_steps, 3), "lr": self.rate}
        line = f"Step {state.step:,} of {job.steps:,}:"
        if state.loss_count:
            row["train/loss"] = state.loss_sum / state.loss_count
            line += f" loss {row['train/loss']:.4g},"
        if job.val is not None:
            if self.fabric.world_size > 1:  # each process has its own running statistics
                for buffer in self.model.buffers():
                    torch.distributed.broadcast(buffer, 0)
            task = self.task.for_validation()
            records = score_split(self.fabric, job.config, task, self.model, job.val)
            notes["chosen"] = task.calibrate(records)
            scores = replace(task, **notes["chosen"]).summarise(records)
            notes["validation"] = asdict(scores) | {"protocol": task.protocol}
            row |= {f"val/{name}": value for name, value in scores.metrics.items()}
            line += f" validation {describe(scores.metrics)},"
            value = scores.metrics[task.monitor]
            # A tie goes to the later checkpoint, which has trained longer.
            if state.best is None or not (math.isnan(value) or METRICS[task.monitor].beats(state.best, value)):
                state.best = value
                from_first(self.fabric, lambda: write_weights(self.run, "best", self.model.state_dict(), notes))
        self._tick()
        state.history.append(row | {"seconds": round(state.seconds, 2)})
        state.loss_sum, state.loss_count, state.notes = 0.0, 0, notes
        log.info(
            "%s %s left", line, timedelta(seconds=round(state.seconds * (job.steps - state.step) / (state.step or 1)))
        )

    def _save(self) -> None:
        state, fabric = self.state, self.fabric
        self._check_weights()
        self._tick()
        state.model, state.random = self.model.state_dict(), gathered(fabric, random_state(fabric.device))
        if self.optimizer is not None:
            state.optimizer, state.scaler = self.optimizer.state_dict(), fabric.strategy.precision.state_dict()
        from_first(fabric, lambda: write_state(self.run, state))
        self.saved_at = time.monotonic()

    def _check_weights(self) -> None:
        if not all(weight.isfinite().all() for weight in self.model.parameters()):
            raise _diverged(f"The weights are not finite after step {self.state.step}")

    def _tick(self) -> None:
        (wall, cpu), self.clock = self.clock, (time.perf_counter(), time.process_time())
        self.state.seconds += self.clock[0] - wall
        self.state.cpu_seconds += self.clock[1] - cpu


def _settings(node: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in node.items() if key != "name"}


def _diverged(cause: str) -> ZooError:
    return ZooError(
        f"{cause}. Nothing of it was saved. Check the samples, lower optimizer.lr or set trainer.clip_norm=1."
    )
