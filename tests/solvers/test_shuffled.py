"""Behind a mask, readings in the wrong order are flagged, and sound ones are left as they are."""

import numpy as np
import pytest
import torch
from torch import nn

import genprior as gp
from genprior.solvers.messages import cross_validation, method

pytestmark = pytest.mark.filterwarnings("ignore:.*do not predict")

SHAPE, COUNT, NOISE = (28, 28), 6, 0.01
RNG = np.random.default_rng(0)
KEPT = RNG.random(SHAPE) < 0.5
ORDER = RNG.permutation(KEPT.sum())
MASK = gp.operators.mask(KEPT)
DIGITS = gp.datasets.load("mnist", "test")[:COUNT]
PRIOR = gp.denoisers.pretrained("mnist")
BOARD = (-1.0) ** (torch.arange(28)[:, None] + torch.arange(28)).flatten()


@pytest.mark.parametrize("gain", [1, 255])
@pytest.mark.parametrize("noise_std", [None, NOISE])
def test_only_the_shuffled_signals_of_a_batch_are_flagged(noise_std, gain):
    y = gp.Linear(MASK, noise_std=NOISE).measure(DIGITS)
    y[1::2] = y[1::2, ORDER]
    sensor = gp.Linear(MASK, noise_std=noise_std and gain * noise_std)
    assert gp.recover(gain * y, sensor, PRIOR).explained.tolist() == [True, False] * 3


def test_each_signal_may_have_its_own_mask():
    rng = np.random.default_rng(1)
    A = torch.stack([torch.eye(784)[np.sort(rng.permutation(784)[:392])] for _ in range(4)])
    sensor = gp.Linear(A, noise_std=NOISE)
    y = sensor.measure(DIGITS[:4])
    y[2:] = y[2:, rng.permutation(392)]
    assert gp.recover(y, sensor, PRIOR).explained.tolist() == [True, True, False, False]


def test_a_shuffled_colour_photograph_is_flagged():
    x, rng = gp.datasets.photo("coffee")[100:148, 200:248], np.random.default_rng(1)
    sensor = gp.Linear(gp.operators.mask(rng.random(x.shape) < 0.5), noise_std=NOISE)
    y = sensor.measure(x)
    both = torch.stack([y, y[rng.permutation(len(y))]])
    prior = gp.denoisers.pretrained("photos", shape=x.shape)
    assert gp.recover(both, sensor, prior, progress=False).explained.tolist() == [True, False]


class Chequered(nn.Module):
    """Denoises digits of which every other pixel is negated."""

    def forward(self, r, sigma):
        return BOARD * PRIOR(BOARD * r, sigma)


def test_rough_signals_that_the_prior_knows_pass():
    examples = gp.datasets.load("mnist", "train")[:500]
    prior, sensor = gp.Denoiser(Chequered(), BOARD * examples), gp.Linear(MASK, noise_std=NOISE)
    assert gp.recover(sensor.measure(BOARD * DIGITS), sensor, prior).explained.all()


def test_the_estimates_do_not_change(monkeypatch):
    sensor = gp.Linear(MASK, noise_std=NOISE)
    y = sensor.measure(DIGITS[:2])[:, ORDER]
    tested = gp.recover(y, sensor, PRIOR)
    monkeypatch.setattr(method, "cross_validated", lambda solution, *_: solution)
    assert torch.equal(tested.x, gp.recover(y, sensor, PRIOR).x)


def test_a_smooth_picture_costs_no_further_runs(monkeypatch):
    monkeypatch.delattr(cross_validation, "_products_without")
    sensor = gp.Linear(MASK, noise_std=NOISE)
    assert gp.recover(sensor.measure(DIGITS), sensor, PRIOR).explained.all()
