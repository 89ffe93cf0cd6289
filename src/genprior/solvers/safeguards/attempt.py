"""One run of a solver under a calibration: what it proposes next, and which of two is better."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from genprior.channels import GaussianChannel
from genprior.core.batches import Batch
from genprior.solvers.safeguards.line import Line
from genprior.solvers.safeguards.misses import Misses
from genprior.solvers.safeguards.readings import Calibration, Expectation, Readings
from genprior.solvers.solution import Solution

_NATS_FOR_UNITS = 8.0  # what a gain and an offset must explain before they are believed
_SHARE_OF_DOUBT = 0.15  # and the least share of the solver's own error that they must remove
_SLIGHT_CHANGE = 0.02  # of the signals' spread: a smaller one is not worth a second run
_STEEPEST_FALL = 0.1  # of the gain in one round, so that it never reaches zero
_TOO_GOOD, _NEARLY_EXACT, _GREAT_ADVANCE = 0.5, 0.002, 10.0
_SETTLED_NATS = 1.0
_MANY_WILD = 0.01  # of the readings
_MOST_DOUBT = 4.0  # in the prior's scatter


@dataclass(frozen=True)
class Attempt(Batch):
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
        """The ``solution`` was found for the readings as ``calibration`` gives them."""
        channel, gain, offset = solution.channel, calibration.gain, calibration.offset
        assert isinstance(channel, GaussianChannel)
        forecast = gain * solution.forecast + offset * readings.flat
        variances = channel.variance(solution.doubt * solution.unevenness)
        misses = readings.weigh(forecast, gain**2 * variances, gain)
        line = readings.regress(solution.products, misses.wild, channel.noise / solution.doubt)
        return cls(calibration, solution, forecast, misses, line, line.variance(gain, offset))

    def proposal(self, readings: Readings) -> tuple[Calibration, Tensor]:
        """The calibration to try next, and whether it differs enough from this one to be tried."""
        old, wild, prior = self.calibration, self.misses.wild, readings.prior
        gain = self.line.best_gain()
        gain = gain.where(gain.abs() > _STEEPEST_FALL * old.gain.abs(), _STEEPEST_FALL * old.gain)
        offset = self.line.best_offset(gain, old.offset)
        left = self.line.variance(gain, offset)

        failed = ~self.is_skilled(prior) & (self.line.nats(self.variance, left) > _NATS_FOR_UNITS)
        refuted = (self._earns_units(self.variance, left) | failed) & (not prior.trusted)
        refuted &= (self.variance - left)[:, 0] > _SLIGHT_CHANGE**2 * prior.scatter
        unsettled = self.line.nats(self.variance, left) > _SETTLED_NATS
        # A prior with a flat mean hardly shows the gain, so a search would wander and not settle.
        refit = torch.where(old.rescales & (not prior.is_flat), unsettled, refuted)
        # A wild reading that the solver has believed spoils its forecasts, so it goes first.
        newly_wild = (wild & ~old.wild).any(1)
        refit &= ~newly_wild
        gain, offset = (
            gain.where(refit[:, None], old.gain),
            offset.where(refit[:, None], old.offset),
        )

        y = readings.mended(self.forecast, wild)
        moved = ((y - old.y).square() / self.misses.variances).sum(1) / 2
        remend = (moved > _SETTLED_NATS * (1 + wild.sum(1))) & (newly_wild | ~self._is_lost(prior))
        return Calibration(gain, offset, wild, y), refit | remend

    def is_skilled(self, prior: Expectation) -> Tensor:
        """``(B,)``: whether it forecasts the sound readings well enough to explain them."""
        skill, needed = self._skills(prior)
        return skill > needed

    def has_failed(self, prior: Expectation) -> Tensor:
        """``(B,)``: whether it lacks skill, or its skill is an illusion."""
        return ~self.is_skilled(prior) | self._is_lost(prior)

    def misses_by_far(self, readings: Readings) -> Tensor:
        """``(B,)``: whether its misses are larger than the signals that it looks for."""
        scatter = self.calibration.gain**2 * readings.prior.scatter
        return (self.variance - readings.channel.noise > _MOST_DOUBT * scatter)[:, 0]

    def drops_many_more(self, wild: Tensor) -> Tensor:
        """``(B,)``: whether it sets aside many readings besides the ``wild`` ones."""
        more = (self.misses.wild & ~wild).sum(1)
        return more > _MANY_WILD * self.solution.channel.count[:, 0]

    def is_better(self, old: Self, prior: Expectation) -> Tensor:
        """``(B,)``: whether it misses less than ``old``.

        Leaving the prior's units takes real skill. It also takes a clear fall of the variance,
        unless ``old`` has failed or owes its small variance to the readings that it sets aside.
        """
        skill, needed = self._skills(prior)
        unrivalled = old.has_failed(prior) | old.drops_many_more(self.misses.wild)
        advances = unrivalled | self._earns_units(old.variance, self.variance)
        earned = advances & (skill > needed.clamp_min(0) + _NATS_FOR_UNITS)
        leaves = self.calibration.rescales & ~old.calibration.rescales
        gained = old.misses.loss - self.misses.loss
        better = torch.where(leaves, earned & (gained > _NATS_FOR_UNITS), gained > 0)
        better &= ~(self.calibration.rescales & self._is_too_good(old, prior))
        return better | (old._is_lost(prior) & ~self.has_failed(prior))

    def _earns_units(self, before: Tensor, after: Tensor) -> Tensor:
        """Whether this fall of the variance is no accident, and much beside the solver's error."""
        doubt = self.calibration.gain**2 * self.solution.doubt
        matters = (before - after > _SHARE_OF_DOUBT * doubt)[:, 0]
        return matters & (self.line.nats(before, after) > _NATS_FOR_UNITS)

    def _skills(self, prior: Expectation) -> tuple[Tensor, Tensor]:
        """The skill of its forecasts of the sound readings, and the least that is needed."""
        solution = self.solution
        sound = replace(solution.channel, live=solution.channel.live * ~self.misses.wild)
        return sound.skill(solution.forecast, solution.doubt), sound.least_skill(prior.scatter)

    def _is_lost(self, prior: Expectation) -> Tensor:
        """Whether the solver ends in far more doubt than the prior began with.

        In far larger units a denoiser hardly changes its input. Then forecasts have seen their
        rows, and small misses mean nothing.
        """
        return self.solution.doubt[:, 0] > _MOST_DOUBT * prior.scatter

    def _is_too_good(self, old: Self, prior: Expectation) -> Tensor:
        """Whether forecasts beat the solver's doubt by so much that they must have seen their rows.

        That happens when a large gain makes the signal fainter than the prior expects. It is
        excused near an exact fit, where doubt is overstated, and if the doubt is a great advance.
        """
        doubt = self.calibration.gain**2 * self.solution.doubt
        nearly_exact = self.solution.doubt < _NEARLY_EXACT * prior.scatter
        excused = nearly_exact | (old.variance > _GREAT_ADVANCE * doubt)
        return ((self.variance < _TOO_GOOD * doubt) & ~excused)[:, 0]
