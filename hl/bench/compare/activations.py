"""Compares an activation's forward plus backward pass with PyTorch's, through autograd."""

from dataclasses import replace
from pathlib import Path

import torch
from torch.nn import functional

from .cells import Cell, Timing, matrix, sample
from .native import run_program
from .reference import SAMPLES, Reference
from .report import Row
from .timing import Function, compiled, keep_freed_memory, time_function

# With the parameters that hl_bench gives them.
CATALOGUE: dict[str, Function] = {
    "linear": lambda x: x * 1,
    "relu": torch.relu,
    "bounded_relu": lambda x: functional.hardtanh(x, 0, 1.5),
    "leaky_relu": lambda x: functional.leaky_relu(x, 1.5),
    "elu": lambda x: functional.elu(x, 1.5),
    "selu": functional.selu,
    "sigmoid": torch.sigmoid,
    "hard_sigmoid": functional.hardsigmoid,
    "tanh": torch.tanh,
    "scaled_tanh": lambda x: 1.5 * torch.tanh(0.5 * x),
    "softplus": functional.softplus,
    "softsign": functional.softsign,
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "silu": functional.silu,
    "mish": functional.mish,
    "hard_swish": functional.hardswish,
    "abs": torch.abs,
    "square": torch.square,
    "exp": torch.exp,
    "log": torch.log,
    "sqrt": torch.sqrt,
}

# PyTorch has no kernel for these, so torch.compile is timed too.
COMPOSED: dict[str, Function] = {
    "user_serf": lambda x: x * torch.erf(functional.softplus(x)),
    "user_logish": lambda x: x * torch.log(1 + torch.sigmoid(x)),
}

FORMULAS = CATALOGUE | COMPOSED


def inputs(cell: Cell) -> list[torch.Tensor]:
    """dy and x."""
    shift = 4.5 if cell.op in ("log", "sqrt") else 0
    return [matrix(cell, seed, shift) for seed in (0, 1)]


def gradient_of(formula: Function) -> Function:
    def both_passes(dy: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        leaf = x.detach().requires_grad_()
        return torch.autograd.grad(formula(leaf), leaf, dy)[0]

    return both_passes


def compare_cell(cell: Cell, ours: Timing, ceiling_us: float) -> Row:
    formula = FORMULAS[cell.op]
    timings = {"hl": ours, "eager": time_function(cell, gradient_of(formula), lambda: inputs(cell))}
    if cell.op in COMPOSED:
        both_passes = gradient_of(compiled(lambda x: formula(x)))
        timings["compile"] = time_function(cell, both_passes, lambda: inputs(cell))
    dy, x = (sample(operand, SAMPLES).double() for operand in inputs(cell))
    exact = gradient_of(formula)(dy, x)
    return Reference(cell, exact, exact.abs() + dy.abs()).judge(timings, ceiling_us)


def compare(programs: Path, flags: dict[str, str]) -> list[Row]:
    keep_freed_memory()
    names = flags["ops"].split(",")
    both = ",".join(f"{name},{name}_backward" for name in names)
    ours = run_program(programs / "hl_bench", flags | {"ops": both})
    rows = []
    for cell, (forward, forward_ceiling) in ours.items():
        if cell.op in names:
            backward, backward_ceiling = ours[replace(cell, op=cell.op + "_backward")]
            timing = Timing(forward.us + backward.us, backward.samples)
            rows.append(compare_cell(cell, timing, forward_ceiling + backward_ceiling))
    return rows
