"""Readings as a bench gives them: other units, wild values, weak rows, the wrong matrix."""

import warnings

import numpy as np
import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import genprior as gp

DIGITS = gp.datasets.load("mnist", "test")
X, A = DIGITS[:6], gp.gaussian_matrix(400, 784)
PRIORS = {
    "generator": gp.generators.pretrained("mnist"),
    "denoiser": gp.denoisers.pretrained("mnist"),
}
G, D = PRIORS.values()
both_priors = pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)
pytestmark = pytest.mark.filterwarnings("error:.*do not predict")


def error(y, sensor, prior, x=X):
    found = gp.recover(y, sensor, prior, progress=False).x
    score = (
        gp.nmse(found, x) if isinstance(sensor, gp.OneBit) else gp.mse(found, x) / gp.mse(0 * x, x)
    )
    return float(score.mean())


def own_error(sensor, prior, x=X):
    return error(sensor.measure(x), sensor, prior, x)


def operator(name, seed):
    rows, other = gp.gaussian_matrix(300, 784, seed=seed, batch=2)
    return {
        "Gaussian": rows,
        "0/1 masks": (rows > 0).float(),
        "uneven rows": rows * other[:, :1].exp(),
        "circulant": torch.stack([rows[0].roll(int(i)) for i in other[0].argsort()[:300]]),
        "empty rows": torch.cat([rows, 0 * other]),
        "repeated rows": torch.cat([rows, -2 * rows[:100]]),
    }[name]


