"""Fit what stands between a prior's signals and linear readings: units, and wild values.

The model is y = A·(gain·x + offset) + noise, with x from the prior, but for a few wild readings.
A solver forecasts each reading from the others. Regressing y on those forecasts gives the gain
and the offset, and a wild reading is replaced by its forecast. Then the solver runs again. A
signal whose readings fit the prior's own units is solved only once.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import torch
from torch import Tensor

from genprior.channels import Channel, GaussianChannel
from genprior.core.batches import Batch, Running
from genprior.solvers.safeguards.line import Line
from genprior.solvers.safeguards.misses import Misses
from genprior.solvers.safeguards.moments import matched_moments, resemblance
from genprior.solvers.safeguards.readings import Calibration, Expectation, Readings
from genprior.solvers.solution import Solution

_MOST_ROUNDS = 12
_NATS_FOR_UNITS = 8.0  # what a gain and an offset must explain before they are believed
_SHARE_OF_DOUBT = 0.15  # and the least share of the solver's own error that they must remove
_SLIGHT_CHANGE = 0.02  # of the signals' spread: a smaller one is not worth a second run
_STEEPEST_FALL = 0.1  # of the gain in one round, so that it never reaches zero
_TOO_GOOD, _NEARLY_EXACT, _GREAT_ADVANCE = 0.5, 0.002, 10.0
_SETTLED_NATS = 1.0
_MANY_WILD = 0.01  # of the readings, which other units would keep
_LARGER_UNITS = 4.0  # in smaller ones, ink is not far enough from the ground to look wild
_LEAST_RESEMBLANCE = 0.04  # scattered faults seldom reach it

Solve: TypeAlias = Callable[[Channel, Tensor], Solution]


@dataclass(frozen=True)
class _Attempt(Batch):
    """One run of the solver, seen in the user's units.

    Attributes
    ----------
    forecast, misses
        The solver's forecasts, which show the wild readings.
    line, variance
        The regression on its products, which shows the units, and what the present units leave.
    """

    calibration: Calibration
    solution: Solution
    forecast: Tensor
    misses: Misses
    line: Line
    variance: Tensor

    @classmethod
    def of(cls, readings: Readings, calibration: Calibration, solution: Solution) -> Self:
        channel, gain, offset = solution.channel, calibration.gain, calibration.offset
        assert isinstance(channel, GaussianChannel)
        forecast = gain * solution.forecast + offset * readings.flat
        variances = channel.variance(solution.doubt * solution.unevenness)
        misses = readings.weigh(forecast, gain**2 * variances, gain)
        line = readings.regress(solution.products, misses.wild, channel.noise / solution.doubt)
        return cls(calibration, solution, forecast, misses, line, line.variance(gain, offset))

    def earns_units(self, before: Tensor, after: Tensor) -> Tensor:
        """Whether this fall of the variance is no accident, and much beside the solver's error."""
        doubt = self.calibration.gain**2 * self.solution.doubt
        matters = (before - after > _SHARE_OF_DOUBT * doubt)[:, 0]
        return matters & (self.line.nats(before, after) > _NATS_FOR_UNITS)

    def proposal(self, readings: Readings) -> tuple[Calibration, Tensor]:
        """The calibration to try next, and whether it differs enough from this one to be tried."""
        old, wild, prior = self.calibration, self.misses.wild, readings.prior
        gain = self.line.best_gain()
        gain = gain.where(gain.abs() > _STEEPEST_FALL * old.gain.abs(), _STEEPEST_FALL * old.gain)
        offset = self.line.best_offset(gain, old.offset)
        left = self.line.variance(gain, offset)

        skill, needed = _skills(self, prior)
        failed = (skill < needed) & (self.line.nats(self.variance, left) > _NATS_FOR_UNITS)
        refuted = (self.earns_units(self.variance, left) | failed) & (not prior.trusted)
        refuted &= (self.variance - left)[:, 0] > _SLIGHT_CHANGE**2 * prior.scatter
        unsettled = self.line.nats(self.variance, left) > _SETTLED_NATS
        # A wild reading that the solver has believed spoils its forecasts, so it goes first.
        refit = torch.where(old.rescales, unsettled, refuted) & ~(wild & ~old.wild).any(1)
        gain, offset = (
            gain.where(refit[:, None], old.gain),
            offset.where(refit[:, None], old.offset),
        )

        y = readings.mended(self.forecast, wild)
        moved = ((y - old.y).square() / self.misses.variances).sum(1) / 2
        return Calibration(gain, offset, wild, y), refit | (
            moved > _SETTLED_NATS * (1 + wild.sum(1))
        )


