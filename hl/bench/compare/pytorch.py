"""The ops in PyTorch, eager and compiled."""

import torch
from torch.nn import functional

from .cells import Cell, Timing, inputs, sample
from .reference import SAMPLES
from .timing import Function, compiled, cpu_us, time_function

FORMULAS: dict[str, Function] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "gelu": functional.gelu,
    "mish": functional.mish,
    "bias_add": torch.add,
    "custom": lambda x, y: y * functional.mish(x) + 0.5 * x,
    "row_sum": lambda x: x.sum(1),
    "col_sum": lambda x: x.sum(0),
    "row_dot": lambda x, y: (x * y).sum(1),
    "row_max": lambda x: x.amax(1),
    "exp": torch.exp,
    "clamp": lambda x: x.clamp(-1, 1),
    "axpby": lambda x, y: 1.5 * x + 0.5 * y,
    "transpose": lambda x: x.t().contiguous(),
    "all_sum": torch.sum,
    "all_variance": lambda x: x.var(correction=0),
    "row_l2_norm": lambda x: torch.linalg.vector_norm(x, dim=1),
}

# On the CPU a fresh output costs page faults, so PyTorch is given one to write into, as hl is.
EAGER_INTO: dict[str, Function] = {
    "sigmoid": lambda out, x: torch.sigmoid(x, out=out),
    "tanh": lambda out, x: torch.tanh(x, out=out),
    "gelu": lambda out, x: torch._C._nn.gelu(x, out=out),
    "mish": lambda out, x: torch._C._nn.mish(x, out=out),
    "bias_add": lambda out, x, y: torch.add(x, y, out=out),
    "custom": lambda out, x, y: torch.add(y * functional.mish(x), x, alpha=0.5, out=out),
    "row_sum": lambda out, x: torch.sum(x, 1, out=out),
    "col_sum": lambda out, x: torch.sum(x, 0, out=out),
    "row_dot": lambda out, x, y: torch.sum(x * y, 1, out=out),
    "row_max": lambda out, x: torch.amax(x, 1, out=out),
    "exp": lambda out, x: torch.exp(x, out=out),
    "clamp": lambda out, x: torch.clamp(x, -1, 1, out=out),
    "axpby": lambda out, x, y: torch.mul(x, 1.5, out=out).add_(y, alpha=0.5),
    "transpose": lambda out, x: out.copy_(x.t()),
    "all_sum": lambda out, x: torch.sum(x, (0, 1), out=out),
    "all_variance": lambda out, x: torch.var(x, (0, 1), correction=0, out=out),
    "row_l2_norm": lambda out, x: torch.linalg.vector_norm(x, dim=1, out=out),
}


def time_on_cpu(cell: Cell, use_compiler: bool) -> Timing:
    torch.set_num_threads(cell.threads)
    operands = inputs(cell)
    formula = FORMULAS[cell.op]
    out = torch.empty(formula(*operands).shape, dtype=operands[0].dtype)
    into = EAGER_INTO[cell.op]
    if use_compiler:
        into = compiled(lambda to, *given: to.copy_(formula(*given)))
    us = cpu_us(lambda: into(out, *operands))
    return Timing(us, sample(out, SAMPLES).tolist())


def time_on_gpu(cell: Cell, use_compiler: bool) -> Timing:
    formula = FORMULAS[cell.op]
    function = compiled(lambda *given: formula(*given)) if use_compiler else formula
    return time_function(cell, function, lambda: inputs(cell))


def time_cell(cell: Cell, use_compiler: bool) -> Timing:
    return (time_on_cpu if cell.device == "cpu" else time_on_gpu)(cell, use_compiler)
