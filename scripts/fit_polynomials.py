#!/usr/bin/env python3
"""Prints the coefficients in hl/core/math_float.h and coarse.h, lowest power first. Needs NumPy."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Function = Callable[[float], float]


def minimax(basis: NDArray[np.float64], target: NDArray[np.float64]) -> NDArray[np.float64]:
    """Lawson's iteration: least squares, reweighted toward the points that err most."""
    weights = np.ones(len(target))
    for _ in range(300):
        root = np.sqrt(weights)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        weights *= np.abs(basis @ solution - target) + 1e-30
        weights /= weights.sum()
    return np.asarray(solution, dtype=np.float64)


def fit(name: str, f: Function, weight: Function, span: tuple[float, float], terms: int) -> None:
    """Minimises weight * |polynomial - f|, refitting the rest after rounding each coefficient."""
    low, high = span
    points = low + (high - low) * (1 - np.cos(np.pi * (np.arange(2000) + 0.5) / 2000)) / 2
    scale = np.array([weight(x) for x in points])
    basis = np.vander(points, terms, increasing=True).astype(np.float64) * scale[:, None]
    residual = np.array([f(x) for x in points]) * scale
    coefficients = []
    for power in range(terms):
        rounded = float(np.float32(minimax(basis[:, power:], residual)[0]))
        residual -= rounded * basis[:, power]
        coefficients.append(f"{rounded:.9g}F")
    print(f"{name} (error {np.abs(residual).max():.2g}): {', '.join(coefficients)}")


def scaled_erfc(t: float) -> float:
    """erfc(a) * exp(a * a) / t, where t = 1 / (1 + a / 2)."""
    a = 2 / t - 2
    return math.erfc(a) * math.exp(a * a) / t


def normal_tail(t: float) -> float:
    """The normal distribution's mass above a, where t = 1 / (1 + 0.3 a)."""
    return math.erfc((1 / t - 1) / 0.3 / math.sqrt(2)) / 2


def scaled_normal_tail(t: float) -> float:
    return normal_tail(t) * math.exp(((1 / t - 1) / 0.3) ** 2 / 2) / t


def main() -> None:
    half_ln2 = 0.3466
    fit(
        "(expm1(r) - r) / r^2",
        lambda r: (math.expm1(r) - r) / (r * r),
        lambda r: abs(r * r / math.expm1(r)),
        (-half_ln2, half_ln2),
        5,
    )
    fit("(2^f - 1) / f", lambda f: (2**f - 1) / f, lambda f: abs(f) / 2**f, (-0.5, 0.5), 5)
    fit(
        "(log1p(u) - u) / u^2",
        lambda u: (math.log1p(u) - u) / (u * u),
        lambda u: u * u / math.log1p(u),
        (1e-4, 1),
        8,
    )
    fit(
        "the same, for a significand near 1",
        lambda u: (math.log1p(u) - u) / (u * u),
        lambda u: abs(u * u / math.log1p(u)),
        (0.5**0.5 - 1, 2**0.5 - 1),
        8,
    )
    fit(
        "(tanh(x) - x) / x^3 in s = x^2",
        lambda s: (math.tanh(s**0.5) / s**0.5 - 1) / s,
        lambda s: s,
        (1e-4, 0.36),
        4,
    )
    fit(
        "erfc(a) exp(a^2) / t in s = t - 1/2",
        lambda s: scaled_erfc(s + 0.5),
        lambda s: 1 / scaled_erfc(s + 0.5),
        (1 / 6.1 - 0.5, 0.5),
        9,
    )
    fit(
        "the normal tail over exp(-a^2 / 2) t, in units of 2.5e-7 absolute or 4e-5 relative",
        scaled_normal_tail,
        lambda t: max(normal_tail(t) / 2.5e-7, 1 / 4e-5) / scaled_normal_tail(t),
        (1 / (1 + 0.3 * 14.5), 1),
        6,
    )


if __name__ == "__main__":
    main()
