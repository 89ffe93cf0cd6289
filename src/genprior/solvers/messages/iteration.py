"""Alternate a view of the signal with the denoiser, until each signal has settled."""

import math
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import torch
from torch import Tensor

from genprior.core.batches import Batch, Running
from genprior.core.frontend import progress_bar
from genprior.core.randomness import normal
from genprior.core.result import Result
from genprior.denoisers import shifts
from genprior.denoisers.base import Denoiser
from genprior.denoisers.networks import LEAST_SIGMA
from genprior.metrics import direction
from genprior.solvers.messages.pace import Pace
from genprior.solvers.messages.views import View
from genprior.solvers.solution import Solution

_NEARLY_SETTLED = 0.15  # a `Pace.change` at which the average over shifts is taken
# Signs leave the amplitude to the denoiser, which pulls on it in proportion to σ². So where many
# bits make even the first view sharp, it is held at this σ² for a while, by adding noise.
_HELD_VARIANCE, _HELD_ITERATIONS = 1.0, 8
_SETTLED_WHILE_WAITING, _MOST_WAITING_ITERATIONS = 0.02, 20  # before a channel may learn its noise
_SECONDS_BEFORE_A_BAR = 2
_LEAST_DIVERGENCE = 1e-3
_NEAR_THE_LIMIT = 1.01  # of the least σ
_SURPLUS_MARGIN = 1.3  # for an uncertain σ²
_SURPLUS_DEVIATIONS = 3  # and for the scatter of a sum of n squares


@dataclass(frozen=True)
class Settings:
    """The options of `genprior.solvers.message_passing`, and a row of N(0, 1) ``noise``."""

    iterations: int = 40
    tolerance: float = 0.005
    damping: float | None = None
    onsager: bool = True
    history: bool = False
    shows_steps: bool = False
    _: KW_ONLY
    seed: int
    noise: Tensor

    @classmethod
    def default(cls, denoiser: Denoiser, seed: int) -> Self:
        """Those of `recover`."""
        noise = normal(denoiser.n, seed=seed, purpose="divergence").to(denoiser.mean)
        return cls(seed=seed, noise=noise)


@dataclass(frozen=True)
class Denoised(Solution):
    """A solution with the denoiser's last input ``r``, of ``variance`` σ², in standard units."""

    r: Tensor
    variance: Tensor

    def at_the_limit(self) -> Tensor:
        """``(B, 1)``: whether σ has fallen to the least that a denoiser knows."""
        return self.variance < (_NEAR_THE_LIMIT * LEAST_SIGMA) ** 2


