"""The inputs that scaling.py times.

`CASES` maps each function or class to a function that makes its arguments. That one's parameters
are the sizes, and their defaults are the usual input. Each size is raised in turn.
"""

import io
import math

import numpy as np
import torch
from matplotlib.figure import Figure
from PIL import Image
from torch import nn

import genprior as gp
from genprior import (
    assignments,
    bounds,
    classroom,
    conditions,
    experiments,
    landscape,
    solvers,
    width,
)
from genprior import figures as fig
from genprior import montecarlo as mc
from genprior.experiments import wide_networks, zigzag
from genprior.figures.frames import Painter
from genprior.generators import ReLUNetwork, lipschitz, random_relu
from genprior.solvers.feedback.sensing import AdaptiveResult

COVER = {"latent_dim": 40, "radius": 8, "log_lipschitz": 9}


def given(*args, **options):
    """The arguments of one call."""
    return args, options


def no_arguments():
    """The case of a function that takes none."""
    return given()


def adding(case, **options):
    """``case`` with further keywords."""

    def extended(**sizes):
        args, own = case(**sizes)
        return args, own | options

    extended.__wrapped__ = case  # gives it the same sizes
    return extended


def digits(count):
    """MNIST test images, repeated if more are needed than ship."""
    return gp.datasets.load("mnist", "test")[torch.arange(count) % 1000]


def with_expected_errors(x):
    """A result that holds these estimates."""
    ones = torch.ones(len(x))
    return gp.Result(x=x, iterations=ones, converged=ones > 0, expected_error=ones)


def warm(G):
    """``G`` with its stored samples and their statistics, which its first use would compute."""
    _ = G.mean, G.spread, G.norm_spread, G.sensitivities
    return G


def decoder():
    """The MNIST decoder."""
    return warm(gp.generators.pretrained("mnist"))


def noise(*shape, seed=0):
    """N(0, 1) entries."""
    return gp.gaussian_matrix(*shape, seed=seed)


def measured(kind, x, m):
    """The measurements of ``x``, and their sensor."""
    sensor = kind(noise(m, x.shape[-1]))
    return sensor.measure(x), sensor


def perceptron(k, n):
    """A generator's module with one hidden layer."""
    return random_relu([k, 100, n]).module.float()


def loss(kind):
    """The case of a loss."""

    def case(signals=1000, m=400, n=784):
        x = noise(signals, n, seed=1)
        return given(x, *measured(kind, x, m))

    return case


def with_decoder(kind, usual, **options):
    """The case of a solver on ``usual`` digits."""
    return lambda signals=usual, m=200: given(
        *measured(kind, digits(signals), m), decoder(), **options
    )


def with_feedback(signals=4, m=200, rounds=4):
    """The case of an instrument whose thresholds can be set."""
    A = noise(m, 784)
    products, D = digits(signals) @ A.T, gp.denoisers.pretrained("mnist")
    return given(lambda rows, thresholds: products[:, rows] > thresholds, A, D, rounds=rounds)


def half_of(side=128):
    """A random half of a square's entries."""
    return given(noise(side, side) > 0)


def draws_in_pairs(draws=100_000):
    """Two positive numbers for each draw."""
    return given(*noise(2, draws).abs())


def sparse(kind, usual, **options):
    """The case of a solver on ``usual`` signals with 20 nonzero entries."""
    return lambda signals=usual, m=200, n=784: given(
        *measured(kind, nn.functional.pad(noise(signals, 20, seed=1), (0, n - 20)), m), **options
    )


def any_generator(signals=20, m=200, n=400, k=10):
    """Bits of a generator's own samples."""
    G = warm(gp.Generator(perceptron(k, n), k))
    return given(*measured(gp.OneBit, G.sample(signals), m), G)


def relu_problem(signals=10, m=150, n=600, k=4):
    """The convergence paper's setup, with one network."""
    G = random_relu([k, 250, n])
    return given(*measured(gp.Linear, G.sample(signals), m), G)


def network(k=10, n=600):
    """One network of the convergence paper."""
    return given(random_relu([k, 250, n]))


def relu_codes(codes=100, k=10, n=600):
    """A network and codes for it."""
    return given(random_relu([k, 250, n]), noise(codes, k))


def code_pairs(points=10_000, k=10):
    """Codes, and one to compare them with."""
    return given(noise(points, k), noise(1, k, seed=1)[0])