@both_priors
@settings(max_examples=10, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(
    name=st.sampled_from(
        ["Gaussian", "0/1 masks", "uneven rows", "circulant", "empty rows", "repeated rows"]
    ),
    units=st.sampled_from([(1, 0), (255, 0), (2, -1), (3.25, -0.42), (1 / 255, 0), (1.5, 0)]),
    noise=st.sampled_from([0, 0.5]),
    declared=st.booleans(),
    wild=st.booleans(),
    seed=st.integers(0, 200),
)
def test_a_bench_costs_little(prior, name, units, noise, declared, wild, seed):
    (gain, offset), rows, x = units, operator(name, seed), DIGITS[4 * seed : 4 * seed + 4]
    ideal = gp.Linear(rows, noise_std=noise)
    best = gp.mse(gp.recover(ideal.measure(x, seed=seed), ideal, prior).x, x).mean()

    y = gp.Linear(rows, noise_std=gain * noise).measure(gain * x + offset, seed=seed)
    if wild:
        y[:, 7] = -9999 * gain
    found = gp.recover(y, gp.Linear(rows, noise_std=gain * noise if declared else None), prior).x
    assert gp.mse((found - offset) / gain, x).mean() < max(
        1.5 * best, 1e-4 * gp.mse(0 * x, x).mean()
    )


@both_priors
def test_a_fourier_row_that_is_zero_but_for_rounding(prior):
    angles = 2 * np.pi * np.r_[0:199, 392][:, None] * np.arange(784) / 784
    rows = np.r_[np.cos(angles), np.sin(angles)]
    told = gp.Linear(rows, noise_std=0.05)
    y = told.measure(X)
    best = min(error(y, told, prior), error(y[:, :-1], gp.Linear(rows[:-1]), prior))
    assert error(y, gp.Linear(rows), prior) < 1.5 * best
    assert error(y, gp.Linear(rows.astype("f") + 1e-7), prior) < 1.5 * best


@both_priors
def test_uneven_light_needs_no_declared_noise(prior):
    u = np.arange(28) - 13.5
    told = gp.Linear(np.diag(np.exp(-(u[:, None] ** 2 + u**2) / 50).ravel()), noise_std=0.01)
    assert error(told.measure(X), gp.Linear(told.A), prior) < 1.5 * own_error(told, prior)


@both_priors
@pytest.mark.parametrize("kind", [gp.Linear, gp.OneBit])
@pytest.mark.parametrize("extra", [torch.zeros(3000, 784), 1e-4 * A[200:], A[:1].expand(300, -1)])
def test_empty_weak_and_repeated_rows_do_no_harm(prior, kind, extra):
    rows = torch.cat([A[:200], extra])
    y = kind(rows, noise_std=0.5).measure(X)
    assert error(y, kind(rows), prior) < 1.25 * error(y[:, :200], kind(A[:200]), prior)


@pytest.mark.parametrize("gain", [1.1, 1.5])
def test_a_gain_is_learned_and_reported(gain):
    sensor = gp.Linear(A[:200], noise_std=0)
    result = gp.recover(sensor.measure(gain * X), sensor, D)
    assert gp.mse(result.x, gain * X).sum() < 0.001 * (gain * X).square().sum()
    assert result.gain.tolist() == pytest.approx([gain] * len(X), rel=0.02)


@both_priors
def test_sound_readings_are_left_alone(prior):
    sensor = gp.Linear(A, noise_std=0.3)
    result = gp.recover(sensor.measure(DIGITS[:20]), gp.Linear(A), prior)
    assert (result.gain == 1).all()
    assert not result.outliers.any()


@both_priors
def test_declaring_the_noise_of_bits_in_other_units_costs_nothing(prior):
    told = gp.OneBit(A, noise_std=255)
    y = told.measure(255 * X)
    assert error(y, told, prior) < 1.2 * error(y, gp.OneBit(A), prior)


@both_priors
@pytest.mark.parametrize("value", [-999, 9.9e37])
def test_a_wild_reading_is_set_aside(prior, value):
    y = gp.Linear(A).measure(X)
    y[:, 7] = value
    result = gp.recover(y, gp.Linear(A), prior)
    assert result.outliers.nonzero()[:, 1].tolist() == [7] * len(X)
    assert gp.nmse(result.x, X).mean() < max(2 * own_error(gp.Linear(A), prior), 0.001)


@both_priors
@pytest.mark.parametrize("seed", range(2))
def test_behind_a_mask_ink_in_large_units_is_told_from_dead_pixels(prior, seed):
    rng, x = np.random.default_rng(seed), DIGITS[3 * seed : 3 * seed + 3]
    sensor = gp.Linear(gp.operators.mask(rng.random((28, 28)) < 0.5))
    usual = error(sensor.measure(x), sensor, prior, x)
    assert error(sensor.measure(255 * x), sensor, prior, 255 * x) < 2 * usual

    y, dead = sensor.measure(x), torch.from_numpy(rng.random(sensor.m) < 0.08)
    y[:, dead] = -999
    result = gp.recover(y, sensor, prior, progress=False)
    assert result.outliers[:, dead].all()
    assert result.gain.tolist() == [1] * len(x)


def test_readings_that_settle_the_signal_keep_the_priors_units():
    examples = gp.datasets.load("mnist", "train").view(-1, 14, 2, 14, 2).mean((2, 4)).flatten(1)
    prior = gp.denoisers.train_denoiser(examples, epochs=1, progress=False)
    sensor, x = gp.Linear(gp.gaussian_matrix(176, 196)), examples[:100]  # some pixels never vary
    result = gp.recover(sensor.measure(x), sensor, prior, progress=False)
    assert result.gain.tolist() == [1] * len(x)
    assert gp.mse(result.x, x).mean() < 1e-4


@both_priors
def test_a_single_reading_raises_no_alarm(prior):
    sensor = gp.Linear(A[:1])
    assert gp.recover(sensor.measure(X), sensor, prior, progress=False).explained.all()


@both_priors
def test_heavy_tails_cost_no_more_than_dropping_them(prior):
    noise = 0.2 * torch.tensor(np.random.default_rng(0).standard_cauchy(400)).float()
    y, mild = gp.Linear(A).measure(X) + noise, noise.abs() < 2
    assert error(y, gp.Linear(A), prior) < 2 * error(y[:, mild], gp.Linear(A[mild]), prior)


def test_a_relu_network_resists_a_wild_reading():
    network, sensor = gp.generators.random_relu([5, 100, 784]), gp.Linear(A[:100].double())
    x = network.sample(4)
    y = sensor.measure(x)
    y[:2, 7] = -999
    result = gp.recover(y, sensor, network)
    assert gp.nmse(result.x, x).max() < 1e-4
    assert result.outliers[:, 7].tolist() == [True, True, False, False]


@pytest.mark.parametrize("noise_std", [0, None])
@pytest.mark.parametrize("m", [200, 784, 900])
def test_noiseless_readings_are_met(m, noise_std):
    sensor = gp.Linear(gp.gaussian_matrix(m, 784), noise_std=noise_std)
    y = sensor.measure(X)
    found = gp.recover(y, sensor, D).x
    assert (sensor.measure(found) - y).norm() < 1e-5 * y.norm()
    assert gp.nmse(found, X).mean() < (1e-8 if m >= 784 else 1e-3)


def test_noise_on_every_pixel_is_learned_and_removed():
    y = gp.Linear(torch.eye(784), noise_std=0.2).measure(X)
    result = gp.recover(y, gp.Linear(torch.eye(784)), D)
    assert result.noise_std.tolist() == pytest.approx([0.2] * len(X), rel=0.15)
    assert gp.mse(result.x, X).mean() < 1.2 * gp.mse(D(y, 0.2), X).mean()


@both_priors
def test_flips_are_learned(prior):
    rows = gp.gaussian_matrix(1500, 784)
    result = gp.recover(gp.OneBit(rows, flip_prob=0.15).measure(X), gp.OneBit(rows), prior)
    assert float(result.flip_prob.mean()) == pytest.approx(0.15, abs=0.04)


@both_priors
def test_the_expected_error_is_near_the_true_one(prior):
    x, sensor = DIGITS[:40], gp.OneBit(A)
    result = gp.recover(sensor.measure(x), sensor, prior)
    assert 0.7 < result.expected_error.mean() / gp.mse(result.x, x).mean() < 1.4


def test_a_hole_is_filled():
    seen = torch.ones(28, 28, dtype=torch.bool)
    seen[10:18, 10:18] = False
    x, sensor = DIGITS[:30], gp.Linear(torch.eye(784)[seen.flatten()])
    assert gp.mse(gp.recover(sensor.measure(x), sensor, D).x, x).mean() < 4.5


def test_the_amplitude_does_not_drift_with_many_bits():
    errors = []
    for m in (3000, 20_000):
        sensor = gp.OneBit(gp.gaussian_matrix(m, 784))
        errors.append(gp.mse(gp.recover(sensor.measure(X), sensor, D).x, X).mean())
    assert errors[1] < errors[0] / 4


def flagged(y, sensor, prior):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        explained = gp.recover(y, sensor, prior, progress=False).explained
    assert any("do not predict" in str(each.message) for each in said) == (not explained.all())
    return float((~explained).float().mean())


@both_priors
@pytest.mark.parametrize("kind", [gp.Linear, gp.OneBit])
def test_readings_of_another_matrix_are_flagged(prior, kind):
    x = DIGITS[: 10 if kind is gp.Linear else 50]
    other, shifted = (
        kind(gp.gaussian_matrix(400, 784, seed=1)).measure(x),
        kind(A).measure(x).roll(1, 1),
    )
    assert flagged(torch.cat([other, shifted]), kind(A), prior) >= 0.95


@both_priors
def test_inverted_and_constant_bits_are_flagged(prior):
    assert flagged(-gp.OneBit(A).measure(X), gp.OneBit(A, flip_prob=0), prior) == 1
    assert flagged(torch.ones(400), gp.OneBit(A), prior) == 1
    assert flagged(gp.OneBit(A > 0).measure(X), gp.OneBit(A > 0), prior) == 1


@both_priors
@pytest.mark.parametrize("m", [25, 400])
def test_sound_recoveries_from_noisy_bits_are_not_flagged(prior, m):
    y = gp.OneBit(A[:m], noise_std=4, flip_prob=0.15).measure(DIGITS[:200])
    assert flagged(y, gp.OneBit(A[:m]), prior) <= 0.01


@pytest.mark.parametrize("kind", [gp.Linear, gp.OneBit])
@pytest.mark.parametrize("family", [gp.generators, gp.denoisers])
def test_autocast_changes_nothing(kind, family):
    sensor = kind(A[:200])
    expected = gp.recover(sensor.measure(X), sensor, family.pretrained("mnist")).x
    with torch.autocast("cpu"):
        found = gp.recover(sensor.measure(X), sensor, family.pretrained("mnist")).x
    assert torch.equal(found, expected)
