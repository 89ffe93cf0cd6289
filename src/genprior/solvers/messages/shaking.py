"""Shake an estimate where the rows do not look, to improve it and to see how far it can move.

The steps of `Splitting` take what the denoiser has put there for measured. So the denoiser meets
less noise than it expects, smooths too much, and states too small an error. Here two runs go on
from that estimate, with opposite noise of deviation σ added at each step. For a Gaussian prior the
noise cancels in their mean, and along a direction that is not measured each run keeps about half of
the posterior's variance.
"""

from dataclasses import dataclass, replace

import torch
from torch import Tensor

from genprior.channels import GaussianChannel
from genprior.core.randomness import normal
from genprior.core.result import Result
from genprior.denoisers.base import Denoiser
from genprior.denoisers.networks import LEAST_SIGMA
from genprior.operators.gram import Gram
from genprior.solvers.messages.iteration import Denoised
from genprior.solvers.messages.splitting import Splitting

Pair = tuple[Splitting, Splitting]

_SPREADING_STEPS, _COOLING_STEPS, _STEPS_IN_HOLES = 4, 4, 12
_COOLING = 0.4  # the factor by which σ falls in all
_MELTING_SIGMA, _LAST_SIGMAS_IN_HOLES = 11.0, (0.1, 0.2)
# The share of the runs' mean in the new estimate. In holes it is less if the old one had settled.
_SHARE, _SHARE_IN_HOLES, _SHARE_IN_SETTLED_HOLES = 0.9, 0.5, 0.25


@dataclass(frozen=True)
class Shaking:
    """The two runs on from a ``solution`` of linear readings. They work in standard units."""

    solution: Denoised
    denoiser: Denoiser
    gram: Gram
    seed: int

    def annealed(self) -> Result:
        """For rows that favour some frequencies. The runs spread at one σ, which then falls.

        An estimate that is as sharp as the denoiser can make it is kept.
        """
        sigma = self.solution.variance.sqrt()
        start = replace(self._start(), r=self.solution.r, variance=self.solution.variance)
        kicks = self._kicks(_SPREADING_STEPS + _COOLING_STEPS)
        spread = self._run((start, start), sigma, kicks[:_SPREADING_STEPS])
        cooled = self._run(spread, _COOLING * sigma, kicks[_SPREADING_STEPS:])
        share = _SHARE * (~self.solution.at_the_limit()).to(sigma)
        return self._result(start.x.lerp(self._ends(cooled).mean(0), share), self._ends(spread))

    def melted(self) -> Result:
        """For rows that leave holes, which the runs first melt."""
        sigma = self.solution.variance.sqrt()
        start = replace(self._start(), variance=torch.full_like(sigma, _MELTING_SIGMA**2))
        last = sigma.clamp(*_LAST_SIGMAS_IN_HOLES)
        ends = self._ends(self._run((start, start), last, self._kicks(_STEPS_IN_HOLES)))
        settled = self.solution.result.converged[:, None]
        share = torch.where(settled, _SHARE_IN_SETTLED_HOLES, _SHARE_IN_HOLES).to(ends)
        return self._result(start.x.lerp(ends.mean(0), share), ends)

    def _start(self) -> Splitting:
        channel, x = self.solution.channel, self.solution.result.x / self.denoiser.std
        assert isinstance(channel, GaussianChannel)
        return Splitting.of(replace(channel, declared=True), x, self.gram)

    def _kicks(self, steps: int) -> Tensor:
        noise = normal(steps, self.denoiser.n, seed=self.seed, purpose="shaking")
        return noise.to(self.solution.r)

    def _run(self, pair: Pair, last: Tensor, kicks: Tensor) -> Pair:
        """The ``pair`` after a step for each of the ``kicks``, in which σ moves on to ``last``."""
        up, down = pair
        factor = up.factor_to(last, len(kicks))
        for kick in kicks:
            up = up.stepped(self.denoiser, factor, kick)
            down = down.stepped(self.denoiser, factor, -kick)
        return up, down

    def _ends(self, pair: Pair) -> Tensor:
        """``(2, B, n)``: the two estimates, made to agree with the readings."""
        doubt = self._stated_error()[:, None] / (self.denoiser.n * self.denoiser.std**2)
        return torch.stack([view.fitted(view.x, doubt.clamp_min(LEAST_SIGMA**2)) for view in pair])

    def _result(self, x: Tensor, ends: Tensor) -> Result:
        """The result with the estimate ``x``, and no smaller an error than the ``ends`` show."""
        std = self.denoiser.std
        error = self._stated_error().maximum((std * ends).var(0).sum(1))
        return replace(self.solution.result, x=std * x, expected_error=error)

    def _stated_error(self) -> Tensor:
        assert self.solution.result.expected_error is not None
        return self.solution.result.expected_error
