import numpy as np
import pytest
import torch

import genprior as gp
from genprior.operators.dense import spectral_norm


@pytest.mark.parametrize("scale", [0, 1e-200, 1, 1e200])
@pytest.mark.parametrize("shape", [(1, 1), (3, 20), (20, 3)])
def test_the_spectral_norm_is_the_largest_singular_value(shape, scale):
    matrices = gp.gaussian_matrix(*shape, batch=4, dtype=torch.float64)
    expected = scale * np.linalg.svd(matrices, compute_uv=False)[:, 0]
    np.testing.assert_allclose(spectral_norm(scale * matrices), expected, rtol=1e-13)
