"""Readings that are the products themselves: yᵢ = zᵢ + Gaussian noise."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from genprior.channels.base import Channel, Fit, rising_skill
from genprior.channels.mixing import Mixing
from genprior.channels.variances import NATS_FOR_NOISE, fit_two_variances

_SCORING_STEPS = 3
_ROUNDINGS = 30  # a fit's deviation is at least this many rounding errors
_MOST_FITTED_SHARE = 0.75  # of the readings
_FASTEST_FALL = 4  # τ may fall this many times faster than the residual that it is fitted to
_NATS_A_ROW_FOR_EARLY_NOISE = 0.5
_SKILL_OF_FEW, _SKILL_OF_MANY = -12.0, 18.0
_AMPLE_SHARE = 0.4  # of a reading's variance that is signal


@dataclass(frozen=True, kw_only=True)
class GaussianChannel(Channel):
    """The sensor adds noise of one variance to all rows, so a row of size s has ``noise``/s².

    Attributes
    ----------
    noise
        ``(B, 1)``: that variance, as it is ``declared`` or else as learned so far.
    widening
        ``(B, 1)``: by how much the forecasts' misses exceed the variance that was expected.
    """

    noise: Tensor
    declared: bool
    widening: Tensor

    def variance(self, tau: Tensor) -> Tensor:
        """``(B, m)``: of the miss yᵢ − pᵢ."""
        return self.widening * (tau + self.noise / self.sizes.square())

    def typical_variance(self, tau: Tensor) -> Tensor:
        """τ and the noise."""
        return tau + self.noise

    def row_information(self, p: Tensor, tau: Tensor) -> Tensor:
        """The reciprocal of each miss's variance."""
        return self.live / self.variance(tau)

    def log_prob(self, p: Tensor, tau: Tensor) -> tuple[Tensor, Tensor]:
        """Weighted least squares. The terms without p are left out."""
        miss = self.y - p
        slopes = miss * self.row_information(p, tau)
        return -(miss * slopes).sum(-1) / 2, slopes

    def score(self, p: Tensor, tau: Tensor) -> tuple[Tensor, Tensor]:
        """Each miss over its variance, and the sum of the variances' reciprocals."""
        precision = self.row_information(p, tau)
        return (self.y - p) * precision, precision.sum(-1, keepdim=True)

    def information(self, fit: Fit) -> Tensor:
        """It does not depend on the signal."""
        return self.row_information(fit.expected, fit.tau).sum(-1, keepdim=True)

    def learned_from_forecast(self, p: Tensor, tau: Tensor) -> Self:
        """Put the misses' excess over τ down to noise, and what is left to an unusual signal."""
        squares = (self.y - p).square()
        noise = self.noise if self.declared else self._noise_beside(tau, squares)
        misfit = self._mean(squares / (tau + noise / self.sizes.square()))
        return replace(self, noise=noise, widening=misfit.clamp_min(1))

    def _noise_beside(self, tau: Tensor, squares: Tensor) -> Tensor:
        """The most likely noise, by Fisher scoring."""
        excess = (squares - tau) * self.sizes.square()
        noise = torch.zeros_like(tau)
        for _ in range(_SCORING_STEPS):
            weights = self.live / (tau * self.sizes.square() + noise)
            weights = (weights / weights.amax(-1, keepdim=True)).square()
            noise = (self._mean(weights * excess) / self._mean(weights)).clamp_min(0)
        return noise

    def learned_from_prior(self, fit: Fit) -> Self:
        """Very weak rows show the noise even before a signal is fitted, or the rows are mixed."""
        squares = (self.y - fit.expected).square()
        return self._with_noise_of(squares, fit.tau, _NATS_A_ROW_FOR_EARLY_NOISE * self.count)[0]

    def _with_noise_of(
        self, squares: Tensor, tau: Tensor, nats: Tensor | float = NATS_FOR_NOISE
    ) -> tuple[Self, Tensor]:
        """The noise and τ that misses with these ``squares`` show, if rows are uneven."""
        if self.declared or not self.uneven.any():
            return self, tau
        shapes = self.sizes.square()
        found, noise = fit_two_variances(squares * shapes, shapes, self.live, nats)
        noise = noise.where(self.uneven, 0)
        return replace(self, noise=noise), found.where(noise > 0, tau)

    def learned_from_fit(self, fit: Fit) -> tuple[Self, Tensor]:
        """MacKay's update: the readings that were not spent on the fit share its residual."""
        squares = (self.y - fit.products).square()
        spent = (1 - 1 / self.curvature(fit)).sum(-1, keepdim=True) / self.count
        squares = squares / (1 - spent.clamp_max(_MOST_FITTED_SHARE))
        channel, tau = self._with_noise_of(squares, fit.tau)

        # The noise is now fixed, so τ alone must absorb the excess, or the lack of it.
        variance = channel.variance(tau)
        share = tau / variance
        excess = self._mean(share * squares / variance) / self._mean(share)
        change = 1 + (excess - 1) * self._mean(share) / self._mean(share.square())
        change = change.clamp_min((excess / _FASTEST_FALL).clamp_max(1))
        return channel, (tau * change).clamp_min((_ROUNDINGS * torch.finfo(tau.dtype).eps) ** 2)

    def left_out(self, fit: Fit) -> tuple[Tensor, Tensor]:
        """Each residual, enlarged by the share of the readings that the fit has spent."""
        curvature = self.curvature(fit)
        doubt = (fit.flexibility / curvature).sum(-1, keepdim=True)
        leverage = (doubt * self.row_information(fit.products, fit.tau)).clamp_max(
            _MOST_FITTED_SHARE
        )
        return self.y - (self.y - fit.products) / (1 - leverage), fit.tau + doubt

    def skill(self, p: Tensor, tau: Tensor) -> Tensor:
        """Against one constant, with the variance of the misses fitted to each."""
        precision = self.row_information(p, tau)
        constant = self._mean(precision * self.y) / self._mean(precision)
        missed = self._mean(precision * (self.y - p).square())
        unrelated = self._mean(precision * (self.y - constant).square())
        nats = self.count / 2 * (unrelated / missed).log().nan_to_num()
        return nats.where(self.count > 1, 0)[:, 0]  # a constant fits any single reading

    def least_skill(self, scatter: float) -> Tensor:
        """It grows with the number of rows that are not drowned by noise."""
        known = self.noise if self.declared else self.noise * self.uneven
        share = scatter / (scatter + known / self.sizes.square())
        useful = (self.live * (share / _AMPLE_SHARE).clamp_max(1)).sum(-1)
        return rising_skill(useful, _SKILL_OF_FEW, _SKILL_OF_MANY)

    def decorrelated(self, tau: float) -> Self:
        """Whiten the readings by a `Mixing`."""
        mixing = Mixing.of(self.operator, self.sizes, self.noise / tau)
        if mixing is None:
            return self
        return replace(
            self, operator=mixing.operator, y=mixing(self.y), sizes=mixing.sizes_like(self.y)
        )

    def noise_found(self, tau: Tensor) -> dict[str, Tensor]:
        """The deviation of the noise."""
        return {"noise_std": (self.unit * self.noise.sqrt())[:, 0]}

    def _mean(self, values: Tensor) -> Tensor:
        return (self.live * values).sum(-1, keepdim=True) / self.count
