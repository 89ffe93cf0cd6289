"""An operator that is stored entry by entry."""

from collections.abc import Callable
from typing import Self

import torch
from torch import Tensor

from genprior.core.batches import Rows
from genprior.inputs import moved
from genprior.operators.base import Operator, rms


def multiply(x: Tensor, matrix: Tensor) -> Tensor:
    """``x @ matrix`` row by row, where a stack of matrices has one for each signal in ``x``."""
    if matrix.ndim == 2:  # one product for all candidates, whatever their strides
        return (x.reshape(-1, len(matrix)) @ matrix).reshape(*x.shape[:-1], matrix.shape[1])
    return (x[:, None] @ matrix)[:, 0] if x.ndim == 2 else x @ matrix


def spectral_norm(matrix: Tensor) -> Tensor:
    """‖matrix‖ for each of a stack, from the smaller Gram matrix, which is quicker than an SVD."""
    peak = matrix.abs().amax((-2, -1)).clamp_min(torch.finfo(matrix.dtype).tiny)
    scaled = matrix / peak[..., None, None]  # so that no square overflows or underflows
    rows, columns = matrix.shape[-2:]
    gram = scaled @ scaled.mT if rows < columns else scaled.mT @ scaled
    eigenvalues: Tensor = torch.linalg.eigvalsh(gram)
    return peak * eigenvalues[..., -1].sqrt()


class Matrix(Operator):
    """The tensor ``entries``: ``(m, n)``, or ``(B, m, n)`` with one matrix a signal."""

    def __init__(self, entries: Tensor) -> None:
        self.entries = entries
        self.m, self.n = entries.shape[-2:]
        self.batch = len(entries) if entries.ndim == 3 else None
        self.device, self.dtype = entries.device, entries.dtype.to_real()
        self.is_complex = entries.is_complex()

    def apply(self, x: Tensor) -> Tensor:
        """``A x`` for signals ``(B, n)``, or for candidates ``(B, R, n)``."""
        return multiply(x + 0j if self.is_complex else x, self.entries.mT)

    def adjoint(self, v: Tensor) -> Tensor:
        """``Aᵀ v`` for ``(B, m)`` or ``(B, R, m)``."""
        return multiply(v, self.entries.conj()).real

    @property
    def is_small(self) -> bool:
        """Its rows are at hand, however many."""
        return True

    def __getitem__(self, rows: Rows) -> Self:
        return self if self.batch is None else type(self)(self.entries[rows])

    def to(self, device: torch.device, dtype: torch.dtype) -> "Matrix":
        """The same matrix in this ``dtype`` on this ``device``."""
        entries = moved(self.entries, device)
        return Matrix(entries.to(dtype.to_complex() if self.is_complex else dtype))

    def rows(self, which: Tensor) -> Tensor:
        """The rows with these indices, of each matrix."""
        return self.entries[..., which, :]

    def each_row(self, measure: Callable[[Tensor], Tensor]) -> Tensor:
        """``measure`` of all the rows at once."""
        return measure(self.entries)

    def dense(self) -> Tensor:
        """The ``entries`` themselves."""
        return self.entries

    def row_sizes(self) -> Tensor:
        """The RMS entry of each row."""
        return rms(self.entries)

    def part(self, rows: Rows) -> "Matrix":
        """These ``rows`` of each matrix."""
        return Matrix(self.entries[..., rows, :])

    def after(self, symmetric: Callable[[Tensor], Tensor]) -> "Matrix":
        """The matrix A·S."""
        return Matrix(symmetric(self.entries))

    def real_parts(self) -> "Matrix":
        """The real and the imaginary part of each row, in turn."""
        return Matrix(torch.stack([self.entries.real, self.entries.imag], -2).flatten(-3, -2))

    def divided(self, sizes: Tensor) -> "Matrix":
        """The matrix with each row divided by its entry of ``sizes``, or all by one."""
        return Matrix(self.entries / sizes[..., None].to(self.entries))
