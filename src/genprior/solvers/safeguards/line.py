"""The weighted regression y ≈ gain·products + offset·flat."""

from dataclasses import dataclass

from torch import Tensor

from genprior.core.batches import Batch

_UNSEEN = 1e-6  # rows that see less of a flat signal than this share of the usual cannot fit one
_FLAT = 1e-10  # products of which an offset leaves less than this share differ by rounding alone


@dataclass(frozen=True)
class Line(Batch):
    """Readings with independent errors, and their two regressors, for signals of ``n`` entries."""

    y: Tensor
    products: Tensor
    flat: Tensor
    weights: Tensor
    n: int

    def best_gain(self) -> Tensor:
        """``(B, 1)``: the least-squares gain beside an offset, or 0 if ``products`` are flat."""
        shape = self.products - self._level(self.products) * self.flat
        power = self._inner(shape, shape)
        is_flat = power <= _FLAT * self._inner(self.products, self.products)
        return (self._inner(self.y, shape) / power).nan_to_num(0, 0, 0).masked_fill(is_flat, 0)

    def best_offset(self, gain: Tensor, start: Tensor | float = 0) -> Tensor:
        """``(B, 1)``: the least-squares offset at this gain, or ``start`` if it is unseen."""
        return start + self._level(self.y - gain * self.products - start * self.flat)

    def variance(self, gain: Tensor, offset: Tensor) -> Tensor:
        """``(B, 1)``: the weighted mean square of what this line leaves."""
        return self.mean_square(self.y - gain * self.products - offset * self.flat)

    def mean_square(self, values: Tensor) -> Tensor:
        """``(B, 1)``: of ``values``, by the weights of the readings."""
        return self._inner(values, values) / self.weights.sum(1, keepdim=True)

    def nats(self, before: Tensor, after: Tensor) -> Tensor:
        """``(B,)``: the log-likelihood that is gained as the `variance` falls."""
        freedom = ((self.weights > 0).sum(1, keepdim=True) - 2).clamp_min(0)
        return (freedom / 2 * (before / after).log()).nan_to_num()[:, 0]

    def _inner(self, a: Tensor, b: Tensor) -> Tensor:
        return (self.weights * a * b).sum(1, keepdim=True)

    def _level(self, a: Tensor) -> Tensor:
        unseen = _UNSEEN * self.n * self.weights.sum(1, keepdim=True)
        return self._inner(a, self.flat) / (self._inner(self.flat, self.flat) + unseen)
