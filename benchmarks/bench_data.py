"""`recover` on readings as a bench gives them: what each fault costs, and what is flagged."""

import argparse
import warnings

import numpy as np
import torch
from denoiser_recovery import NOISY, N, matrices, recover, row
from torch import Tensor

import genprior as gp

M, SHAPE = 400, (28, 28)
DIGITS = gp.datasets.load("mnist", "test")
PRIORS = gp.denoisers.pretrained("mnist"), gp.generators.pretrained("mnist")


def relative(estimate: Tensor, x: Tensor) -> float:
    """The mean of ‖x̂ − x‖²/‖x‖²."""
    return float((gp.mse(estimate, x) / x.square().sum(1)).mean())


def small_pictures() -> dict[str, tuple[Tensor, gp.Denoiser]]:
    """Three kinds of signals of 28×28 pixels, each with its denoiser."""
    grey = gp.datasets.photo("coffee").mean(-1)
    patches = grey.unfold(0, 28, 28).unfold(1, 28, 28).reshape(-1, N)
    return {
        "Digits": (DIGITS, PRIORS[0]),
        "Garments": (
            gp.datasets.load("fashion-mnist", "test"),
            gp.denoisers.pretrained("fashion-mnist"),
        ),
        "Patches": (patches, gp.denoisers.pretrained("photos", shape=SHAPE)),
    }


def faults(images: int = 20, noise_std: float = 0.3) -> None:
    """The error from linear readings with one fault each. No noise is declared."""
    x, A, rng = DIGITS[:images], gp.gaussian_matrix(M, N), np.random.default_rng(0)

    def read(A: Tensor, gain: float = 1, offset: float = 0) -> Tensor:
        return gp.Linear(A, noise_std=gain * noise_std).measure(gain * x + offset)

    def spoiled(share: float, value: float) -> Tensor:
        wild = torch.tensor(rng.permuted(np.tile(np.arange(M) < share * M, (images, 1)), axis=1))
        return read(A).masked_fill(wild, value)

    longer = {
        "3,000 more rows of zeros": torch.cat([A, torch.zeros(3000, N)]),
        "200 more rows, 10,000 times weaker": torch.cat(
            [A, 1e-4 * gp.gaussian_matrix(200, N, seed=1)]
        ),
        "One row repeated 300 times": torch.cat([A, A[:1].expand(300, -1)]),
    }
    units = {
        "None": (1, 0),
        "Pixels in 0–255": (255, 0),
        "Pixels in [−1, 1]": (2, -1),
        "Pixels divided by 255 twice": (1 / 255, 0),
        "A gain of 1.5": (1.5, 0),
        "A gain of 0.5": (0.5, 0),
    }
    cases = {name: (read(A, *pair), A, *pair) for name, pair in units.items()}
    cases["One reading of −999"] = spoiled(1 / M, -999), A, 1, 0
    cases["2% of the readings at 100"] = spoiled(0.02, 100), A, 1, 0
    cases |= {name: (read(rows), rows, 1, 0) for name, rows in longer.items()}
    row("Fault", "Denoiser", "Generator")
    for name, (y, rows, gain, offset) in cases.items():
        found = [recover(y, gp.Linear(rows), prior).x for prior in PRIORS]
        row(name, *(relative((estimate - offset) / gain, x) for estimate in found))


