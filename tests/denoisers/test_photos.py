from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.fft import dctn, idctn
from scipy.ndimage import uniform_filter
from sklearn.datasets import load_sample_image

import genprior as gp
from genprior.core.randomness import normal
from genprior.core.records import read_record, write_record
from genprior.denoisers import fitting, photo_objective
from genprior.denoisers.shipped import RECIPES, WEIGHTS
from genprior.retrain import main

COFFEE = Image.fromarray(
    (255 * gp.datasets.photo("coffee")).round().byte().numpy()
)  # not a training picture


def picture(mode="RGB", height=150, width=203):
    return torch.tensor(np.asarray(COFFEE.convert(mode)))[40:, 50:][:height, :width] / 255


def prior(x):
    return gp.denoisers.pretrained("photos", shape=x.shape)


def noisy(x, sigma):
    return x + sigma * normal(*x.shape, seed=0, purpose="test")


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("sigma", [0.02, 0.1, 0.5])
def test_it_beats_a_linear_filter_that_knows_the_picture_s_spectrum(mode, sigma):
    x = picture(mode)
    r, power = noisy(x, sigma), dctn(x.numpy(), norm="ortho") ** 2
    spectrum = uniform_filter(power, 9, axes=(0, 1))
    linear = idctn(dctn(r.numpy(), norm="ortho") * spectrum / (spectrum + sigma**2), norm="ortho")
    assert gp.mse(prior(x)(r, sigma), x.flatten()) < 0.7 * gp.mse(linear.ravel(), x.flatten())


@pytest.mark.parametrize("mode", ["RGB", "L"])
@pytest.mark.parametrize("sigma", [0.005, 0.1, 1])
def test_the_predicted_divergence_is_the_measured_one_and_gives_the_error(mode, sigma):
    x = picture(mode)
    D, r, probe = prior(x), noisy(x, sigma), normal(*x.shape, seed=1, purpose="test")
    estimate, divergence = D.with_divergence(r, sigma)
    change = D(r + 0.02 * sigma * probe, sigma) - estimate
    slope = change @ probe.flatten() / (0.02 * sigma)
    error = gp.mse(estimate, x.flatten()) / sigma**2
    assert float(divergence) == pytest.approx(float(error), rel=0.25)
    assert float(divergence) == pytest.approx(float(slope), rel=0.15)


def test_each_pixel_has_its_own_variance():
    x = picture()
    D, sigma = prior(x), 0.1
    r = (noisy(x, sigma).flatten() - D.mean) / D.std
    mean, slopes = D.module(r[None], torch.tensor([[sigma / D.std]]))
    errors = (D.mean + D.std * mean[0] - x.flatten()).square()
    sure, *_, unsure = errors[slopes[0].argsort()].chunk(4)
    assert unsure.mean() > 5 * sure.mean()


@pytest.mark.parametrize("sigma", [1e-5, 1e-3, 3, 30, 1e4])
def test_no_noise_level_does_much_worse_than_ignoring_the_layers(sigma):
    x = picture()
    D, r = prior(x), noisy(x, sigma).flatten()
    shrunk = D.mean + (r - D.mean) * D.std**2 / (D.std**2 + sigma**2)
    assert gp.mse(D(r, sigma), x.flatten()) < 1.05 * gp.mse(shrunk, x.flatten())


@pytest.mark.parametrize("size", [(1, 40), (5, 7), (16, 16), (17, 31), (33, 48)])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_any_size_is_denoised_up_to_its_last_row_and_column(size, mode):
    x = picture(mode, *size)
    r = noisy(x.expand(20, *x.shape), 0.2)
    errors = (prior(x)(r, 0.2).view_as(r) - x).square()
    share = 0.1 if min(size) >= 16 else 0.5  # training saw nothing so small
    assert max(errors.mean(), errors[:, -1].mean(), errors[:, :, -1].mean()) < share * 0.2**2


def test_strips_give_the_result_of_the_whole_picture(monkeypatch):
    r = noisy(picture(height=75, width=40), 0.1)
    whole = prior(r)(r, 0.1)
    monkeypatch.setattr("genprior.denoisers.networks.photo._STRIP_ENTRIES", 1)
    monkeypatch.setattr("genprior.denoisers.networks.photo._LEAST_STRIP", 3)
    assert torch.allclose(prior(r)(r, 0.1), whole, atol=1e-5)