def layered_pairs(points=10_000, k=10, depth=4):
    """The same, and a depth."""
    return given(*code_pairs(points, k)[0], depth)


def signal_pairs(signals=1000, n=784):
    """Estimates and true signals."""
    return given(noise(signals, n), noise(signals, n, seed=1))


def counts(points):
    """Numbers of bits, as for a curve."""
    return np.geomspace(10, 1e6, points)


def calculator(**options):
    """The case of a one-bit calculator."""
    return lambda points=200: given(m=counts(points), **options)


def assertion(level):
    """The case of an assertion about draws of mean 0."""
    return lambda draws=100_000: given(noise(1, draws)[0], level)


def sweep(signals=100, settings=4, runs=4):
    """A sweep of two methods that cost next to nothing."""
    methods = dict.fromkeys("ab", lambda y, sensor: y @ sensor.A)
    points = experiments.grid(m=range(100, 100 + settings))
    return given(methods, digits(signals), points, runs=runs, keep=1)


def table_of_sweep(*args, **options):
    """The case of a function that reads a sweep's table."""

    def case(signals=100):
        arguments, keywords = sweep(signals)
        return given(experiments.sweep(*arguments, **keywords), *args, **options)

    return case


def photo(pixels=1_200_000):
    """A JPEG file of one stroke."""
    side, file = math.isqrt(pixels), io.BytesIO()
    paper = Image.new("RGB", (side, side), "white")
    paper.paste("navy", (side // 2, side // 4, side // 2 + side // 50, 3 * side // 4))
    paper.save(file, "jpeg")
    return given(file)


def saved(n=6000):
    """The file of a prior."""
    gp.save_prior(random_relu([10, 250, n]), "prior.safetensors")
    return given("prior.safetensors")


def drawing(points, images):
    """A drawing function with a curve in one panel and digits in the other."""
    x, trials, rows = np.arange(points), noise(points, 10), digits(images)

    def draw(left, right, level=0):
        fig.curve(left, x, trials + level, "observed")
        left.set(xlabel="bits $m$", ylabel="NMSE")
        left.legend()
        fig.image_rows(right, {"Original": rows, "Recovered": rows})

    return draw


def axes():
    """Axes to draw on."""
    return Figure().add_subplot()


def state_evolution(signals=5):
    """A denoiser and examples."""
    return given(gp.denoisers.pretrained("mnist"), digits(signals))


def training_set(signals=256, n=50):
    """Two epochs on noise."""
    return given(noise(signals, n), epochs=2)


CASES = {
    # Recovery, sensors and losses
    gp.recover: with_decoder(gp.OneBit, 100),
    gp.sample_posterior: lambda signals=4, m=100, draws=4: given(
        *measured(gp.OneBit, digits(signals), m), decoder(), draws=draws, steps=8
    ),
    gp.mse: signal_pairs,
    gp.nmse: signal_pairs,
    gp.gaussian_matrix: lambda m=400, n=784: given(m, n),
    gp.unit_column_matrix: lambda m=400, n=784: given(m, n),
    gp.Linear: lambda m=400: given(noise(m, 784)),
    gp.OneBit: lambda m=400: given(noise(m, 784)),
    gp.Linear.measure: lambda signals=1000, m=400: given(
        gp.Linear(noise(m, 784), noise_std=1), digits(signals)
    ),
    gp.Quantised: lambda m=400, edges=7: given(noise(m, 784), torch.arange(edges)),
    gp.Quantised.measure: lambda signals=1000, m=400, edges=7: given(
        gp.Quantised(noise(m, 784), torch.arange(edges)), digits(signals)
    ),
    gp.converter_edges: lambda m=400: given(noise(m, 784), decoder(), 3),
    gp.sense_adaptively: with_feedback,
    gp.OneBit.measure: lambda signals=1000, m=400: given(
        gp.OneBit(noise(m, 784), flip_prob=0.1), digits(signals)
    ),
    gp.losses.back_projection: sparse(gp.OneBit, 1000),
    gp.losses.correlation: loss(gp.OneBit),
    gp.losses.least_squares: loss(gp.Linear),
    gp.losses.probit: adding(loss(gp.OneBit), model_std=1),
    gp.losses.bit_likelihood: lambda signals=1000: given(noise(signals, 400), 0.1),
    # Data
    gp.datasets.load: lambda: given("mnist", "test"),
    gp.datasets.labels: lambda: given("mnist", "test"),
    gp.datasets.available: lambda: given("mnist"),
    gp.datasets.data_folder: no_arguments,
    gp.datasets.letters: lambda count=100: given(count),
    **dict.fromkeys([gp.datasets.read_picture, gp.datasets.read_photo], photo),
    gp.datasets.photo: lambda: given("cat"),
    # Priors
    gp.Generator: lambda n=784: given(perceptron(10, n), 10),
    gp.Generator.sample: lambda count=1000: given(decoder(), count),
    gp.generators.pretrained: lambda: given("mnist"),
    gp.generators.train_vae: training_set,
    random_relu: lambda n=600, batch=3: given([10, 250, n], batch=batch),
    ReLUNetwork: lambda n=600: given(random_relu([10, 250, n]).weights),
    ReLUNetwork.jacobian: relu_codes,
    lipschitz.log_entrywise_bound: network,
    lipschitz.log_spectral_bound: network,
    lipschitz.local_constants: lambda count=50, k=10, n=600: given(*network(k, n)[0], count=count),
    gp.Denoiser: lambda signals=1000, n=784: given(nn.Tanh(), noise(signals, n)),
    gp.Denoiser.__call__: lambda signals=10: given(*state_evolution(signals)[0], 0.5),
    gp.denoisers.pretrained: lambda: given("mnist"),
    gp.denoisers.train_denoiser: training_set,
    gp.denoisers.focus_denoiser: lambda signals=16: given(
        gp.denoisers.pretrained("mnist"), noise(signals, 784), 0.1, epochs=1
    ),
    gp.save_prior: lambda n=6000: given(random_relu([10, 250, n]), "prior.safetensors"),
    gp.load_prior: saved,
    # Solvers
    solvers.likelihood_search: any_generator,
    solvers.correlation_descent: with_decoder(gp.OneBit, 5),
    solvers.least_squares_descent: with_decoder(gp.Linear, 5, steps=50),
    solvers.projected_biht: with_decoder(gp.OneBit, 5, rounds=3, steps=30),
    solvers.project: lambda signals=20: given(digits(signals), decoder()),
    solvers.biht: sparse(gp.OneBit, 100, sparsity=20),
    solvers.plan_vershynin: sparse(gp.OneBit, 100, sparsity=20),
    solvers.lasso: sparse(gp.Linear, 5),
    solvers.negation_descent: adding(relu_problem, steps=100),
    solvers.gauss_newton: relu_problem,
    solvers.message_passing: lambda signals=3, m=200: given(
        *measured(gp.OneBit, digits(signals), m), gp.denoisers.pretrained("mnist")
    ),
    solvers.StateEvolution: lambda signals=2: state_evolution(signals),
    solvers.StateEvolution.measurements_for: lambda signals=100: given(
        solvers.StateEvolution(gp.Denoiser(nn.Tanh(), digits(100)), digits(signals)), 0.5
    ),
    # Gaussian width
    width.ball: lambda n=784: given(n),
    width.nonnegative_ball: lambda n=784: given(n),
    width.finite_bound: lambda count=1000: given(count, set_radius=1),
    width.log_covering_number: lambda: given(40, 8, 0.1),
    width.covering_bound: lambda: given(**COVER, set_radius=1),
    width.dudley_bound: lambda: given(**COVER, set_radius=1),
    width.sudakov_fernique_bound: lambda: given(**COVER),
    width.of_points: lambda points=1000, n=784, draws=1000: given(noise(points, n), draws=draws),
    width.of_sparse: lambda n=784, sparsity=50, draws=1000: given(n, sparsity, draws=draws),
    width.of_l1_ball: lambda n=784, draws=1000: given(n, draws=draws),
    width.of_generator: lambda draws=10: given(decoder(), radius=8, draws=draws),
    width.furthest: lambda directions=10: given(decoder(), noise(directions, 784), radius=8),
    # Calculators
    bounds.gain: lambda: given(flip_prob=0.1),
    bounds.noise_level: calculator(),
    bounds.dithered_error: calculator(width=10, diameter=2, radius=1, dither_std=1),
    bounds.one_bit_error: calculator(width=10, diameter=2),
    bounds.no_prior_error: calculator(n=784),
    bounds.fast_rate_error: calculator(**COVER),
    bounds.printed_error: calculator(**COVER, constant=1),
    bounds.proposition_1_error: calculator(**COVER, constant=1, min_norm=1),
    bounds.ellipsoid_error: lambda points=200, n=784: given(
        m=counts(points), semi_axes=1 / np.arange(1, n + 1)
    ),
    bounds.codebook_error: lambda points=200, codewords=2000, n=784: given(
        noise(codewords, n) / n**0.5, torch.eye(1, n)[0], m=counts(points)
    ),
    bounds.generator_error: lambda points=200: given(
        decoder(), m=counts(points), radius=8, min_norm=4
    ),
    bounds.bits_needed: lambda: given(
        bounds.generator_error, decoder(), error=0.5, radius=8, min_norm=4
    ),
    bounds.held_out_certificate: lambda batch=20, m=300, n=784: given(
        noise(batch, n), gp.OneBit(noise(m, n)), noise(batch, m) > 0
    ),
    bounds.held_out_error: lambda bits=300: given(mismatches=bits // 20, held_out=bits),
    bounds.tolerance_limit: lambda signals=1000: given(noise(1, signals)[0].abs()),
    bounds.error_bars: lambda signals=100, n=784: given(
        *2 * [with_expected_errors(noise(signals, n))], torch.zeros(signals, n)
    ),
    bounds.recovery_errors: lambda signals=10, m=50: given(digits(signals), warm(decoder()), m=m),
    bounds.calibrated_bits: lambda signals=60, m=50: given(
        digits(signals), warm(decoder()), error=2, grid=[m // 2, m], A=noise(m, 784)
    ),
    bounds.descent_guarantee: lambda depth=2: given(
        depth=depth, epsilon=0, initial_loss=1, code_norm=1
    ),
    bounds.gaussian_sizes: lambda depth=2: given(latent_dim=10, depth=depth),
    bounds.wdc_failure: lambda depth=2: given([10] + depth * [10**15], epsilon=1e-4),
    bounds.threshold_forecast: lambda depth=2: given(depth * [600], 150),
    bounds.angle_after_jump: lambda points=10_000, depth=2: given(
        np.linspace(0, 3, points), [10] + depth * [600], 150
    ),
    bounds.rric_measurements: lambda depth=2: given([10] + depth * [600], epsilon=0.5),
    bounds.typical_forecast: lambda depth=2: given([10] + depth * [600], 150),
    bounds.least_error: lambda signals=20, m=100, moves=4: given(
        decoder(), gp.OneBit(noise(m, 784)), signals=signals, moves=moves
    ),
    bounds.local_forecast: lambda m=150, k=10, n=600: given(
        noise(m, n), random_relu([k, 250, n]), noise(1, k)
    ),
    # Random ReLU networks
    landscape.angle: code_pairs,
    landscape.angle_map: lambda points=10_000: given(np.linspace(0, 3, points)),
    landscape.iterated_angles: lambda points=10_000, depth=4: given(
        np.linspace(0, 3, points), depth
    ),
    landscape.rho: lambda depth=100: given(depth),
    landscape.expected_gram: lambda points=1000, k=10: code_pairs(points, k),
    landscape.expected_risk: layered_pairs,
    landscape.expected_gradient: layered_pairs,
    conditions.unit_columns: lambda m=150, n=600: given(noise(m, n), random_relu([10, n])),
    conditions.wdc_deviation: lambda points=200, k=10, n=1000: given(
        noise(n, k, seed=2) / n**0.5, *code_pairs(points, k)[0]
    ),
    conditions.wdc_lower_estimate: lambda k=10, n=250: given(noise(n, k) / n**0.5, steps=30),
    conditions.rric_deviation: lambda points=200, m=150, n=600: given(
        noise(m, n), random_relu([10, 250, n]), noise(4 * points, 10).view(-1, 4, 10)
    ),
    conditions.rric_lower_estimate: lambda m=150, n=600: given(
        noise(m, n), random_relu([10, 250, n]), steps=5
    ),
    # Monte Carlo
    mc.mean: lambda draws=100_000: given(noise(1, draws)[0]),
    mc.frequency: lambda draws=100_000: given(noise(1, draws)[0] > 0),
    mc.binomial_interval: lambda trials=1000: given(trials // 3, trials),
    mc.assert_close: assertion(0),
    mc.assert_at_most: assertion(1),
    mc.assert_at_least: assertion(-1),
    mc.assert_above: assertion(-1),
    mc.assert_below: assertion(1),
    mc.assert_differs: assertion(1),
    # Sweeps
    experiments.sweep: sweep,
    experiments.grid: lambda settings=100: given(m=range(1, settings + 1)),
    experiments.per_signal: table_of_sweep(),
    experiments.lead: table_of_sweep("a", "b"),
    experiments.narrowest_lead: table_of_sweep("a", ["b"]),
    experiments.estimates: table_of_sweep("a", m=100),
    experiments.tuned_options: lambda: given("mnist", experiments.Setting(784)),
    wide_networks.probe: lambda codes=2, k=2, width=10_000: given(
        noise(codes, k), depth=2, width=width
    ),
    zigzag.Zigzag: lambda chains=20: given(chains, 14),
    experiments.scores_of: table_of_sweep("a", m=100),
    # Operators, and what else is made from arrays.
    gp.Operator: lambda n=100_000: given(torch.neg, torch.neg, shape=(n, n)),
    gp.operators.as_operator: lambda m=400: given(noise(m, 784)),
    gp.operators.scrambled: lambda n=100_000: given(n // 8, n),
    **dict.fromkeys([gp.operators.mask, gp.operators.fourier], half_of),
    gp.operators.hadamard: lambda rows=16: given(torch.ones(2 ** rows.bit_length(), 1024) > 0),
    gp.operators.blur: lambda side=128: given(noise(9, 9), (side, side)),
    gp.denoisers.gaussian: lambda signals=1000, n=200: given(noise(signals, n)),
    gp.psnr: signal_pairs,
    mc.estimate: lambda draws=100_000: given(noise(1, draws)[0]),
    **dict.fromkeys([fig.ratio, fig.correlation], draws_in_pairs),
    **dict.fromkeys([fig.number, fig.tex], lambda: given(2.86e12)),
    **dict.fromkeys([fig.say, fig.formula], lambda: given("x")),
    # Figures. A widget runs Painter.paint when its control moves to a new setting.
    Painter.paint: lambda points=100, images=5: given(
        Painter([0.72, 0.72]), drawing(points, images), {}
    ),
    fig.show: lambda frames=2: given(
        drawing(100, 5), {"level": fig.Slider("Level", range(frames))}, alt="A test", panels=2
    ),
    fig.curve: lambda points=100: given(axes(), np.arange(points), noise(points, 10), "observed"),
    fig.curves: lambda signals=100: given(axes(), *table_of_sweep()(signals)[0], x="m", y="nmse"),
    fig.image_rows: lambda images=10: given(axes(), {"Original": digits(images)}),
    fig.reference_line: lambda: given(axes(), 1, "floor"),
    fig.table: lambda rows=20: given(noise(rows, 5).numpy()),
    fig.Slider: lambda values=6: given("Level", range(values)),
    fig.Choice: lambda values=6: given("Level", range(values)),
    fig.Toggle: lambda: given("On"),
    fig.style: lambda: given("BIHT"),
    fig.color: lambda: given("BIHT"),
    assignments.canonical_seed: lambda: given("AB-1234"),
    assignments.data: lambda: given(5, "AB-1234"),
    classroom.seed: no_arguments,
    classroom.scale: no_arguments,
    classroom.scaled: lambda: given(4, paper=50),
}

UNTIMED = {
    gp.datasets.fetch: "its time is the network's",
    **dict.fromkeys([gp.Likelihood, gp.Sensor, gp.operators.Matrix], "the sensors are timed"),
    **dict.fromkeys(
        [gp.denoisers.from_diffusers, gp.operators.from_deepinverse],
        "its time is another library's",
    ),
    gp.training.train: "`train_vae` and `train_denoiser` are timed",
    **dict.fromkeys(
        [fig.check, fig.Check, fig.Comparisons, fig.label_curves], "it is timed with the chapters"
    ),
    **dict.fromkeys([experiments.Pooled, experiments.pooled_genmodel], "`project` does its work"),
    **dict.fromkeys([experiments.untold, classroom.checker], "it only wraps a function"),
    **dict.fromkeys(
        [
            gp.Result,
            bounds.Bound,
            bounds.DescentGuarantee,
            bounds.GaussianSizes,
            bounds.Hypothesis,
            bounds.LeastError,
            AdaptiveResult,
            bounds.LocalForecast,
            conditions.LowerEstimate,
            experiments.Setting,
            mc.Estimate,
            mc.Frequency,
            wide_networks.Probe,
        ],
        "a record, which a timed function makes",
    ),
}
