"""Measures a library's results against float64."""

import math
from collections.abc import Callable

import torch

from .cells import Cell, Timing, inputs, sample
from .report import Row

SAMPLES = 512


def mish(x: torch.Tensor) -> torch.Tensor:
    return x * x.exp().log1p().tanh()


# Each op is a sum of terms, over `axis` if it has one.
TERMS: dict[str, Callable[..., list[torch.Tensor]]] = {
    "sigmoid": lambda x: [1 / (1 + (-x).exp())],
    "tanh": lambda x: [x.tanh()],
    "gelu": lambda x: [x * (-x / math.sqrt(2)).erfc() / 2],
    "mish": lambda x: [mish(x)],
    "bias_add": lambda x, y: [x, y],
    "custom": lambda x, y: [y * mish(x), x / 2],
    "row_sum": lambda x: [x],
    "col_sum": lambda x: [x],
    "row_dot": lambda x, y: [x * y],
    "row_max": lambda x: [x.amax(1)],
    "exp": lambda x: [x.exp()],
    "clamp": lambda x: [torch.where(x.abs() > 1, x.sign(), x)],
    "axpby": lambda x, y: [1.5 * x, y / 2],
    "transpose": lambda x: [x.t()],
    "all_sum": lambda x: [x.flatten()],
    "all_variance": lambda x: [((x - x.mean()) ** 2).mean()],
    "row_l2_norm": lambda x: [(x * x).sum(1).sqrt()],
}
AXES = {"row_sum": 1, "row_dot": 1, "col_sum": 0, "all_sum": 0}


class Reference:
    def __init__(
        self, cell: Cell, exact: torch.Tensor, scale: torch.Tensor, unit: float = 1
    ) -> None:
        """`scale` is the size of the terms behind each sampled result, and `unit` a usual one."""
        self.cell = cell
        self.unit = unit
        self.exact = exact.cpu()
        self.scale = scale.cpu()
        self.epsilon: float = torch.finfo(getattr(torch, cell.dtype)).eps

    def distances(self, samples: list[float]) -> torch.Tensor:
        distance = (torch.tensor(samples, dtype=torch.float64) - self.exact).abs()
        return distance.nan_to_num(math.inf)

    def error(self, samples: list[float]) -> float:
        """The largest error over the sum of the terms' magnitudes, in units of epsilon."""
        return float((self.distances(samples) / self.scale.clamp(min=1e-30)).max()) / self.epsilon

    def agrees(self, samples: list[float]) -> bool:
        """Allows for rounding and cheap approximations, but not for another formula or layout."""
        slack = 8 * self.epsilon * (self.exact.abs() + self.unit) + 64 * 2**-23 * self.scale
        rounded_terms = 2 * self.epsilon * (self.scale * self.unit).sqrt()
        return bool((self.distances(samples) <= slack + rounded_terms).all())

    def judge(self, timings: dict[str, Timing], ceiling_us: float) -> Row:
        """Also prints the row, to show progress."""
        us = {name: timing.us for name, timing in timings.items()}
        error = {name: self.error(timing.samples) for name, timing in timings.items()}
        wrong = [name for name, timing in timings.items() if not self.agrees(timing.samples)]
        print(self.cell.label, *(f"{name}={value:.4g}" for name, value in us.items()), flush=True)
        return Row(self.cell, ceiling_us, us, error, wrong)


def reference_of(cell: Cell) -> Reference:
    operands = torch.broadcast_tensors(*inputs(cell))
    elementwise = not cell.op.startswith(("row_", "col_", "all_", "transpose"))
    terms = TERMS[cell.op](*((sample(x, SAMPLES) if elementwise else x).double() for x in operands))

    def total(parts: list[torch.Tensor]) -> torch.Tensor:
        summed = sum(parts[1:], parts[0])
        if cell.op in AXES:
            summed = summed.sum(AXES[cell.op])
        return sample(summed, SAMPLES)

    return Reference(cell, total(terms), total([term.abs() for term in terms]))