def test_the_colour_axis_may_come_first_or_last():
    last = noisy(picture(height=20, width=35), 0.1)
    first = last.movedim(-1, 0)
    expected = prior(last)(last, 0.1).view_as(last).movedim(-1, 0)
    assert torch.allclose(prior(first)(first, 0.1), expected.flatten(), atol=1e-5)


def test_a_patch_is_recovered_from_a_third_of_its_size():
    x = picture(height=100, width=100)[-24:, -24:]
    A = gp.gaussian_matrix(x.numel() // 3, x.numel())
    sensor, D = gp.Linear(A), prior(x)
    y = sensor.measure(x)
    least_norm = D.mean + torch.linalg.pinv(A) @ (y - A @ D.mean)
    error = gp.mse(gp.recover(y, sensor, D).x, x.flatten())
    assert error < 0.02 * gp.mse(least_norm, x.flatten())


def test_it_is_saved_with_its_shape(tmp_path):
    r, path = noisy(picture("L", 20, 35), 0.1), tmp_path / "photos.safetensors"
    gp.save_prior(prior(r), path)
    assert gp.load_prior(path).shape == (20, 35)
    assert torch.equal(gp.load_prior(path)(r, 0.1), prior(r)(r, 0.1))
    record = read_record(path)
    record.config["layout"]["shape"] = [35, 20]
    write_record(record, path)
    with pytest.raises(ValueError, match="damaged"):
        gp.load_prior(path)


def test_the_file_is_small():
    assert (WEIGHTS / "photos.safetensors").stat().st_size < 3e6


@pytest.mark.parametrize(
    ("name", "shape", "cause"),
    [
        ("photos", None, "needs the shape"),
        ("photos", 256, "shape must be"),
        ("photos", (64, 64, 4), "shape must be"),
        ("photos", (3, 64, 3), "which axis"),
        ("photos", (0, 64), "at least 1"),
        ("photos", (3, 10**5, 10**5), "limit"),
        ("mnist", (32, 32), "one size"),
    ],
)
def test_a_bad_shape_is_named(name, shape, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        gp.denoisers.pretrained(name, shape=shape)


def test_tiles_reach_every_pixel_and_skip_scales_that_are_too_small():
    rows, columns = np.mgrid[:40, :101].astype(np.uint8)
    coded = Image.fromarray(np.stack([rows, columns, rows], -1))
    tiles = photo_objective.tiles([coded], 16)
    assert tiles.shape[1:] == (32, 32, 3)
    assert len(tiles.reshape(-1, 3).unique(dim=0)) == 40 * 101
    with pytest.raises(ValueError, match="at least 80×80"):
        photo_objective.tiles([coded], 64)


def test_retraining_on_a_folder_learns_to_denoise(tmp_path, monkeypatch):
    (tmp_path / "my pictures").mkdir()
    Image.fromarray(load_sample_image("flower.jpg")).reduce(4).save(tmp_path / "my pictures/a.PNG")
    small = replace(RECIPES["photos"], widths=[16, 16], blocks=[1, 1], patch=16, batch_size=8)
    monkeypatch.setitem(RECIPES, "photos", replace(small, steps=150, learning_rate=0.01))
    monkeypatch.chdir(tmp_path)
    main(["photos", "--denoiser", "--pictures", "my pictures"])
    (path,) = (tmp_path / "retrained" / "denoisers").iterdir()
    D, x = gp.load_prior(path), picture(height=16, width=16).movedim(-1, 0)
    r = noisy(x, 0.2).flatten()
    shrunk = D.mean + (r - D.mean) * D.std**2 / (D.std**2 + 0.2**2)
    assert gp.mse(D(r, 0.2), x.flatten()) < 0.6 * gp.mse(shrunk, x.flatten())


@pytest.mark.parametrize(
    ("mode", "options"), [("RGB", {"convolutional": True}), ("L", {"any_size": True})]
)
def test_training_on_one_s_own_images_serves_other_sizes(mode, options, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "WIDTHS", [16, 16])
    monkeypatch.setattr(fitting, "BLOCKS", [1, 1])
    counts = 100 + 4000 * picture(mode)  # in a camera's own units
    images = torch.stack([counts[top : top + 10, :90] for top in range(0, 140, 10)])
    trained = gp.denoisers.train_denoiser(
        images, epochs=60, batch_size=14, learning_rate=0.01, progress=False, **options
    )
    gp.save_prior(trained, tmp_path / "mine")
    x = counts[:37, 100:150]
    D, r = gp.load_prior(tmp_path / "mine").resized(x.shape), noisy(x, 800).flatten()
    shrunk = D.mean + (r - D.mean) * D.std**2 / (D.std**2 + 800**2)
    assert gp.mse(D(r, 800), x.flatten()) < 0.6 * gp.mse(shrunk, x.flatten())
    if mode == "L":
        with pytest.raises(ValueError, match="trained on grey"):
            trained.resized((3, 8, 8))


@pytest.mark.parametrize("shape", [(3, 45, 64), (45, 64)])
def test_a_photograph_is_recovered_through_a_fast_operator(shape):
    x = picture("RGB" if len(shape) == 3 else "L", 45, 64)
    x = x.movedim(-1, 0) if len(shape) == 3 else x
    D, A = prior(x), gp.operators.scrambled(x.numel() // 3, x.numel())
    result = gp.recover(gp.Linear(A).measure(x), gp.Linear(A), D)
    error = gp.mse(result.x, x.flatten())
    assert result.explained
    assert error < 0.001 * gp.mse(D.mean, x.flatten())
    assert float(result.expected_error) == pytest.approx(float(error), rel=0.15)


DRAWS = np.random.default_rng(0).random((32, 32))
FREQUENCY = np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(32)]))
UNMIXED = {
    "mask": gp.operators.mask(DRAWS < 0.3, shape=(32, 32)),
    "blur": gp.operators.blur(np.eye(7) / 7, (32, 32)),
    "fourier": gp.operators.fourier(DRAWS * (1 + (FREQUENCY / 0.1) ** 2) < 1, shape=(32, 32)),
}


