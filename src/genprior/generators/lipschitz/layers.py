"""A proved Lipschitz constant for each kind of layer."""

from typing import Any

from torch import Tensor, nn
from torch.nn.utils import parametrize

from genprior.generators.lipschitz.averaging import averaging_constant
from genprior.generators.lipschitz.convolutions import CONVOLUTIONS, convolution_constant
from genprior.operators.dense import spectral_norm

RESHAPES = (nn.Identity, nn.Flatten, nn.Unflatten, nn.PixelShuffle, nn.PixelUnshuffle)
DROPOUTS = (nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d)

# The steepest slope of each activation that has no parameter, rounded up.
_SLOPES: dict[type, float] = {
    nn.ReLU: 1,
    nn.ReLU6: 1,
    nn.Hardtanh: 1,
    nn.Tanh: 1,
    nn.Sigmoid: 1 / 4,
    nn.GELU: 1.13,
    nn.SiLU: 1.1,
}
_BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)
_AVERAGES = (
    nn.Upsample,
    nn.UpsamplingNearest2d,
    nn.UpsamplingBilinear2d,
    nn.AvgPool1d,
    nn.AvgPool2d,
    nn.ZeroPad1d,
    nn.ZeroPad2d,
    nn.ReflectionPad1d,
    nn.ReflectionPad2d,
    nn.ReplicationPad1d,
    nn.ReplicationPad2d,
)
_KNOWN = (
    nn.Linear,
    *CONVOLUTIONS,
    *_SLOPES,
    nn.LeakyReLU,
    nn.PReLU,
    nn.ELU,
    *_BATCH_NORMS,
    nn.LayerNorm,
    nn.GroupNorm,
    *_AVERAGES,
    *RESHAPES,
    *DROPOUTS,
)


def check_layer(layer: nn.Module) -> nn.Module:
    """``layer`` if `layer_constant` covers it. A subclass may compute anything, and is refused."""
    kind = parametrize.type_before_parametrizations(layer)
    refusal = f"cannot bound the Lipschitz constant of a {kind.__name__}"
    if kind not in _KNOWN:
        known = ", ".join(kind.__name__ for kind in _KNOWN)
        raise ValueError(f"{refusal}: G must be a Sequential of {known}")
    if layer.training:
        raise ValueError(f"{refusal} in training mode")
    if isinstance(layer, nn.Linear) and layer.weight.ndim != 2:
        raise ValueError(f"{refusal} that holds a batch of networks: use G[i]")
    if isinstance(layer, _BATCH_NORMS) and layer.running_var is None:
        raise ValueError(f"{refusal} with track_running_stats=False")
    if isinstance(layer, nn.Upsample) and layer.mode in ("bicubic", "lanczos"):
        raise ValueError(f"{refusal} in {layer.mode} mode, which has negative weights")
    if not all(weight.isfinite().all() for weight in layer.parameters()):
        raise ValueError(f"{refusal} whose weights are NaN or infinite")
    return layer


def layer_constant(layer: Any, x: Tensor, y: Tensor) -> float:
    """An upper bound on how much a checked ``layer``, which maps ``x`` to ``y``, can stretch."""
    if isinstance(layer, nn.Linear):
        return float(spectral_norm(layer.weight.double()))
    if isinstance(layer, CONVOLUTIONS):
        return convolution_constant(layer, x, y)
    if isinstance(layer, nn.LeakyReLU):
        return max(1, abs(layer.negative_slope))
    if isinstance(layer, nn.PReLU):
        return max(1, float(layer.weight.abs().max()))
    if isinstance(layer, nn.ELU):
        return max(1, abs(layer.alpha))
    if isinstance(layer, _BATCH_NORMS):
        return _normalising_constant(layer.weight, layer.running_var, layer.eps)
    if isinstance(layer, nn.LayerNorm | nn.GroupNorm):  # steepest where the variance is zero
        return _normalising_constant(layer.weight, x.new_zeros(1), layer.eps)
    if isinstance(layer, _AVERAGES):
        return averaging_constant(layer, x)
    if isinstance(layer, RESHAPES + DROPOUTS):
        return 1
    return _SLOPES[type(layer)]


def _normalising_constant(gain: Tensor | None, variance: Any, eps: float) -> float:
    slopes = (variance.double() + eps).rsqrt()
    return float((slopes if gain is None else slopes * gain.abs()).max())