def unmixed(images: int = 40, noise_std: float = 0.01) -> None:
    """The error in other units, through rows that do not mix. The noise is declared."""
    rng = np.random.default_rng(0)
    draws, bell = rng.random(SHAPE), np.exp(-((np.arange(-3, 4) / 1.2) ** 2) / 2)
    frequency = np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(28)]))
    operators = {
        "Mask": gp.operators.mask(draws < 0.5),
        "Blur": gp.operators.blur(np.outer(bell, bell) / bell.sum() ** 2, SHAPE),
        "Fourier": gp.operators.fourier(draws * (1 + (frequency / 0.15) ** 2) < 1),
    }
    units = {"x": (1, 0), "255x": (255, 0), "100x + 500": (100, 500)}
    units |= {"x/2": (1 / 2, 0), "x/5": (1 / 5, 0), "x/255": (1 / 255, 0)}
    row("Signals", "Rows", *units)
    for signals, (examples, prior) in small_pictures().items():
        x = examples[rng.choice(len(examples), images, replace=False)]
        for name, A in operators.items():
            errors = []
            for gain, offset in units.values():
                sensor = gp.Linear(A, noise_std=gain * noise_std)
                found = recover(sensor.measure(gain * x + offset), sensor, prior).x
                errors.append(relative((found - offset) / gain, x))
            row(signals, name, *errors)


def masked(images: int = 80) -> None:
    """How many recoveries behind a mask are not ``explained``, with a denoiser."""
    rng = np.random.default_rng(0)
    cases = {  # the noise, whether it is declared, and whether the readings are shuffled
        "Clean": (0.01, False, False),
        "Noisy, declared": (0.3, True, False),
        "Noisy": (0.3, False, False),
        "Shuffled": (0.01, False, True),
    }
    row("Signals", "Pixels kept", *cases)
    for signals, (examples, prior) in small_pictures().items():
        x = examples[rng.choice(len(examples), images, replace=False)]
        for share in (0.5, 0.2):
            A, counts = gp.operators.mask(rng.random(SHAPE) < share), []
            for noise_std, is_declared, is_shuffled in cases.values():
                y = gp.Linear(A, noise_std=noise_std).measure(x)
                if is_shuffled:
                    y = y[:, rng.permutation(A.m)]
                sensor = gp.Linear(A, noise_std=noise_std if is_declared else None)
                counts.append(int((~recover(y, sensor, prior).explained).sum()))
            row(signals, f"{share:.0%}", *counts)


def structured(images: int = 40, draws: int = 2, m: int = 100) -> None:
    """The error from noiseless linear readings by the matrices of the one-bit safety table."""
    errors: dict[str, list[list[float]]] = {}
    for seed, x in enumerate(DIGITS[:images].chunk(draws)):
        for name, A in matrices(m, seed).items():
            sensor = gp.Linear(A)
            found = [recover(sensor.measure(x), sensor, prior).x for prior in PRIORS]
            errors.setdefault(name, []).append([relative(estimate, x) for estimate in found])
    row("Matrix", "Denoiser", "Generator")
    for name, values in errors.items():
        row(name, *np.mean(values, 0).tolist())


def flags(sound: int = 1000, wrong: int = 100, draws: int = 10) -> None:
    """How many recoveries are not ``explained``. The sensor declares nothing."""
    noises = {
        gp.OneBit: {"clean": {}, "noisy": NOISY},
        gp.Linear: {"clean": {}, "noisy": {"noise_std": NOISY["noise_std"]}},
    }
    counts: dict[str, list[list[int]]] = {}
    for seed, x in enumerate(DIGITS[:sound].chunk(draws)):
        A, other = gp.gaussian_matrix(M, N, seed=seed, batch=2)
        few = x[: wrong // draws]
        for kind, levels in noises.items():
            cases = {name: kind(A, **noise).measure(x, seed=seed) for name, noise in levels.items()}
            cases["another matrix"] = kind(other).measure(few)
            cases["rows shifted by one"] = kind(A).measure(few).roll(1, 1)
            for name, y in cases.items():
                flagged = [int((~recover(y, kind(A), prior).explained).sum()) for prior in PRIORS]
                counts.setdefault(f"{kind.__name__}, {name}", []).append([len(y), *flagged])
    row("Readings", "Recoveries", "Denoiser", "Generator")
    for name, values in counts.items():
        row(name, *np.sum(values, 0).tolist())


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*do not predict")
    tables = {table.__name__: table for table in (faults, unmixed, masked, structured, flags)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=list(tables))
    for chosen in parser.parse_args().tables:
        tables[chosen]()
