"""Compares softmax, the norms and cross-entropy, forward and backward, with PyTorch's."""

from dataclasses import replace
from pathlib import Path

import torch
from torch.nn import functional

from .cells import Cell, Timing, matrix, noise, sample
from .native import run_program
from .reference import SAMPLES, Reference
from .report import Row
from .timing import Function, compiled, first_of, keep_freed_memory, time_function

EPS = 1e-3  # As hl_bench gives it.
aten = torch.ops.aten


def layer_norm_backward(*given: torch.Tensor) -> torch.Tensor:
    dy, x, gamma, mean, rstd = given
    gradients: torch.Tensor = aten.native_layer_norm_backward(
        dy, x, gamma.shape, mean, rstd, gamma, gamma, [True] * 3
    )
    return gradients


def cross_entropy_backward(*given: torch.Tensor) -> torch.Tensor:
    dloss, log_p, labels, weight = given
    dlog_p = aten.nll_loss_backward(dloss, log_p, labels, None, 0, -100, weight)
    dlogits: torch.Tensor = aten._log_softmax_backward_data(dlog_p, log_p, 1, log_p.dtype)
    return dlogits


# A backward pass is the calls that autograd makes, on what its forward pass saves.
FORMULAS: dict[str, Function] = {
    "softmax": lambda x: x.softmax(1),
    "layer_norm": lambda x, gamma, beta: functional.layer_norm(x, gamma.shape, gamma, beta, EPS),
    "softmax_backward": lambda dy, y: aten._softmax_backward_data(dy, y, 1, y.dtype),
    "layer_norm_backward": layer_norm_backward,
    "softmax_cross_entropy": lambda x, labels: functional.cross_entropy(
        x, labels, reduction="none"
    ),
    "softmax_cross_entropy_backward": cross_entropy_backward,
}


def labels_of(cell: Cell, seed: int) -> torch.Tensor:
    fractions = (noise(replace(cell, dtype="float32"), seed, cell.rows).double() + 4) / 8
    return (fractions * cell.cols).long()


def inputs(cell: Cell, exact: bool = False) -> list[torch.Tensor]:
    """With `exact`, the same values in float64."""

    def typed(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.double() if exact else tensor

    if cell.op == "softmax_cross_entropy_backward":
        log_p = typed(matrix(cell, 1)).log_softmax(1)
        return [typed(noise(cell, 0, cell.rows)), log_p, labels_of(cell, 2), log_p.new_zeros(())]
    first = typed(matrix(cell, 0))
    if cell.op == "softmax":
        return [first]
    if cell.op == "softmax_cross_entropy":
        return [first, labels_of(cell, 1)]
    weights = typed(noise(cell, 2, cell.cols))
    if cell.op == "layer_norm":
        return [first, typed(noise(cell, 1, cell.cols)), weights]
    second = typed(matrix(cell, 1))
    if cell.op == "softmax_backward":
        return [first, second]
    return [
        first,
        second,
        weights,
        *aten.native_layer_norm(second, [cell.cols], weights, weights, EPS)[1:],
    ]


def compare_cell(cell: Cell, ours: Timing, ceiling_us: float) -> Row:
    formula = FORMULAS[cell.op]
    timings = {"hl": ours, "eager": time_function(cell, formula, lambda: inputs(cell))}
    timings["compile"] = time_function(
        cell, compiled(lambda *given: formula(*given)), lambda: inputs(cell)
    )
    operands = inputs(cell, exact=True)
    exact = sample(first_of(formula(*operands)), SAMPLES)
    usual = float(exact.abs().mean())
    scale = exact.abs() + usual
    if cell.op == "softmax_backward":
        dy, y = operands
        scale = sample(y.abs() * (dy.abs() + (dy * y).abs().sum(1, keepdim=True)), SAMPLES)
    # PyTorch's float32 sums of a million terms err by up to a hundred epsilon.
    unit = usual * (1 if "16" in cell.dtype else 16)
    return Reference(cell, exact, scale, unit).judge(timings, ceiling_us)


def compare(programs: Path, flags: dict[str, str]) -> list[Row]:
    keep_freed_memory()
    ours = run_program(programs / "hl_bench", flags)
    return [compare_cell(cell, *measured) for cell, measured in ours.items()]
