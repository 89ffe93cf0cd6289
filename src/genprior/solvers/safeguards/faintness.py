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

_SMALLER_GAIN = 0.6  # above it, the prior's own units do little harm
_ADDED_NOISE = 2.0  # in the signal's spreads
_ALLOWANCE = 1.15  # for the matched units, since to take them wrongly costs far less


def has_smaller_units(moments: Moments, matched: Calibration, solve: Solve) -> Tensor:
    """``(B,)``: whether the ``matched`` units are smaller than the prior's own, and right."""
    readings, gain = moments.readings, matched.gain.abs()[:, 0]
    suspect = (gain > 0) & (gain < _SMALLER_GAIN)
    if readings.prior.trusted or not suspect.any() or not readings.are_peaked:
        return torch.zeros_like(suspect)

    certain = suspect & moments.are_faint()
    # A prior with a flat mean knows signals of any usual contrast, as that of photographs does.
    doubtful = suspect & ~certain & (not readings.prior.is_flat)
    if not len(rows := doubtful.nonzero()[:, 0]):
        return certain
    readings, matched = readings[rows], matched[rows]
    own = replace(Calibration.none(readings.channel), y=matched.y)
    variance = (_ADDED_NOISE * matched.gain) ** 2 * readings.prior.scatter
    before = _error_under_noise(readings, own, variance, rows, solve)
    after = _error_under_noise(readings, matched, variance, rows, solve)
    return certain.index_put((rows,), after < _ALLOWANCE * before)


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
