"""The law (6, 7) with exact derivatives, for a chain of integrators."""

from collections.abc import Sequence

import numpy as np

from gp_robust_control.arrays import Array
from gp_robust_control.errors import InputError


def chain_errors(gains: Sequence[float], couplings: Sequence[float]) -> Array:
    """(n + 1, n + 1): e₁ … eₙ, then the law, as rows over e₁ and its first n derivatives.

    Where every gᵢ is constant the virtual controls can be differentiated exactly, so no command
    filter has to differentiate noise. The errors obey (8) with `gains` k₁ … kₙ and `couplings`
    g₁ … gₙ₋₁ (all 1/s) when the input makes the last row zero. They all have the unit of e₁.
    """
    n = len(gains)
    if len(couplings) != n - 1 or not all(value > 0 for value in (*gains, *couplings)):
        raise InputError("a chain needs n positive gains and n - 1 positive couplings")
    rows = np.zeros((n + 1, n + 1))
    rows[0, 0] = 1.0
    for i, (k, g) in enumerate(zip(gains, [*couplings, 1.0], strict=True)):
        row = k * rows[i] + (couplings[i - 1] * rows[i - 1] if i else 0.0)
        row[1:] += rows[i, :-1]
        rows[i + 1] = row / g
    return rows
