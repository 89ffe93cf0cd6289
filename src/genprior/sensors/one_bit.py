"""The sensor that keeps only the sign of each product."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from genprior.channels import EqualRows, SignChannel
from genprior.channels.centring import centred
from genprior.channels.signs import fit_flip_prob
from genprior.core.batches import Batch
from genprior.core.randomness import stream
from genprior.inputs import Array, check_number, widest
from genprior.operators import Operator
from genprior.sensors.base import Sensor
from genprior.sensors.edges import Edges
from genprior.sensors.likelihood import Likelihood
from genprior.sensors.linear import GaussianNoise, check_noise_std
from genprior.sensors.problem import Problem


@dataclass(frozen=True, eq=False)
class NoisySigns(Likelihood, Batch):
    """y = ±sign(z − t + N(0, ``noise_std``²)), flipped with chance ``flip_prob``."""

    noise_std: float | None
    flip_prob: float | None
    thresholds: Edges | None = None

    def sample(self, z: Tensor, seed: int) -> Tensor:
        """The ±1 bits."""
        positive = self._heights(GaussianNoise(self.noise_std).sample(z, seed), "x") > 0
        if self.flip_prob:
            flips = stream(seed, "flips")
            draws = torch.rand(positive.shape, generator=flips, dtype=torch.float32, device="cpu")
            positive ^= draws.to(z.device) < self.flip_prob
        return 2 * positive.to(z.dtype) - 1

    def _heights(self, z: Tensor, name: str) -> Tensor:
        return z if self.thresholds is None else z - self.thresholds.beside(z, name)[..., 0]

    def log_prob(self, y: Tensor, z: Tensor) -> Tensor:
        """The probit likelihood with flips. With no noise it is a step."""
        heights = self._heights(z, "z")
        log_prob: Tensor
        if self.noise_std:
            margins = y * heights.to(widest(z.device)) / self.noise_std
            log_prob = torch.special.log_ndtr(margins).to(z.dtype)
        else:
            log_prob = ((heights > 0) == (y > 0)).to(z.dtype).log()
        if not self.flip_prob:
            return log_prob
        return (self.flip_prob + (1 - 2 * self.flip_prob) * log_prob.exp()).log()

    def read(self, y: Tensor) -> Tensor:
        """``y``, given as ±1, as 0/1 or as booleans, as checked ±1 bits."""
        positive, zero, negative = y == 1, y == 0, y == -1
        is_bit = positive | zero | negative
        if not is_bit.all():
            raise ValueError(
                f"y must hold bits (±1, 0/1 or booleans) for a one-bit sensor, but has the value "
                f"{y[~is_bit][0]:g}. Pass y > threshold, such as y > 0, or use Linear for "
                "real-valued measurements"
            )
        if zero.any() and negative.any():
            raise ValueError(
                "y mixes −1, 0 and 1, so its coding is ambiguous: use ±1 or 0/1 throughout. "
                "If the zeros are sign(0), pass y > 0"
            )
        if self.thresholds is not None:
            self.thresholds.check_readings(y)
        return 2 * positive.to(y.dtype) - 1

    def channel(self, y: Tensor, rows: EqualRows) -> SignChannel:
        """Quadrature fails on a step, so this has closed forms."""
        rows, mean_row = centred(rows)
        noise = ((self.noise_std or 0) / rows["unit"]).square().to(y)
        edges, thresholds = self.thresholds, None
        differ = edges is not None and edges.differ_by_row
        if edges is not None and edges.values.any():
            thresholds = (edges.beside(y, "y")[..., 0] / (rows["unit"] * rows["sizes"])).to(y)
        return SignChannel(
            y=y * rows["live"],
            **rows,
            thresholds=thresholds,
            keeps_amplitude=thresholds is not None and (mean_row is None or differ),
            waiting=torch.full_like(noise, differ, dtype=torch.bool),
            mean_row=mean_row,
            offset=torch.zeros_like(noise),
            declared_thresholds=edges is not None,
            learns_offset=edges is None or edges.vary,
            declared_noise=noise,
            declared_flips=self.flip_prob,
            noise=noise,
            flip_prob=torch.full_like(noise, fit_flip_prob(self.flip_prob)),
            widening=torch.ones_like(noise),
        ).pooled()


def check_flip_prob(flip_prob: float | None) -> float | None:
    """``flip_prob`` if it is ``None`` or a chance below one half."""
    if flip_prob is None:
        return None
    chance = check_number(flip_prob, "flip_prob", zero_ok=True)
    if chance >= 0.5:
        raise ValueError(
            f"flip_prob must be below 0.5, not {chance}: at 0.5 the bits say nothing "
            "about the signal. It is the chance of a wrong bit, 1 − α"
        )
    return chance


class OneBit(Sensor):
    """The sensor ``y = η · sign(A x − thresholds + noise)``.

    Each η is −1 with probability ``flip_prob`` and +1 otherwise, and sign(0) = −1. Without
    thresholds this is (1), (9) and (19) of the one-bit paper.

    Parameters
    ----------
    A
        ``(m, n)``, or ``(B, m, n)`` with one matrix a signal. Any scale. It is copied.
    thresholds
        A number, ``(m,)``, ``(B, 1)`` or ``(B, m)``, in the units of ``A @ x``. They make the
        amplitude measurable, so an error in one common threshold becomes an error of amplitude:
        declare only what you have measured.
        ``None`` means not known: `measure` compares with zero, and `recover` learns
        one offset for all rows of a signal. It does so too beside thresholds that scatter by more
        than their mean. The papers' algorithms refuse thresholds other than zero.
    noise_std
        The standard deviation of the Gaussian noise before the sign, in the units of ``A @ x``.
    flip_prob
        Below 0.5. The paper's α is ``1 - flip_prob``. For both kinds of noise ``None`` means not
        known: `measure` adds none, the papers' algorithms assume none and `recover` estimates it.

    Examples
    --------
    >>> gp.OneBit([[1, 0], [0, 1], [1, 1]]).measure([2, -2]).tolist()
    [1.0, -1.0, -1.0]
    >>> gp.OneBit([[1, 0], [0, 1], [1, 1]], thresholds=[3, -3, -1]).measure([2, -2]).tolist()
    [-1.0, 1.0, 1.0]
    """

    likelihood: NoisySigns

    def __init__(
        self,
        A: Array | Operator,
        *,
        thresholds: Array | None = None,
        noise_std: float | None = None,
        flip_prob: float | None = None,
    ) -> None:
        super().__init__(A, NoisySigns(check_noise_std(noise_std), check_flip_prob(flip_prob)))
        if thresholds is not None:
            edges = Edges.of_thresholds(thresholds, self.operator)
            self.likelihood = replace(self.likelihood, thresholds=edges)

    def __repr__(self) -> str:
        noise = f"noise_std={self.noise_std}, flip_prob={self.flip_prob}"
        thresholds = "" if self.thresholds is None else "with thresholds, "
        return f"OneBit(m={self.m}, n={self.n}, {thresholds}{noise})"

    def check_as_published(self) -> None:
        """The papers compare every product with zero."""
        if self.thresholds is not None and self.thresholds.any():
            raise ValueError(
                "this method is for y = sign(Ax), but the sensor has thresholds: use recover"
            )

    @property
    def thresholds(self) -> Tensor | None:
        """The declared thresholds, as ``(m,)`` or ``(B, m)``."""
        edges = self.likelihood.thresholds
        return None if edges is None else edges.values[..., 0]

    @property
    def noise_std(self) -> float | None:
        """The declared deviation of the noise before the sign."""
        return self.likelihood.noise_std

    @property
    def flip_prob(self) -> float | None:
        """The declared chance of a wrong bit."""
        return self.likelihood.flip_prob


def back_projected(problem: Problem, norm: float) -> Tensor:
    """``b = Aᵀy / (λm)`` for a `OneBit` sensor's problem; see `genprior.losses.back_projection`."""
    signs = problem.likelihood
    assert isinstance(signs, NoisySigns)
    noise = ((signs.noise_std or 0) / norm / problem.scale).to(problem.y.dtype)
    attenuation = (1 - 2 * (signs.flip_prob or 0)) * math.sqrt(2 / math.pi) / (1 + noise**2).sqrt()
    return problem.adjoint(problem.y) / (attenuation * problem.m)
