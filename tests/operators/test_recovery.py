"""`recover` through an operator gives what it gives through the operator's matrix."""

import numpy as np
import pytest
import scipy.sparse
import torch

import genprior as gp
from genprior import operators
from genprior.channels.whiteness import colours_noise
from genprior.core.examples import Moments
from genprior.operators import choice
from genprior.sensors import Problem

SHAPE, N = (14, 14), 196
RNG = np.random.default_rng(0)
KEEP = RNG.random(SHAPE) < 0.4
KEEP[:2, :2] = True
KERNEL = [[0.1, 0.2], [0.3, 0.4]]


def halved(rows):
    return torch.nn.functional.avg_pool2d(rows.view(-1, 1, 28, 28), 2).flatten(1)


EXAMPLES = halved(gp.datasets.load("mnist", "train")).view(-1, *SHAPE)
X = halved(gp.datasets.load("mnist", "test")[:3])


class Threshold(torch.nn.Module):
    def forward(self, r, sigma):
        return torch.nn.functional.softplus(r / sigma[:, None, None] - 1, 3) * sigma[:, None, None]


DIGITS = gp.generators.pretrained("mnist")
HALVE = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(784, N, bias=False))
HALVE[1].weight.data = halved(torch.eye(784)).T.contiguous()
PRIORS = {
    "generator": gp.Generator(torch.nn.Sequential(DIGITS.module, HALVE), DIGITS.latent_dim),
    "denoiser": gp.Denoiser(Threshold(), EXAMPLES[:100]),
    "gaussian": gp.denoisers.gaussian(EXAMPLES),
}
OPERATORS = {
    "scrambled": operators.scrambled(100, N),
    "stacked": operators.scrambled(300, N),
    "mask": operators.mask(KEEP),
    "fourier": operators.fourier(KEEP),
    "hadamard": operators.hadamard(np.arange(256) < 120),
    "blur": operators.blur(KERNEL, SHAPE),
    "valid blur": operators.blur(KERNEL, SHAPE, wrap=False),
    "sparse": operators.as_operator(scipy.sparse.random(120, N, 0.1, rng=RNG)),
}
WALSH = OPERATORS["hadamard"]
OPERATORS["hadamard"] = gp.Operator(
    lambda x: WALSH.apply(torch.nn.functional.pad(x, (0, 256 - N))),
    lambda v: WALSH.adjoint(v)[:, :N],
    shape=(120, N),
)

pytestmark = pytest.mark.filterwarnings("ignore:.*do not predict")


def assert_alike(kind, operator, prior, noise_std, share=0.01):
    """The two estimates differ by a small ``share`` of their error."""
    y = kind(operator, noise_std=0.02).measure(X)
    ours, dense = (
        gp.recover(y, kind(A, noise_std=noise_std), prior) for A in (operator, operator.dense())
    )
    # `Threshold` has no scale of its own, so from signs it finds a direction and no amplitude.
    score = gp.nmse if kind is gp.OneBit else gp.mse
    assert score(ours.x, dense.x).sum() < share * score(dense.x, X).sum()
    assert torch.equal(ours.explained, dense.explained)
    if kind is gp.Linear or prior is not PRIORS["denoiser"]:
        torch.testing.assert_close(ours.expected_error, dense.expected_error, rtol=0.25, atol=0)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("name", OPERATORS)
def test_linear_readings(name, prior):
    assert_alike(gp.Linear, OPERATORS[name], PRIORS[prior], 0.02)


@pytest.mark.parametrize("name", ["scrambled", "stacked"])
@pytest.mark.parametrize("kind", [gp.Linear, gp.OneBit])
def test_unknown_noise(kind, name):
    assert_alike(kind, OPERATORS[name], PRIORS["denoiser"], None)


@pytest.mark.parametrize("noise_std", [0.02, None])
@pytest.mark.parametrize("name", ["stacked", "valid blur"])
def test_conjugate_gradients(name, noise_std, monkeypatch):
    monkeypatch.setattr(choice, "_FEW_ROWS", 0)
    share = 0.01 if noise_std else 0.1  # noise is learned from a spectrum that is only estimated
    assert_alike(gp.Linear, OPERATORS[name], PRIORS["denoiser"], noise_std, share)


