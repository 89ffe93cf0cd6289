"""Tell a signal that is faint from one that is given in smaller units.

Through rows that do not mix, a solver's forecasts of a faint signal echo its readings, so their
misses cannot choose the units. Noise that is added on purpose cannot be echoed with profit. The
right units are those in which the prior takes more of it out again.
"""

from dataclasses import replace

import torch
from torch import Tensor

from genprior.core.randomness import normal
from genprior.solvers.safeguards.moments import Moments
from genprior.solvers.safeguards.readings import Calibration, Readings, Solve

_SMALLER_UNITS = 0.6  # of the present gain


def has_smaller_units(
    moments: Moments, present: Calibration, matched: Calibration, solve: Solve
) -> Tensor:
    """``(B,)``: whether the ``matched`` units are smaller than the ``present`` ones, and right."""
    readings = moments.readings
    ratio = (matched.gain / present.gain).abs()[:, 0]
    suspect = (ratio > 0) & (ratio < _SMALLER_UNITS)
    # A prior with a flat mean knows signals of any usual contrast, as that of photographs does.
    suspect &= moments.are_faint() | ~moments.has_flat_mean()
    if readings.prior.trusted or not suspect.any() or not readings.are_peaked:
        return torch.zeros_like(suspect)

    rows = suspect.nonzero()[:, 0]
    readings, present, matched = readings[rows], present[rows], matched[rows]
    variance = matched.gain**2 * readings.prior.scatter  # as much as the signal's own
    before = _error_under_noise(readings, present, variance, rows, solve)
    after = _error_under_noise(readings, replace(matched, y=present.y), variance, rows, solve)
    return suspect.masked_scatter(suspect, after < before)


def _error_under_noise(
    readings: Readings, units: Calibration, variance: Tensor, rows: Tensor, solve: Solve
) -> Tensor:
    """``(B,)``: how far the forecasts from readings with noise of this ``variance`` miss them."""
    channel = readings.channel
    draw = normal(1, channel.operator.m, seed=0, purpose="faintness").to(channel.y)
    y = units.y + variance.sqrt() * draw / channel.sizes
    noisy = replace(channel, noise=channel.noise + variance, declared=True)
    solution = solve(replace(readings, channel=noisy).in_prior_units(replace(units, y=y)), rows)
    forecast = units.gain * solution.forecast + units.offset * readings.flat
    return (channel.live * channel.sizes * (forecast - units.y)).square().sum(1)
