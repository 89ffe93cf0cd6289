"""A first guess at the user's units that needs no solver: match the mean and the spread."""

import torch
from torch import Tensor

from genprior.solvers.safeguards.readings import Calibration, Readings

_BULK, _BULKS_SQUARE = 0.97, 4.7  # a quantile, and its value for the square of a normal variable
_LEAST_SIGNAL_SHARE = 0.1  # of the readings' variance, whatever noise is declared
_USUAL_GAINS = (0.65, 2.0)  # the spread of one signal, against the prior's
_GROSS_GAIN, _GROSS_SHIFT = 6.0, 3.0  # in the prior's spreads
_WELL_FORESEEN = 0.02  # misses below this share of the readings' variance need no other start


def matched_moments(
    readings: Readings, first: Tensor, failed: Tensor
) -> tuple[Calibration, Tensor]:
    """The units in which the readings scatter as the prior expects, and where to try them.

    That is where they are far from the prior's own units, in which a run has left misses
    of variance ``first``, or has ``failed`` altogether.
    """
    channel, prior, expected = readings.channel, readings.prior, readings.expected
    ratio = _weak_rows_ratio(readings)
    line = readings.regress(expected, _wild(readings, 0 * expected, ratio), ratio)
    slope = line.best_gain()
    wild = _wild(readings, slope * expected + line.best_offset(slope) * readings.flat, ratio)
    line = readings.regress(expected, wild, ratio)
    slope = line.best_gain()
    variance = line.variance(slope, line.best_offset(slope))
    signal = (variance - channel.noise).maximum(_LEAST_SIGNAL_SHARE * variance)
    spread = (signal / prior.scatter).sqrt()

    gain = spread.where(slope >= 0, -spread)
    offset = line.best_offset(gain)
    y = readings.mended(gain * expected + offset * readings.flat, wild)

    shift = (offset + (gain - 1) * prior.mean.mean()).abs() * (
        len(prior.mean) / prior.scatter
    ) ** 0.5
    if prior.trusted:
        far_off = (spread > _GROSS_GAIN) | (shift > _GROSS_SHIFT) | failed[:, None]
    else:
        uncertainty = (channel.count**-0.5).exp()  # of a spread taken from so many readings
        low, high = _USUAL_GAINS
        far_off = (spread < low / uncertainty) | (spread > high * uncertainty) | (shift > 1)
    foreseen = first - channel.noise <= _WELL_FORESEEN * variance
    worth_trying = far_off & ~foreseen & spread.isfinite() & (spread > 0)
    return Calibration(gain, offset, wild, y), worth_trying[:, 0]


def resemblance(readings: Readings, wild: Tensor) -> Tensor:
    """``(B,)``: the share of the sound readings' variance that the mean signal accounts for."""
    line = readings.regress(readings.expected, wild, _weak_rows_ratio(readings))
    slope = line.best_gain()
    with_mean = line.variance(slope, line.best_offset(slope))
    without = line.variance(0 * slope, line.best_offset(0 * slope))
    return (1 - with_mean / without).nan_to_num()[:, 0]


def _weak_rows_ratio(readings: Readings) -> Tensor:
    """Weak rows may be noise, so they count as if it were as large as a usual row's product."""
    return readings.channel.sizes.square().mean(1, keepdim=True)


def _wild(readings: Readings, forecast: Tensor, ratio: Tensor) -> Tensor:
    """The readings that miss ``forecast`` wildly, whatever the gain."""
    channel = readings.channel
    shapes = 1 + ratio / channel.sizes.square()
    squares = ((channel.y - forecast).square() / shapes).where(channel.live > 0, torch.nan)
    bulk = squares.nanquantile(_BULK, dim=1, keepdim=True) / _BULKS_SQUARE
    return readings.weigh(forecast, shapes, (bulk / readings.prior.scatter).sqrt()).wild
