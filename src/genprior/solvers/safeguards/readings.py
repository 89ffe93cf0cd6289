"""Linear readings in the user's units, and a calibration that takes them to the prior's."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import torch
from torch import Tensor

from genprior.channels import Channel, GaussianChannel
from genprior.channels.mixing import Mixing, rows_overlap
from genprior.channels.whiteness import colours_noise
from genprior.core.batches import Batch
from genprior.solvers.safeguards.line import Line
from genprior.solvers.safeguards.misses import Misses, peakedness
from genprior.solvers.solution import Solution

_WEAK_ROW = 0.03
_NEARLY_FLAT, _SHARE_OF_THE_LEVEL = 0.1, 0.1  # a row's squared cosine, and its leverage

Solve: TypeAlias = Callable[[Channel, Tensor], Solution]


@dataclass(frozen=True)
class Expectation:
    """What the prior says before any reading, in the units of the channel's operator.

    Attributes
    ----------
    mean
        The mean signal ``(n,)``.
    scatter
        A signal's mean squared distance from it, which is also the variance of a product.
    shape
        That of one signal.
    unit
        The size, in the prior's own units, of an entry 1.
    trusted
        Whether to keep the prior's units unless they are grossly wrong, as an exact method must.
    """

    mean: Tensor
    scatter: float
    shape: tuple[int, ...]
    unit: float
    trusted: bool = False

    @property
    def is_flat(self) -> bool:
        """Whether the mean signal is one level other than zero, as that of photographs is."""
        return bool(self.mean.min() == self.mean.max() != 0)


@dataclass(frozen=True)
class Calibration(Batch):
    """The ``gain`` and ``offset`` ``(B, 1)``, and ``y`` with its ``wild`` readings replaced."""

    gain: Tensor
    offset: Tensor
    wild: Tensor
    y: Tensor

    @classmethod
    def none(cls, channel: Channel) -> Self:
        """The prior's own units, and every reading as it is."""
        zero = torch.zeros_like(channel.y[:, :1])
        return cls(zero + 1, zero, torch.zeros_like(channel.y, dtype=torch.bool), channel.y)

    @property
    def rescales(self) -> Tensor:
        """``(B,)``: whether the units are other than the prior's."""
        return ((self.gain != 1) | (self.offset != 0))[:, 0]


@dataclass(frozen=True)
class Readings(Batch):
    """The user's readings, and the products of the prior's mean and of a flat signal."""

    channel: GaussianChannel
    prior: Expectation
    expected: Tensor
    flat: Tensor
    mixing: Mixing | None

    @classmethod
    def of(cls, channel: GaussianChannel, prior: Expectation) -> Self:
        """Rows that overlap get a ``mixing``, since their misses would count as independent."""
        A, mixing = channel.operator, None
        pair = torch.stack([prior.mean, torch.ones_like(prior.mean)])
        expected, flat = A.apply(pair[None]).expand(len(channel), -1, -1).unbind(1)
        if rows_overlap(A, channel.y):
            # Whatever the units, rows far weaker than the others may be noise.
            mixing = Mixing.of(A, channel.sizes, torch.full_like(channel.noise, _WEAK_ROW**2))
        return cls(channel, prior, expected, flat, mixing)

    def in_prior_units(self, calibration: Calibration) -> GaussianChannel:
        """The channel for a solver."""
        gain, channel = calibration.gain, self.channel
        y = (calibration.y - calibration.offset * self.flat) / gain
        return replace(channel, y=y, noise=channel.noise / gain**2, unit=channel.unit * gain.abs())

    def weigh(self, forecast: Tensor, shapes: Tensor, gain: Tensor) -> Misses:
        """The misses of ``forecast``, for signals that are ``gain`` times the prior's."""
        values, live = self.channel.y - forecast, self.channel.live
        floor = self.channel.noise / self.channel.sizes.square()
        misses = Misses.of(values, shapes, live, floor)
        if not misses.wild.any():
            return misses
        floor = floor + gain**2 * self._leeway
        knows_level = (gain == 1) & (not self.prior.is_flat)  # or else any level is possible
        floor = floor.where(knows_level | ~self._hold_the_level(), torch.inf)
        if self.mixing is not None:  # overlapping rows miss together, but a wild one stands alone
            alone = Misses.of(self.mixing(values), torch.ones_like(values), live).wild
            floor = floor.where(alone, torch.inf)
        return Misses.of(values, shapes, live, floor)

    @cached_property
    def are_coloured(self) -> bool:
        """Whether the rows favour some frequencies."""
        return colours_noise(self.channel, self.prior.shape)

    @property
    def are_peaked(self) -> Tensor:
        """Whether most rows pick a place or a frequency, and so do not mix the signal."""
        return (self._leeway > 0).float().mean() > 0.5

    @cached_property
    def _leeway(self) -> Tensor:
        return self.prior.scatter * peakedness(self.channel.operator, self.prior.shape)

    def _hold_the_level(self) -> Tensor:
        """The few rows that see a signal's level nearly alone, as the zero frequency does."""
        seen = self.channel.live * self.flat.square()
        nearly_flat = seen > _NEARLY_FLAT * self.channel.operator.n**2
        return nearly_flat & (seen > _SHARE_OF_THE_LEVEL * seen.sum(1, keepdim=True))

    def mended(self, forecast: Tensor, wild: Tensor) -> Tensor:
        """The readings, with ``forecast`` in place of the ``wild`` ones."""
        y = self.channel.y
        return y.where(~wild, forecast + self._filled(y - forecast, wild))

    def _filled(self, values: Tensor, wild: Tensor) -> Tensor:
        """``values`` with each wild one at 0, or at the level that overlapping rows share."""
        values, flat = self.channel.live * values.where(~wild, 0), self.flat
        if self.mixing is None:
            return values
        shared = (values * flat).sum(1, keepdim=True) / (flat.square() * ~wild).sum(1, keepdim=True)
        return values.where(~wild, shared.nan_to_num() * flat)

    def regress(self, products: Tensor, wild: Tensor, ratio: Tensor) -> Line:
        """The line through ``products`` that best fits the readings that are not ``wild``.

        ``ratio`` ``(B, 1)`` is that of the noise to the variance of a product's own error.
        """
        channel = self.channel
        sound = channel.live * ~wild
        y, products, flat = (self._filled(v, wild) for v in (channel.y, products, self.flat))
        sizes = channel.sizes
        if self.mixing is not None:
            y, products, flat = self.mixing(y), self.mixing(products), self.mixing(flat)
            sizes = self.mixing.sizes_like(y)
        return Line(y, products, flat, sound / (1 + ratio / sizes.square()), channel.operator.n)
