"""Whether the rows mix a signal, so that the error which they leave looks like white noise."""

import math
from itertools import product

from genprior.channels.base import Channel
from genprior.core.randomness import normal
from genprior.operators.gram import Gram

_UNEVEN_LEVERAGE = 0.25
_MOST_AXES = 3
_PROBED_ENTRIES, _MOST_PROBES = 10_000, 16  # a small signal needs several draws of the noise
_CORRELATION, _DEVIATIONS = 0.2, 4  # the most that counts as white, and a margin for chance


def colours_noise(channel: Channel, shape: tuple[int, ...]) -> bool:
    """Whether neighbouring entries of Aᵀ·noise are correlated, in any direction.

    They are if the rows favour some frequencies, as a blur does.
    """
    A = channel.operator
    probes = min(math.ceil(_PROBED_ENTRIES / A.n), _MOST_PROBES, A.m)
    v = A.adjoint(normal(1, probes, A.m, seed=0, purpose="colour").to(channel.y))
    v = (v - v.mean(-1, keepdim=True)).reshape(-1, *shape)
    most = (_CORRELATION + _DEVIATIONS / math.sqrt(probes * A.n)) * v.square().sum()
    axes = tuple(axis for axis, side in enumerate(shape, start=1) if side > 1)[-_MOST_AXES:]
    steps = (step for step in product((-1, 0, 1), repeat=len(axes)) if step > (0,) * len(axes))
    return any((v * v.roll(step, axes)).sum().abs() > most for step in steps)


def leaves_holes(gram: Gram, n: int) -> bool:
    """Whether the rows of most matrices see some entries fully and others not at all.

    An entry's leverage is the share of it that lies in the span of the rows. Their variance is
    p(1 − p) for a mask that keeps the share p, and near zero for rows that mix all entries.
    """
    variance, share = gram.leverage()
    incomplete = gram.counts.sum(-1).round() < n
    uneven = incomplete & (variance > _UNEVEN_LEVERAGE * share * (1 - share))
    return bool(uneven.float().mean() > 0.5)
