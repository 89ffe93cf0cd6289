import math

import numpy as np
import pytest
import torch
from scipy import stats

import genprior as gp

A = gp.gaussian_matrix(30, 6, dtype=torch.float64)
x, truth = gp.gaussian_matrix(4, 6, batch=2, seed=1, dtype=torch.float64)


@pytest.mark.parametrize("flips", [None, 0.2])
def test_correlation_is_a_distance_to_the_back_projection(flips):
    sensor = gp.OneBit(A / A.square().mean().sqrt(), flip_prob=flips)
    y = sensor.measure(truth)
    b = gp.losses.back_projection(y, sensor)
    expected = gp.mse(x, b) - b.square().sum(1)
    torch.testing.assert_close(gp.losses.correlation(x, y, sensor), expected)


def test_back_projection_is_unbiased_under_both_kinds_of_noise():
    signal = torch.tensor([3.0, 0.0, 4.0])
    sensor = gp.OneBit(7 * gp.gaussian_matrix(500, 3, batch=400), noise_std=35, flip_prob=0.1)
    b = gp.losses.back_projection(sensor.measure(signal), sensor, norm=5)
    assert ((b.mean(0) - signal / 5).abs() < 4.5 * b.std(0) / math.sqrt(400)).all()


def test_least_squares():
    y = gp.Linear(A).measure(truth)
    expected = np.linalg.norm((x - truth).numpy() @ A.numpy().T, axis=1) ** 2 / 2
    np.testing.assert_allclose(gp.losses.least_squares(x, y, gp.Linear(A)), expected)


@pytest.mark.parametrize("flips", [0.0, 0.1])
def test_probit_matches_scipy(flips):
    sensor = gp.OneBit(A, noise_std=0.3, flip_prob=flips)
    y = sensor.measure(truth)
    chance = flips + (1 - 2 * flips) * stats.norm.cdf(y * (x @ A.T) / 0.5)
    loss = gp.losses.probit(x, y, sensor, model_std=0.4)
    np.testing.assert_allclose(loss, -np.log(chance).sum(1))


def test_probit_keeps_its_digits_where_a_bit_is_all_but_impossible():
    sensor, signal = gp.OneBit(A, noise_std=1e-3), x[0]
    wrong = -sensor.measure(signal)
    expected = -stats.norm.logcdf(wrong * (A @ signal) / 1e-3).sum()
    assert expected > 1e6
    np.testing.assert_allclose(gp.losses.probit(signal, wrong, sensor), expected)


def test_probit_needs_a_noise_level():
    with pytest.raises(ValueError, match="model_std"):
        gp.losses.probit(x, gp.OneBit(A).measure(x), gp.OneBit(A))