@dataclass(frozen=True)
class State(Batch):
    """The estimate ``x`` and its ``view``. ``shift`` is what averaging added to x, over σ."""

    view: View
    x: Tensor
    shift: Tensor
    pace: Pace
    held: Tensor

    @classmethod
    def start(cls, view: View, settings: Settings) -> Self:
        """Before the first step from ``view``."""
        held = torch.zeros_like(view.tau, dtype=torch.bool)
        pace = Pace.start(view.r, settings.damping)
        return cls(view, view.r, torch.zeros_like(view.r), pace, held)

    def step(self, denoiser: Denoiser, settings: Settings, t: int) -> Self:
        """Iteration ``t``, counted from 1."""
        view = self.view.advanced(self.pace.damping)
        # Where nothing measures the amplitude, a σ under the denoiser's least would shrink it away.
        sharpest = view.channel.sharpest if view.channel.keeps_amplitude else 1
        r, variance = view.r, view.variance.clamp_min((sharpest * LEAST_SIGMA) ** 2)
        held = self.held & (t <= _HELD_ITERATIONS)
        if t == 1 and not view.channel.keeps_amplitude:
            held = variance < _HELD_VARIANCE
        if held.any():
            added = held * (_HELD_VARIANCE - variance).clamp_min(0)
            r, variance = r + added.sqrt() * settings.noise, variance + added
        x, divergence, shift = self._denoise(denoiser, r, variance.sqrt(), settings.noise.sign())
        x, divergence = _with_surplus(r, variance, x, divergence)
        view = view.denoised(r, x, divergence, variance)

        move = x - self.x
        if not view.channel.keeps_amplitude:  # which then only creeps
            move = move - (move * direction(x)).sum(1, keepdim=True) * direction(x)
        pace = self.pace.after(move, variance, divergence)
        waits = view.channel.waits()
        if waits.any():
            due = (pace.change[:, None] < _SETTLED_WHILE_WAITING) | (t >= _MOST_WAITING_ITERATIONS)
            view = replace(view, channel=view.channel.released(due))
        pace = replace(pace, change=pace.change.masked_fill((held | waits)[:, 0], torch.inf))
        return replace(self, view=view, x=x, shift=shift, pace=pace, held=held)

    def _denoise(
        self, denoiser: Denoiser, r: Tensor, sigma: Tensor, probe: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """D(r, σ) and its divergence. The average over shifts is taken once, and then reused."""
        r, sigma, shift = r * denoiser.std, sigma.clamp_min(LEAST_SIGMA) * denoiser.std, self.shift
        x, divergence = denoiser.step(r, sigma, probe)
        due = (self.pace.change < _NEARLY_SETTLED) & (sigma[:, 0] < denoiser.shift_below)
        due &= ~shift.any(1)
        if due.any():
            found = shifts.correction(denoiser, r[due], sigma[due], x[due])
            shift = shift.index_put((due,), found / sigma[due])
        return (x + shift * sigma) / denoiser.std, divergence, shift


def iterate(view: View, denoiser: Denoiser, settings: Settings) -> Denoised:
    """Run message passing from ``view``, whose r is the estimate so far."""
    state, channel = State.start(view, settings), view.channel
    running, iterates = Running(len(view.r), view.r.device), []
    steps: Iterable[int] = range(1, settings.iterations + 1)
    if settings.shows_steps:
        steps = progress_bar(steps, unit="step", delay=_SECONDS_BEFORE_A_BAR, leave=False)
    for t in steps:
        state = state.step(denoiser, settings, t)
        settled = state.pace.change < settings.tolerance
        if settings.history or settled.any() or t == settings.iterations:
            running.record(x=state.x, r=state.view.r, variance=state.pace.variance)
            running.record(p=state.view.p, tau=state.view.tau, error=state.pace.error)
            running.record(products=state.view.products())
            running.record(iterations=torch.full_like(running.rows, t), converged=settled)
            channel = channel.with_rows(running.rows, state.view.channel)
        if settings.history:
            iterates.append(running.outcome["x"] * denoiser.std)
        if settled.any():
            state = state[running.drop(settled)]
        if not running:
            break

    last = running.outcome
    iterates += iterates[-1:] * (settings.iterations - len(iterates))
    result = Result(
        x=last["x"] * denoiser.std,
        iterations=last["iterations"],
        converged=last["converged"],
        history=torch.stack(iterates, 1) if settings.history else None,
        expected_error=last["error"][:, 0] * denoiser.std**2,
    )
    channel = channel.released().learned_from_forecast(last["p"], last["tau"])
    return Denoised(
        result, channel, last["p"], last["tau"], last["products"], last["r"], last["variance"]
    )


def _with_surplus(
    r: Tensor, variance: Tensor, x: Tensor, divergence: Tensor
) -> tuple[Tensor, Tensor]:
    """Move ``x`` back towards ``r``, by the James–Stein rule, if more than noise was removed."""
    n = r.shape[1]
    divergence = divergence.clamp(_LEAST_DIVERGENCE, n)
    margin = _SURPLUS_MARGIN + _SURPLUS_DEVIATIONS * math.sqrt(2 / n)
    explained = margin * variance * (n - divergence)
    surplus = (1 - explained / (r - x).square().sum(1, keepdim=True)).nan_to_num().clamp_min(0)
    return x.lerp(r, surplus), divergence + surplus * (n - divergence)
