"""Make a denoised estimate agree with readings that are products plus noise.

Message passing stops a little early, and its safeguards act as noise. One exact regression takes
up whatever it left in the readings.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from genprior.channels import GaussianChannel
from genprior.denoisers.base import Denoiser
from genprior.solvers.messages.iteration import Denoised
from genprior.solvers.messages.regression import Regression, exact
from genprior.solvers.solution import Solution

_BISECTIONS = 12
_ERROR_OVER_MISS = 1.15  # both squared, as found on training images
_FACTORS = (1e-8, 1e4)  # between which v is sought


def finished(
    solution: Denoised, denoiser: Denoiser, regression: Regression, rival: Solution | None
) -> Denoised:
    """Regress on the Gaussian prior N(a, v·C) that would have denoised as ``denoiser`` did.

    Its Wiener filter takes r to x if a = x + v·C·(x − r)/σ², and v gives it the same divergence.
    """
    channel, result = solution.channel, solution.result
    assert isinstance(channel, GaussianChannel)
    assert result.expected_error is not None
    x, r, variance = exact(result.x) / denoiser.std, exact(solution.r), exact(solution.variance)
    error = exact(result.expected_error)[:, None] / denoiser.std**2
    covariance = regression.covariance

    v = _matching_factor(exact(covariance.eigenvalues()), variance, error)
    pull = covariance.times(v * (x - r) / variance, power=0.5)
    centre = x + covariance.times(regression.gram.measured(pull), power=0.5)

    miss = regression.miss(channel, centre)
    v, noise = regression.variances(channel, miss, v)
    if rival is not None:  # a network can pass noise off as signal, where a Gaussian cannot
        assert isinstance(rival.channel, GaussianChannel)
        noise = noise.maximum(exact(rival.channel.noise))
    x = centre + regression.step(miss, v, noise)
    at_the_limit = solution.at_the_limit()
    if at_the_limit.any():
        measured = _measured_error(solution, regression, noise)
        error = error.minimum(measured).where(at_the_limit, error)
    result = replace(
        result,
        x=(x * denoiser.std).to(result.x),
        expected_error=(error[:, 0] * denoiser.std**2).to(result.x),
    )
    return replace(solution, result=result, channel=replace(channel, noise=noise.to(channel.y)))


def _measured_error(solution: Denoised, regression: Regression, noise: Tensor) -> Tensor:
    """The error that the forecasts' misses show, less the part that the regression takes up.

    At the least σ that it knows, a denoiser is told of more noise than there is, and so it
    overstates its error.
    """
    channel = solution.channel
    squares = channel.live * (channel.y - solution.forecast).square()
    error = _ERROR_OVER_MISS * exact(squares.sum(1, keepdim=True) / channel.count)
    v = (error / regression.operator.n).clamp_min(torch.finfo(channel.y.dtype).eps ** 2)
    return regression.error(v, noise)[:, None]


def _matching_factor(eigenvalues: Tensor, variance: Tensor, error: Tensor) -> Tensor:
    """The v at which the Wiener filter of v·C leaves this squared ``error``, by bisection."""
    low, high = (torch.full_like(error, math.log(end)) for end in _FACTORS)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        prior = middle.exp() * eigenvalues
        too_wide = (prior * variance / (prior + variance)).sum(1, keepdim=True) > error
        low, high = low.where(too_wide, middle), middle.where(too_wide, high)
    return ((low + high) / 2).exp()
