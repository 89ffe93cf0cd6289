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
    channel = replace(solution.channel[rows], declared=True)
    start = Splitting.of(channel, denoiser.mean / denoiser.std, gram[rows])
    last = solution.variance[rows].sqrt().clamp(LEAST_SIGMA, _HIGHEST_LAST_SIGMA)
    y = channel.y
    folds = normal(y.shape[1], seed=0, purpose="folds").argsort().to(y.device) % _FOLDS
    forecast = torch.empty_like(y)
    for fold in range(_FOLDS):
        hidden = folds == fold
        forecast[:, hidden] = _products_without(hidden, start, denoiser, last)[:, hidden]

    # These short runs are rough. So they overrule the solver only if they foresee nothing at all.
    correlation = torch.cosine_similarity(_centred(y), _centred(forecast))
    foreseen = correlation > _DEVIATIONS / math.sqrt(y.shape[1])
    forecast = solution.forecast[rows].where(foreseen[:, None], forecast)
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


def _products_without(hidden: Tensor, view: Splitting, denoiser: Denoiser, last: Tensor) -> Tensor:
    """The products of a short run down to σ = ``last``, in which ``hidden`` rows have no say."""
    A, factor = view.channel.operator, view.factor_to(last, _STEPS)
    for _ in range(_STEPS):
        centre = view.x - factor * (view.r - view.x)  # from which the step takes its misses
        view = replace(view, site=view.site.where(~hidden, A.apply(centre)))
        view = view.stepped(denoiser, factor)
    return A.apply(view.x)