def calibrate(
    channel: GaussianChannel, prior: Expectation, first: Solution, solve: Solve
) -> tuple[Calibration, Solution]:
    """The best calibration of each signal, and its solution, starting from the ``first``.

    ``solve(channel, rows)`` runs the solver again on the signals in ``rows``.
    """
    readings = Readings.of(channel, prior)
    best = _Attempt.of(readings, Calibration.none(channel), first)

    calibration, worth_trying = best.proposal(readings)
    skill, needed = _skills(best, prior)
    matched, far_off = matched_moments(readings, best.variance, ~(skill > needed))
    calibration = calibration.with_rows(far_off, matched[far_off])
    best = _refined(readings, best, calibration, worth_trying | far_off, solve)

    if len(rows := _lost_their_ink(readings, best, matched).nonzero()[:, 0]):
        again = _from_start(readings[rows], matched[rows], lambda part, i: solve(part, rows[i]))
        best = best.with_rows(rows, again)
    return best.calibration, best.solution


def _lost_their_ink(readings: Readings, best: _Attempt, matched: Calibration) -> Tensor:
    """``(B,)``: whether what ``best`` sets aside is the signal itself, in the ``matched`` units.

    Behind a mask, ink on a plain ground can pass for faults, and the blank that is left is forecast
    perfectly. But with ink the readings resemble the mean signal's more, and with faults less.
    """
    wild = best.misses.wild
    many = (wild & ~matched.wild).sum(1) > _MANY_WILD * readings.channel.count[:, 0]
    larger = (matched.gain / best.calibration.gain).abs()[:, 0] > _LARGER_UNITS
    disputed = many & larger
    if not disputed.any():
        return disputed
    kept, dropped = resemblance(readings, matched.wild), resemblance(readings, wild)
    return disputed & (kept > dropped.clamp_min(_LEAST_RESEMBLANCE))


def _from_start(readings: Readings, start: Calibration, solve: Solve) -> _Attempt:
    """The best attempt of a search that begins at ``start``, whatever the prior's own units."""
    rows = torch.arange(len(start.y), device=start.y.device)
    first = _Attempt.of(readings, start, solve(readings.in_prior_units(start), rows))
    calibration, worth_trying = first.proposal(readings)
    return _refined(readings, first, calibration, worth_trying, solve)


def _refined(
    readings: Readings, best: _Attempt, calibration: Calibration, worth_trying: Tensor, solve: Solve
) -> _Attempt:
    """``best``, or a better attempt: at ``calibration``, or at what each run then proposes."""
    running = Running(len(calibration.y), calibration.y.device)
    going = running.drop(~worth_trying)
    for _ in range(_MOST_ROUNDS):
        if not running:
            break
        readings, calibration = readings[going], calibration[going]
        solution = solve(readings.in_prior_units(calibration), running.rows)
        attempt = _Attempt.of(readings, calibration, solution)
        better = _is_better(attempt, best[running.rows], readings.prior)
        best = best.with_rows(running.rows[better], attempt[better])
        calibration, worth_trying = attempt.proposal(readings)
        going = running.drop(~worth_trying)
    return best


def _skills(attempt: _Attempt, prior: Expectation) -> tuple[Tensor, Tensor]:
    """The skill of its forecasts of the sound readings, and the least that is needed."""
    solution = attempt.solution
    sound = replace(solution.channel, live=solution.channel.live * ~attempt.misses.wild)
    return sound.skill(solution.forecast, solution.doubt), sound.least_skill(prior.scatter)


def _is_better(new: _Attempt, old: _Attempt, prior: Expectation) -> Tensor:
    """Whether ``new`` misses less. Leaving the prior's units takes a clear gain, and real skill."""
    skill, needed = _skills(new, prior)
    earned = new.earns_units(old.variance, new.variance) & (
        skill > needed.clamp_min(0) + _NATS_FOR_UNITS
    )
    leaves = new.calibration.rescales & ~old.calibration.rescales
    gained = old.misses.loss - new.misses.loss
    better = torch.where(leaves, earned & (gained > _NATS_FOR_UNITS), gained > 0)
    return better & ~(new.calibration.rescales & _too_good(new, old, prior))


def _too_good(new: _Attempt, old: _Attempt, prior: Expectation) -> Tensor:
    """Whether forecasts beat the solver's own doubt by so much that they must have seen their rows.

    That happens when a large gain makes the signal fainter than the prior expects. It is excused
    near an exact fit, where doubt is overstated, and if the doubt alone is a great advance.
    """
    doubt = new.calibration.gain**2 * new.solution.doubt
    nearly_exact = new.solution.doubt < _NEARLY_EXACT * prior.scatter
    excused = nearly_exact | (old.variance > _GREAT_ADVANCE * doubt)
    return ((new.variance < _TOO_GOOD * doubt) & ~excused)[:, 0]