def test_a_matrix_of_a_billion_entries_is_never_formed():
    n, calls = 60_000, []
    x = (torch.arange(n) % 50 == 0).float()
    fast = operators.scrambled(n // 3, n)

    def adjoint(v):
        calls.append(len(v))
        return fast.adjoint(v)

    sensor = gp.Linear(gp.Operator(fast.apply, adjoint, shape=fast.shape))
    prior = gp.Denoiser(Threshold(), torch.stack([x.roll(k).view(1, n) for k in range(50)]))
    result = gp.recover(sensor.measure(x), sensor, prior)
    assert gp.nmse(result.x, x) < 1e-3
    assert sum(calls) < sensor.m / 20


def test_a_taste_for_low_frequencies_is_noticed_in_every_draw():
    odds = 1 + (np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(28)])) / 0.15) ** 2
    for draw in np.random.default_rng(0).random((10, 28, 28)):
        sensor = gp.Linear(operators.fourier(draw * odds < 1))
        channel = Problem.pose(sensor.measure(torch.ones(784)), sensor).channel(1)
        assert colours_noise(channel, (28, 28))


def test_rows_that_favour_some_frequencies_are_noticed():
    def colours(A):
        sensor = gp.Linear(A)
        return colours_noise(Problem.pose(sensor.measure(X), sensor).channel(1), SHAPE)

    kernels = [np.ones((3, 3)), np.eye(5), np.eye(5)[::-1].copy(), [[1, -2, 1]]]
    assert all(colours(operators.blur(kernel, SHAPE)) for kernel in kernels)
    assert colours(operators.fourier(np.abs(np.fft.fftfreq(14)) < 0.2 * np.ones(SHAPE)))
    others = [OPERATORS[name] for name in ("scrambled", "mask", "fourier", "sparse")]
    assert not any(map(colours, [*others, gp.gaussian_matrix(100, N) > 0]))


class Smooth(torch.nn.Module):
    """The exact denoiser of a stationary Gaussian field, whose entries have variance 1."""

    POWER = 1 / (0.01 + np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(14)])) ** 2)
    POWER = torch.tensor(POWER / POWER.mean()).float()

    def forward(self, r, sigma):
        kept = self.POWER / (self.POWER + sigma[:, None, None] ** 2)
        return torch.fft.ifft2(kept * torch.fft.fft2(r)).real


@pytest.mark.parametrize("name", ["mask", "blur", "valid blur"])
def test_splitting_finds_the_posterior_mean_of_a_gaussian_field(name):
    root = torch.fft.ifft2(Smooth.POWER.sqrt() * torch.fft.fft2(torch.eye(N).view(N, *SHAPE)))
    root = root.real.flatten(1)
    x, A = gp.gaussian_matrix(40, N) @ root, OPERATORS[name].dense()
    sensor = gp.Linear(OPERATORS[name], noise_std=0.1)
    y, C = sensor.measure(x), root @ root
    exact = torch.linalg.solve(A @ C @ A.T + 0.01 * torch.eye(len(A)), y.T).T @ A @ C
    result = gp.recover(y, sensor, gp.Denoiser(Smooth(), Moments(torch.zeros(SHAPE), 1.0)))
    assert result.converged.all()
    assert gp.mse(result.x, exact).sum() < 0.05 * gp.mse(exact, x).sum()
    assert 0.5 < result.expected_error.sum() / gp.mse(exact, x).sum() < 2


def test_one_signal_shows_its_steps(capsys, monkeypatch):
    monkeypatch.setattr("genprior.solvers.messages.iteration._SECONDS_BEFORE_A_BAR", 0)
    sensor = gp.Linear(OPERATORS["scrambled"])
    for progress in (True, False):
        gp.recover(sensor.measure(X[0]), sensor, PRIORS["denoiser"], progress=progress)
        assert ("step" in capsys.readouterr().err) == progress


def test_a_prior_with_no_scale_keeps_the_direction_of_signs():
    sensor = gp.OneBit(gp.gaussian_matrix(300, N))
    assert gp.nmse(gp.recover(sensor.measure(X), sensor, PRIORS["denoiser"]).x, X).max() < 0.2
