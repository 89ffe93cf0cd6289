"""Forecast readings behind a mask from the other readings alone.

There the solver's own forecasts partly echo the readings, so even shuffled ones seem foreseen.
Hiding rows from it costs several more runs. That is spent only on signals whose measured
neighbours look unrelated.
"""

import math
from dataclasses import replace

import torch
from torch import Tensor

from genprior.channels import GaussianChannel
from genprior.core.randomness import normal
from genprior.denoisers.base import Denoiser
from genprior.denoisers.networks import LEAST_SIGMA
from genprior.operators.gram import Gram
from genprior.solvers.messages.iteration import Denoised
from genprior.solvers.messages.splitting import Splitting

_LEAST_CORRELATION, _LEAST_PAIRS = 0.3, 30  # of measured neighbours, without noise
_MOST_COLOURS = 4  # an axis this short holds no neighbours
_FOLDS, _STEPS = 3, 6
_HIGHEST_LAST_SIGMA = 2.0  # in spreads of an entry
_DEVIATIONS = 3  # of a correlation that is not chance


def cross_validated(solution: Denoised, denoiser: Denoiser, gram: Gram) -> Denoised:
    """``solution``, with honest forecasts where the other readings tell nothing of a reading."""
    assert isinstance(solution.channel, GaussianChannel)
    odd = _have_unrelated_neighbours(solution.channel, denoiser.shape)
    if not len(rows := odd.nonzero()[:, 0]):
        return solution
    suspects = solution[rows]
    y = suspects.channel.y
    folds = normal(y.shape[1], seed=0, purpose="folds").argsort().to(y.device) % _FOLDS
    forecast = torch.empty_like(y)
    for fold in range(_FOLDS):
        hidden = folds == fold
        forecast[:, hidden] = _products_without(hidden, suspects, denoiser, gram[rows])[:, hidden]

    # These short runs are rough. So they overrule the solver only if they foresee nothing at all.
    correlation = torch.cosine_similarity(_centred(y), _centred(forecast))
    foreseen = correlation > _DEVIATIONS / math.sqrt(y.shape[1])
    forecast = suspects.forecast.where(foreseen[:, None], forecast)
    return replace(solution, forecast=solution.forecast.index_put((rows,), forecast))


def _centred(values: Tensor) -> Tensor:
    return values - values.mean(1, keepdim=True)


def _have_unrelated_neighbours(channel: GaussianChannel, shape: tuple[int, ...]) -> Tensor:
    """``(B,)``: whether measured entries that touch along some axis are hardly correlated."""
    A = channel.operator
    flat = A.apply(channel.y.new_ones(len(channel), A.n))
    level = (channel.y * flat).sum(1, keepdim=True) / flat.square().sum(1, keepdim=True)
    varying = channel.y - level * flat
    values = (A.adjoint(varying) / A.n).unflatten(1, shape)  # 0 in the holes
    seen = (A.adjoint(flat) / A.n).clamp(0, 1).unflatten(1, shape)
    noise = channel.noise.mean(1) if channel.declared else 0
    signal_share = (1 - noise / varying.square().mean(1)).clamp_min(0)

    unrelated = torch.zeros_like(level[:, 0], dtype=torch.bool)
    for axis, side in enumerate(shape, start=1):
        if side > _MOST_COLOURS:
            pairs = (seen * seen.roll(1, axis)).flatten(1)
            products = (values * values.roll(1, axis)).flatten(1)
            correlation = products.sum(1) / (pairs * values.square().flatten(1)).sum(1)
            is_clear = signal_share.square() * pairs.sum(1) >= _LEAST_PAIRS
            unrelated |= is_clear & (correlation < _LEAST_CORRELATION * signal_share)
    return unrelated


def _products_without(hidden: Tensor, solution: Denoised, denoiser: Denoiser, gram: Gram) -> Tensor:
    """The products of a short run from the prior's mean, in which ``hidden`` rows have no say."""
    channel, std = solution.channel, denoiser.std
    assert isinstance(channel, GaussianChannel)
    A = channel.operator
    view = Splitting.of(replace(channel, declared=True), denoiser.mean / std, gram)
    last = solution.variance.sqrt().clamp(LEAST_SIGMA, _HIGHEST_LAST_SIGMA)
    factor = (last / view.variance.sqrt()) ** (1 / _STEPS)
    for _ in range(_STEPS):
        centre = view.x - factor * (view.r - view.x)  # from which `cooled` takes its misses
        view = replace(view, site=view.site.where(~hidden, A.apply(centre)))
        view = view.cooled(factor, relaxation=1)
        x, _ = denoiser.step(std * view.r, std * view.variance.sqrt(), None)
        view = replace(view, x=x / std)
    return A.apply(view.x)
