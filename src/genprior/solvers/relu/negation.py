"""The negation check: replace z by −z if that lowers the loss."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.linalg import vector_norm

from genprior.core.batches import ENTRIES_AT_ONCE, Batch
from genprior.generators.relu import ReLUNetwork
from genprior.operators.dense import spectral_norm
from genprior.sensors import Problem
from genprior.solvers.relu.pieces import Piece, piece_at


@dataclass(frozen=True)
class Loser(Batch):
    """For each signal, the code that lost the latest negation check, and its misfit."""

    z: Tensor
    misfit: Tensor

    def still_loses(self, piece: Piece, lipschitz: Tensor) -> bool:
        """Whether a new check is certain to keep every sign, so that it can be left out.

        From the loser to −z, the misfit falls by at most ``lipschitz`` times the distance.
        """
        distance = vector_norm(piece.z + self.z, dim=-1)
        least_negated_misfit = self.misfit - lipschitz * distance
        return bool((least_negated_misfit > piece.misfit).all())


def negation_check(problem: Problem, G: ReLUNetwork, piece: Piece) -> tuple[Piece, Loser]:
    """The better of z and −z for each signal, and the other. A tie keeps z."""
    negated = piece_at(problem, G, -piece.z)
    flip = negated.misfit < piece.misfit
    z = torch.where(flip[:, None], negated.z, piece.z)
    winner = piece_at(problem, G, z) if flip.any() else piece
    return winner, Loser(z=-z, misfit=torch.maximum(piece.misfit, negated.misfit))


def lipschitz_bound(problem: Problem, G: ReLUNetwork) -> Tensor:
    """‖A‖ ‖W_d‖ ⋯ ‖W₁‖ for each signal, or infinity if a matrix is so large that this is dear."""
    shapes = [problem.operator.shape, *(W.shape for W in G.weights)]
    if any(shape[-2] * shape[-1] > ENTRIES_AT_ONCE for shape in shapes):
        return torch.full_like(problem.y[:, 0], math.inf)
    bound = torch.ones_like(problem.y[:, 0])
    for matrix in (problem.operator.dense(), *G.weights):
        bound = bound * spectral_norm(matrix)
    return bound
