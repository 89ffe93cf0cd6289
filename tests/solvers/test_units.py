"""A gain and an offset are found through rows that do not mix, where they are hardest to see."""

from functools import cache

import numpy as np
import pytest
import torch

import genprior as gp
from genprior.core.randomness import normal
from genprior.solvers.safeguards.line import Line

SIDE, COUNT, NOISE = 28, 3, 0.01
SHAPE = (SIDE, SIDE)
RNG = np.random.default_rng(0)
DRAWS = RNG.random(SHAPE)
FREQUENCY = np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(SIDE)]))
BELL = np.exp(-((np.arange(-3, 4) / 1.2) ** 2) / 2)
ROWS = {
    "mask": gp.operators.mask(DRAWS < 0.5),
    "blur": gp.operators.blur(np.outer(BELL, BELL) / BELL.sum() ** 2, SHAPE),
    "fourier": gp.operators.fourier(DRAWS * (1 + (FREQUENCY / 0.15) ** 2) < 1),
}
UNITS = {"bytes": (255, 0), "tiny": (1 / 255, 0), "on a pedestal": (100, 500)}

DIGITS = gp.datasets.load("mnist", "test")
GREY = gp.datasets.photo("coffee").mean(-1)
PATCHES = GREY.unfold(0, SIDE, SIDE).unfold(1, SIDE, SIDE).reshape(-1, SIDE * SIDE)
SIGNALS = {
    "digits": DIGITS[RNG.choice(len(DIGITS), COUNT, replace=False)],
    "photos": PATCHES[RNG.choice(len(PATCHES), COUNT, replace=False)],
}
PRIORS = {
    "digits": gp.denoisers.pretrained("mnist"),
    "photos": gp.denoisers.pretrained("photos", shape=SHAPE),
}


@cache
def error(signals, rows, gain=1, offset=0):
    x, sensor = SIGNALS[signals], gp.Linear(ROWS[rows], noise_std=gain * NOISE)
    found = gp.recover(sensor.measure(gain * x + offset), sensor, PRIORS[signals], progress=False)
    return gp.mse((found.x - offset) / gain, x).mean()


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize("signals", SIGNALS)
def test_other_units_cost_little(signals, rows, units):
    assert error(signals, rows, *UNITS[units]) < 2.5 * error(signals, rows)


def test_low_frequencies_on_a_pedestal_do_not_pass_for_faults_amid_noise():
    x = gp.datasets.photo("coffee")[100:132].unfold(1, 32, 80).permute(1, 2, 0, 3)
    frequency = np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(32)]))
    sensor = gp.Linear(gp.operators.fourier(frequency < 0.2, shape=x.shape[1:]))
    prior = gp.denoisers.pretrained("photos", shape=x.shape[1:])
    usual = gp.recover(sensor.measure(x), sensor, prior, progress=False).x
    found = gp.recover(sensor.measure(100 * x + 500), sensor, prior, progress=False).x
    assert gp.mse((found - 500) / 100, x.flatten(1)).sum() < 2.5 * gp.mse(usual, x.flatten(1)).sum()


@pytest.mark.parametrize("gain", [0.1, 0.25, 0.5])
def test_faint_digits_behind_a_mask_cost_little(gain):
    x, sensor = DIGITS[:9], gp.Linear(ROWS["mask"], noise_std=0)
    usual, faint = (
        gp.recover(sensor.measure(scale * x), sensor, PRIORS["digits"], progress=False).x / scale
        for scale in (1, gain)
    )
    assert (gp.mse(faint, x) / gp.mse(usual, x)).median() < 1.5


def test_dark_garments_behind_a_mask_seldom_pass_for_smaller_units():
    garments = gp.datasets.load("fashion-mnist", "test")[:500]
    x, sensor = garments[garments.std(1).argsort()[:20]], gp.Linear(ROWS["mask"], noise_std=NOISE)
    prior = gp.denoisers.pretrained("fashion-mnist")
    assert gp.recover(sensor.measure(x), sensor, prior, progress=False).gain.median() == 1


@pytest.mark.parametrize("level", [0.05, 0.95])
def test_the_zero_frequency_of_a_dark_or_bright_patch_is_not_set_aside(level):
    patches = SIGNALS["photos"]
    x = level + 0.1 * (patches - patches.mean(1, keepdim=True))
    sensor = gp.Linear(ROWS["fourier"], noise_std=NOISE)
    found = gp.recover(sensor.measure(x), sensor, PRIORS["photos"], progress=False)
    assert found.x.mean(1).tolist() == pytest.approx([level] * COUNT, abs=0.005)


def test_products_that_are_flat_but_for_rounding_show_no_gain():
    y, flat = normal(2, 20, 100, seed=0, purpose="test")
    line = Line(y, 0.45 * flat, flat, torch.ones_like(y), n=1)
    assert line.best_gain().tolist() == [[0]] * 20
