"""Which trial comes next, and which should stop. Optuna is told the trials anew each time, so it needs no database."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.trial import FrozenTrial, TrialState, create_trial

from zoo.sweeps.definition import Sweep

RANDOM_TRIALS = 5  # before a Bayesian search has enough to go on


@dataclass
class Trial:
    number: int
    parameters: dict[str, Any]
    draws: dict[str, Any]  # the parameters as Optuna sees them: a place in a list, or a share of a distribution
    status: str = "unfinished"  # or finished, stopped early, or failed
    scores: list[float] = field(default_factory=list)  # at each validation
    score: float | None = None  # of the checkpoint that the run chose; of a stopped trial, the best so far
    error: str | None = None

    @property
    def overrides(self) -> list[str]:
        """As W&B's agent writes them."""
        return [f"{key}={value}" for key, value in self.parameters.items()]


def next_trial(sweep: Sweep, trials: Sequence[Trial]) -> Trial:
    number = len(trials)
    if sweep.method == "grid":
        return Trial(number, sweep.grid()[number], {})
    space: dict[str, BaseDistribution] = {
        key: CategoricalDistribution(range(len(one.values)))
        if one.values and not one.probabilities
        else FloatDistribution(0, 1)
        for key, one in sweep.parameters.items()
    }
    sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(number)
    if sweep.method == "bayes":
        sampler = optuna.samplers.TPESampler(n_startup_trials=RANDOM_TRIALS, seed=number)

    def told(trial: Trial) -> FrozenTrial:
        """A failure counts as the worst score, which steers the search away from it."""
        state = TrialState.RUNNING if trial.status == "unfinished" else TrialState.COMPLETE
        loss = math.inf if trial.score is None else sweep.loss(trial.score)
        value = None if state == TrialState.RUNNING else loss
        return create_trial(state=state, value=value, params=trial.draws, distributions=space)

    draws = _study(map(told, trials), sampler=sampler).ask(space).params
    values = {
        key: one.values[draws[key]] if one.values and not one.probabilities else one.at(draws[key])
        for key, one in sweep.parameters.items()
    }
    return Trial(number, values, draws)


def lags(sweep: Sweep, trial: Trial, trials: Sequence[Trial]) -> bool:
    """Whether, at the last band that it has passed, the trial was outside the best 1 / eta of the others."""
    rule = sweep.early_terminate
    if rule is None or not (band := rule.band(len(trial.scores))):
        return False

    def at_band(one: Trial) -> FrozenTrial:
        loss = min((sweep.loss(score) for score in one.scores[:band] if not math.isnan(score)), default=math.inf)
        return create_trial(value=loss, intermediate_values={band: loss})

    others = [at_band(other) for other in trials if other is not trial and len(other.scores) >= band]
    return optuna.pruners.PercentilePruner(100 / rule.eta, n_startup_trials=1).prune(_study(others), at_band(trial))


def _study(trials: Iterable[FrozenTrial], **settings: Any) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(**settings)
    study.add_trials(trials)
    return study