def plain_admm(y, A, D, noise_std, last_sigma):
    """The textbook loop, with the dense matrix."""
    powers, axes = torch.linalg.eigh(A @ A.T)
    x, u = D.mean, 0
    for sigma in np.geomspace(0.5, last_sigma, 30):
        miss = (y - (x - u) @ A.T) @ axes / (powers + (noise_std / sigma) ** 2)
        r = x + miss @ axes.T @ A
        x = D(r, sigma)
        u = r - x
    return x


@pytest.mark.parametrize("name", UNMIXED)
def test_rows_that_do_not_mix_need_no_tuning(name):
    x = picture("L", 64, 128).unfold(0, 32, 32).unfold(1, 32, 32).flatten(0, 1)
    D, sensor = prior(x[0]), gp.Linear(UNMIXED[name], noise_std=0.01)
    x, A = x.flatten(1), sensor.operator.dense()
    y = sensor.measure(x)
    result = gp.recover(y, sensor, D, progress=False)
    rivals = [plain_admm(sensor.read(y), A, D, 0.01, last) for last in (0.02, 0.05)]
    assert gp.psnr(result.x, x).mean() > max(gp.psnr(rival, x).mean() for rival in rivals) - 0.4
    assert result.explained.all()
    assert result.iterations.median() < 25
    assert 1 / 4 < result.expected_error.sum() / gp.mse(result.x, x).sum() < 4


BELL = np.exp(-((np.arange(-6, 7) / 1.6) ** 2) / 2)
GAUSSIAN_BLUR = gp.operators.blur(np.outer(BELL, BELL) / BELL.sum() ** 2, (32, 32))


def plain_dpir(y, A, D, noise_std, weight):
    """The eight steps of Zhang et al. (2021), whose own weight is 0.23."""
    powers, axes = torch.linalg.eigh(A @ A.T)
    x = y
    for sigma in np.geomspace(49 / 255, noise_std, 8):
        miss = (y - x @ A.T) @ axes / (powers + weight * (noise_std / sigma) ** 2)
        x = D(x + miss @ axes.T @ A, sigma)
    return x


def test_deblurring_keeps_up_with_the_best_weight_of_dpir():
    x = picture("L", 64, 128).unfold(0, 32, 32).unfold(1, 32, 32).flatten(0, 1)
    D, sensor = prior(x[0]), gp.Linear(GAUSSIAN_BLUR, noise_std=0.01)
    x, A = x.flatten(1), sensor.operator.dense()
    y = sensor.measure(x)
    rivals = [plain_dpir(sensor.read(y), A, D, 0.01, weight) for weight in (0.1, 0.23, 0.5)]
    ours = gp.recover(y, sensor, D, progress=False).x
    assert gp.psnr(ours, x).mean() > max(gp.psnr(rival, x).mean() for rival in rivals) - 0.3
