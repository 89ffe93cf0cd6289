"""A first guess at the user's units that needs no solver: match the mean and the spread."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from genprior.core.batches import Batch
from genprior.solvers.safeguards.line import Line
from genprior.solvers.safeguards.readings import Calibration, Readings

_BULK, _BULKS_SQUARE = 0.97, 4.7  # a quantile, and its value for the square of a normal variable
_LEAST_SIGNAL_SHARE = 0.1  # of the readings' variance, whatever noise is declared
_USUAL_GAINS = (0.65, 2.0)  # the spread of one signal, against the prior's
_GROSS_GAIN, _GROSS_SHIFT = 6.0, 3.0  # in the prior's spreads
_WELL_FORESEEN = 0.02  # misses below this share of the readings' variance need no other start
_FAINT = 0.15  # of the usual size of readings; the darkest training image has 0.23
_MOST_LEVEL = 3.0  # in contrasts: any more of a picture's level is put down to an offset


@dataclass(frozen=True)
class Moments(Batch):
    """The ``line`` from the mean signal's products to the readings that are not ``wild``."""

    readings: Readings
    line: Line
    wild: Tensor

    @classmethod
    def of(cls, readings: Readings) -> Self:
        """Wild readings are looked for twice: by their size, and by how they miss a first line."""
        rough = cls.without(readings, _wild(readings, 0 * readings.expected))
        return cls.without(readings, _wild(readings, rough._fit(rough.line.best_gain())))

    @classmethod
    def without(cls, readings: Readings, wild: Tensor) -> Self:
        """Those of the readings that are not ``wild``."""
        line = readings.regress(readings.expected, wild, _weak_rows_ratio(readings))
        return cls(readings, line, wild)

    def matched(self) -> Calibration:
        """The units in which the readings scatter as the prior expects."""
        spread, _ = self._spreads()
        return self.at(spread.where(self.line.best_gain() >= 0, -spread))

    def at(self, gain: Tensor) -> Calibration:
        """The units with this ``gain``, in which the readings have the prior's mean."""
        y = self.readings.mended(self._fit(gain), self.wild)
        return Calibration(gain, self.line.best_offset(gain), self.wild, y)

    def are_far_off(self, matched: Calibration, failed: Tensor) -> Tensor:
        """``(B,)``: whether the ``matched`` units are far from the prior's own.

        A trusted prior's count as far off if a run in them has ``failed``.
        """
        channel, prior = self.readings.channel, self.readings.prior
        least, most = self._spreads()
        moved = matched.offset + (matched.gain - 1) * prior.mean.mean()
        shift = moved.abs() * (len(prior.mean) / prior.scatter) ** 0.5
        if prior.trusted:
            far_off = (least > _GROSS_GAIN) | (shift > _GROSS_SHIFT) | failed[:, None]
        else:
            uncertainty = (channel.count**-0.5).exp()  # of a spread taken from so many readings
            low, high = _USUAL_GAINS
            far_off = (most < low / uncertainty) | (least > high * uncertainty) | (shift > 1)
        return (far_off & least.isfinite() & (least > 0))[:, 0]

    def are_foreseen(self, variance: Tensor) -> Tensor:
        """``(B,)``: whether misses of this ``variance`` are slight beside the readings' own.

        Faint readings never count as foreseen, since a blank would do for them.
        """
        slight = variance - self.readings.channel.noise <= _WELL_FORESEEN * self._unexplained()
        return slight[:, 0] & ~self.are_faint()

    def are_faint(self) -> Tensor:
        """``(B,)``: whether the readings are far smaller than the prior's signals give."""
        line = self.line
        usual = line.mean_square(line.products) + self.readings.prior.scatter
        return (line.mean_square(line.y) < _FAINT**2 * usual)[:, 0]

    def resemblance(self) -> Tensor:
        """``(B,)``: the share of the readings' variance that the mean signal accounts for."""
        slope = self.line.best_gain()
        return (1 - self._left(slope) / self._left(0 * slope)).nan_to_num()[:, 0]

    def _spreads(self) -> tuple[Tensor, Tensor]:
        """The least and the most that a signal's spread seems to be, against the prior's.

        They differ if the rows favour some frequencies, and so may look just where signals vary.
        """
        readings = self.readings
        variance = self._left(self.line.best_gain())
        signal = (variance - readings.channel.noise).maximum(_LEAST_SIGNAL_SHARE * variance)
        most = signal.sqrt()
        least = most.minimum(self._least_distance()) if readings.are_coloured else most
        level = (self._unexplained() / variance).sqrt().clamp_max(_MOST_LEVEL)
        scale = level / readings.prior.scatter**0.5
        return scale * least, scale * most

    def _least_distance(self) -> Tensor:
        """A lower bound on the signal's distance d from the fitted mean signal.

        The readings differ by r = A·d, so ‖d‖ ≥ ⟨v, r⟩/‖Aᵀv‖ for any v, by Cauchy and Schwarz.
        """
        channel = self.readings.channel
        r = channel.live * (channel.y - self._fit(self.line.best_gain())).where(~self.wild, 0)
        v = channel.sizes.square() * r  # weak rows may be noise
        return (v * r).sum(1, keepdim=True) / channel.operator.adjoint(v).norm(dim=1, keepdim=True)

    def _unexplained(self) -> Tensor:
        """The variance that the mean signal leaves to the prior.

        A flat mean cannot tell a gain from an offset, so it leaves the level too.
        """
        if self.readings.prior.is_flat:
            return self.line.mean_square(self.line.y)
        return self._left(self.line.best_gain())

    def _fit(self, gain: Tensor) -> Tensor:
        return gain * self.readings.expected + self.line.best_offset(gain) * self.readings.flat

    def _left(self, gain: Tensor) -> Tensor:
        return self.line.variance(gain, self.line.best_offset(gain))


def _weak_rows_ratio(readings: Readings) -> Tensor:
    """Weak rows may be noise, so they count as if it were as large as a usual row's product."""
    return readings.channel.sizes.square().mean(1, keepdim=True)


def _wild(readings: Readings, forecast: Tensor) -> Tensor:
    """The readings that miss ``forecast`` wildly, whatever the gain."""
    channel = readings.channel
    shapes = 1 + _weak_rows_ratio(readings) / channel.sizes.square()
    squares = ((channel.y - forecast).square() / shapes).where(channel.live > 0, torch.nan)
    bulk = squares.nanquantile(_BULK, dim=1, keepdim=True) / _BULKS_SQUARE
    return readings.weigh(forecast, shapes, (bulk / readings.prior.scatter).sqrt()).wild
