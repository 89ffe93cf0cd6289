"""The constants of a whole network, from those of its layers."""

import math
import sys
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn.modules import module as torch_modules

from genprior.generators.base import Generator, check_generator
from genprior.generators.lipschitz.convolutions import CONVOLUTIONS, padding_constant
from genprior.generators.lipschitz.layers import check_layer, layer_constant
from genprior.inputs import check_count
from genprior.operators.dense import spectral_norm

_JACOBIANS_AT_ONCE = 32


def log_spectral_bound(G: Generator) -> float:
    """The logarithm of the product of the layers' constants: ∏ Lᵢ‖Wᵢ‖₂ for a perceptron.

    Examples
    --------
    >>> G = gp.generators.pretrained("mnist")
    >>> round(gp.generators.lipschitz.log_spectral_bound(G))
    10
    """
    return sum(_log(layer_constant(layer, x, y), layer) for layer, x, y in _trace(G))


def log_entrywise_bound(G: Generator) -> float:
    """The logarithm of Lemma 5's constant (L·N·w_max)ᵈ, which overflows for deep networks.

    N is the widest layer, the input included, w_max the largest weight in absolute value, and d
    the number of linear layers and convolutions. For Lᵈ stands the product of the other layers'
    constants, each taken as at least 1.
    """
    widths, log_weights, log_others = [], [], 0.0
    for layer, x, y in _trace(G):
        if isinstance(layer, (nn.Linear, *CONVOLUTIONS)):
            widths += [x[0].numel(), y[0].numel()]
            log_weights.append(_log(float(layer.weight.abs().max()), layer))
        else:
            log_others += max(_log(layer_constant(layer, x, y), layer), 0)
        if isinstance(layer, CONVOLUTIONS):
            log_others += 2 * math.log(padding_constant(layer, x))  # it widens the input too
    if not log_weights:
        return log_others
    return len(log_weights) * (math.log(max(widths)) + max(log_weights)) + log_others


def local_constants(G: Generator, *, count: int = 200, seed: int = 0) -> Tensor:
    """The Jacobian's spectral norm at ``count`` random codes.

    Their maximum is a lower estimate of the Lipschitz constant, and never a certificate.
    """
    z = check_generator(G).draw_latents(check_count(count, "count"), seed=seed)
    jacobian = torch.func.jacfwd(lambda code: G.module(code[None]).flatten())
    steepest = torch.func.vmap(
        lambda code: spectral_norm(jacobian(code)), chunk_size=_JACOBIANS_AT_ONCE
    )
    norms: Tensor = steepest(z)
    return norms


def layers_in_order(G: Generator) -> list[nn.Module]:
    """The layers that G applies, once for each use. It raises unless they are all that G does."""
    if torch_modules._global_forward_hooks or torch_modules._global_forward_pre_hooks:
        raise ValueError("cannot bound a Lipschitz constant while a global forward hook is set")
    return list(_unnest(check_generator(G).module))


def _unnest(module: nn.Module) -> Iterator[nn.Module]:
    if module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module):
        raise ValueError(
            f"cannot bound the Lipschitz constant of a {type(module).__name__} with a forward hook "
            "or a replaced forward, which may compute anything: write that step as a layer"
        )
    if type(module) is nn.Sequential:
        for part in module:
            yield from _unnest(part)
    else:
        yield check_layer(module)


def _trace(G: Generator) -> Iterator[tuple[nn.Module, Tensor, Tensor]]:
    """Each layer, with an input and an output that show its shapes."""
    layers = layers_in_order(G)
    x = torch.zeros(1, G.latent_dim, dtype=G.dtype, device=G.device)
    for layer in layers:
        y = layer(x)
        yield layer, x, y
        x = y


def _log(constant: float, layer: nn.Module) -> float:
    if not math.isfinite(constant):
        raise ValueError(f"a {type(layer).__name__} of G has no finite Lipschitz constant")
    return math.log(max(constant, sys.float_info.min))  # a constant may always be raised from 0
