"""The whole recovery with a denoiser: iterate, safeguard, finish, and blend with the Gaussian."""

from dataclasses import dataclass, replace
from functools import cached_property

import torch

from genprior.channels import Channel, GaussianChannel
from genprior.channels.whiteness import colours_noise, leaves_holes
from genprior.core.batches import Rows
from genprior.core.result import Result
from genprior.denoisers.base import Denoiser
from genprior.denoisers.closed_form import gaussian_of, is_gaussian
from genprior.operators.choice import gram_of
from genprior.operators.gram import Gram
from genprior.solvers.messages.blending import blended
from genprior.solvers.messages.cross_validation import cross_validated
from genprior.solvers.messages.finishing import finished
from genprior.solvers.messages.iteration import Denoised, Settings, iterate
from genprior.solvers.messages.regression import Regression
from genprior.solvers.messages.shaking import Shaking
from genprior.solvers.messages.splitting import Splitting
from genprior.solvers.messages.views import Gamp, Vamp, View, looks_independent
from genprior.solvers.messages.wiener import wiener_estimate
from genprior.solvers.safeguards.readings import Expectation
from genprior.solvers.safeguards.verdict import safeguarded
from genprior.solvers.solution import Solution

_TRUST_IN_HOLES = 0.5  # no reading can test what a network puts there


@dataclass
class Method:
    """Recovers signals that share the operator of ``channel``, which it decomposes at most once."""

    channel: Channel
    denoiser: Denoiser
    settings: Settings

    def solve(self, channel: Channel) -> Result:
        """The result for some of the signals."""
        mean, n, std = self.denoiser.mean / self.denoiser.std, self.denoiser.n, self.denoiser.std
        prior = Expectation(mean, n, self.denoiser.shape, std)
        if not self.settings.onsager:  # a demonstration, which nothing should mend
            return safeguarded(channel, prior, self._passed)
        if is_gaussian(self.denoiser):
            result = safeguarded(channel, replace(prior, trusted=True), self._gaussian)
        else:
            result = safeguarded(channel, prior, self._mended, self._filled)
        if not channel.keeps_amplitude:
            result = _with_norm_error(result, self.denoiser.norm_doubt)
        return _with_final_iterate(result, self.settings)

    def _passed(self, channel: Channel, rows: Rows) -> Denoised:
        if not self._splits:
            return iterate(self.first_view(channel, rows), self.denoiser, self.settings)
        assert self._gram is not None
        view = Splitting.of(channel, self.denoiser.mean / self.denoiser.std, self._gram[rows])
        settings = replace(self.settings, damping=self.settings.damping or 1)
        return iterate(view, self.denoiser, settings)

    def _mended(self, channel: Channel, rows: Rows) -> Solution:
        """Message passing, made to agree with linear readings and blended with the Gaussian."""
        solution = self._passed(channel, rows)
        rival = self._gaussian(channel, rows) if self._knows_covariance else None
        if isinstance(channel, GaussianChannel):
            solution = finished(solution, self.denoiser, self._regression[rows], rival)
        return solution if rival is None else blended(solution, rival)

    def _gaussian(self, channel: Channel, rows: Rows) -> Solution:
        """The recovery with the Gaussian prior of the denoiser's mean and covariance."""
        if isinstance(channel, GaussianChannel):
            return wiener_estimate(channel, self.denoiser, self._regression[rows])
        return iterate(self.first_view(channel, rows), self._gaussian_prior, self.settings)

    def _filled(self, solution: Solution) -> Solution:
        """Shake what splitting has put where the rows do not look.

        In holes the Gaussian's exact answer gets a share too, and odd readings are tested anew.
        """
        if not self._splits:
            return solution
        assert isinstance(solution, Denoised)
        assert self._gram is not None
        if self.has_holes:
            solution = cross_validated(solution, self.denoiser, self._gram)
        shaking = Shaking(solution, self.denoiser, self._gram, self.settings.seed)
        result = shaking.melted() if self.has_holes else shaking.annealed()
        if self.has_holes and self._knows_covariance:
            assert isinstance(solution.channel, GaussianChannel)
            exact = self._gaussian(replace(solution.channel, declared=True), slice(None))
            result = replace(result, x=exact.result.x.lerp(result.x, _TRUST_IN_HOLES))
        return replace(solution, result=result)

    @cached_property
    def _splits(self) -> bool:
        """Whether linear readings come from rows that do not mix."""
        if not isinstance(self.channel, GaussianChannel) or self._gram is None:
            return False
        return self._colours_noise or self.has_holes

    @cached_property
    def _colours_noise(self) -> bool:
        return colours_noise(self.channel, self.denoiser.shape)

    @cached_property
    def has_holes(self) -> bool:
        """Whether the rows see some entries fully and others not at all."""
        return self._gram is not None and leaves_holes(self._gram, self.denoiser.n)

    @property
    def _knows_covariance(self) -> bool:
        return len(self.denoiser.covariance.axes) > 0

    def first_view(self, channel: Channel, rows: Rows) -> View:
        """The view of the signals in ``rows`` before any reading is used."""
        mean = self.denoiser.mean / self.denoiser.std
        if self._gram is None:
            return Gamp.start(channel, mean, onsager=self.settings.onsager)
        return Vamp.start(channel, mean, self._gram[rows])

    @cached_property
    def _gram(self) -> Gram | None:
        if not self.settings.onsager:
            return None
        # Fourier samples can have the norm of independent entries by accident.
        if looks_independent(self.channel) and not self._colours_noise:
            return None
        return gram_of(self.channel.operator)

    @cached_property
    def _regression(self) -> Regression:
        assert isinstance(self.channel, GaussianChannel)
        return Regression.of(self.channel, self.denoiser.covariance)

    @cached_property
    def _gaussian_prior(self) -> Denoiser:
        return gaussian_of(self.denoiser.moments, self.denoiser.covariance)


def _with_norm_error(result: Result, norm_doubt: float) -> Result:
    """Message passing knows its error in direction. Signs leave one in the norm too."""
    assert result.expected_error is not None
    in_norm = norm_doubt**2 * result.x.square().sum(1)
    return replace(result, expected_error=result.expected_error + in_norm)


def _with_final_iterate(result: Result, settings: Settings) -> Result:
    """``result``, whose history ends at its estimate from the last iteration on."""
    if not settings.history:
        return result
    final = result.x[:, None].expand(-1, settings.iterations, -1)
    steps = torch.arange(1, settings.iterations + 1, device=final.device)
    ended = (steps >= result.iterations[:, None])[..., None]
    return replace(
        result, history=final if result.history is None else final.where(ended, result.history)
    )
