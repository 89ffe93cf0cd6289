"""Steps that stay stable where the rows do not mix, as with masks, blur and Fourier samples.

Vector message passing takes m measured directions to stand for all n, and lengthens its step by
about n/m. If they are the very directions that the denoiser passes on, it swings. The alternating
direction method of multipliers has the same fixed points, with a step that is never too long:

    u = r − x                       what the denoiser removed: the dual variable
    z = the ridge regression of the readings on the prior N(x − u, σ²I)
    r = z + u,   x = D(r, σ).

A denoiser in place of the prior is due to Venkatakrishnan, Bouman and Wohlberg (2013). Here σ
starts high, to fill wide gaps, and falls to where message passing itself would hold it.
"""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from genprior.channels import Channel, GaussianChannel
from genprior.denoisers.base import Denoiser
from genprior.denoisers.networks import LEAST_SIGMA
from genprior.operators.gram import Gram
from genprior.solvers.messages.views import Vamp

_FIRST_SIGMA = 4.0  # in spreads of an entry
_SIGMA_CHANGES = (0.78, 1.1)  # the least and the greatest factor in one step
_RELAXATION = 1.5  # of the move from x to z, which is stable below 2


@dataclass(frozen=True, kw_only=True)
class Splitting(Vamp):
    """`Vamp` with the step above, for linear readings. ``x`` is the denoiser's last answer."""

    x: Tensor

    @classmethod
    def of(cls, channel: Channel, x: Tensor, gram: Gram) -> Self:
        """The state before the first step from the estimates ``x``, or from one mean for all."""
        view = Vamp.start(channel, x, gram)
        variance = torch.full_like(view.variance, (_FIRST_SIGMA / _SIGMA_CHANGES[0]) ** 2)
        return cls(**vars(replace(view, variance=variance)), x=view.r)

    def advanced(self, damping: Tensor) -> Self:
        """Forecast and learn as `Vamp` does, and move σ towards its value."""
        view = super().advanced(torch.ones_like(damping))
        factor = (view.variance / self.variance).sqrt().clamp(*_SIGMA_CHANGES)
        view = replace(view, r=self.r, variance=self.variance).cooled(factor, _RELAXATION)
        return replace(view, r=self.r.lerp(view.r, damping))

    def cooled(self, factor: Tensor, relaxation: float) -> Self:
        """One step, in which σ changes by ``factor``. So does u, which stands for the noise."""
        variance, u = factor.square() * self.variance, factor * (self.r - self.x)
        z = self.fitted(self.x - u, variance)
        return replace(self, r=self.x.lerp(z, relaxation) + u, variance=variance)

    def factor_to(self, last: Tensor, steps: int) -> Tensor:
        """The factor for each of ``steps`` steps that takes σ to ``last``."""
        return (last / self.variance.sqrt()) ** (1 / steps)

    def stepped(self, denoiser: Denoiser, factor: Tensor, kick: Tensor | float = 0) -> Self:
        """A `cooled` step, and the denoiser's answer to r + σ·``kick``. It learns nothing."""
        view, std = self.cooled(factor, relaxation=1), denoiser.std
        sigma = view.variance.sqrt().clamp_min(LEAST_SIGMA)
        x, _ = denoiser.step(std * (view.r + sigma * kick), std * sigma, None)
        return replace(view, x=x / std)

    def fitted(self, centre: Tensor, variance: Tensor) -> Tensor:
        """The posterior mean for the prior N(``centre``, ``variance``·I)."""
        miss = self.site - self.channel.operator.apply(centre)
        return centre + self.gram.step(miss, replace(self, guess_variance=variance)._ridge())

    def denoised(self, r: Tensor, x: Tensor, divergence: Tensor, variance: Tensor) -> Self:
        """Keep the answer too."""
        return replace(super().denoised(r, x, divergence, variance), x=x)

    def _learned(self, p: Tensor, tau: Tensor) -> Channel:
        """Misses beyond τ are usual here, and no reason to trust the readings less."""
        channel = super()._learned(p, tau)
        assert isinstance(channel, GaussianChannel)
        return replace(channel, widening=torch.ones_like(tau))
