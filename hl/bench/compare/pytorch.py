"""Times PyTorch, eager and compiled, in the way that hl/harness times hl."""

import itertools
import statistics
import timeit
from collections.abc import Callable

import torch
from torch.nn import functional

from .cells import Cell, Timing, inputs, sample
from .reference import SAMPLES

Function = Callable[..., torch.Tensor]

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


def compiled(function: Function) -> Function:
    torch.compiler.reset()
    # Unless it is an option, the cache hands back a kernel built for another thread count.
    result: Function = torch.compile(
        function, dynamic=False, fullgraph=True, options={"cpp.threads": torch.get_num_threads()}
    )
    return result


def time_on_cpu(cell: Cell, use_compiler: bool) -> Timing:
    torch.set_num_threads(cell.threads)
    operands = inputs(cell)
    formula = FORMULAS[cell.op]
    out = torch.empty(formula(*operands).shape, dtype=operands[0].dtype)
    into = EAGER_INTO[cell.op]
    if use_compiler:
        into = compiled(lambda to, *given: to.copy_(formula(*given)))
    timer = timeit.Timer(lambda: into(out, *operands))
    timer.timeit(1)
    count = 1
    while timer.timeit(count) < 0.004:
        count *= 2
    us = statistics.median(timer.repeat(11, count)) / count * 1e6
    return Timing(us, sample(out, SAMPLES).tolist())


def time_on_gpu(cell: Cell, use_compiler: bool) -> Timing:
    formula = FORMULAS[cell.op]
    function = compiled(lambda *given: formula(*given)) if use_compiler else formula
    first = inputs(cell)
    result = function(*first)
    moved = sum(x.numel() * x.element_size() for x in [*first, result])
    sets = min(-(-4 * torch.cuda.get_device_properties().L2_cache_size // (moved + 1)), 64)
    operands = [first, *(inputs(cell) for _ in range(sets - 1))]
    rounds = int(2e-3 / (moved / 3e12 + 8e-6) / sets) + 1

    # Holding each output until its set comes round again makes the outputs rotate too.
    outputs: list[torch.Tensor | None] = [None] * sets
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for i in range(rounds * sets):
            outputs[i % sets] = None
            outputs[i % sets] = function(*operands[i % sets])
    events = [torch.Event(enable_timing=True) for _ in range(8)]
    for event in events:
        graph.replay()
        event.record()
    torch.cuda.synchronize()
    ms = statistics.median(a.elapsed_time(b) for a, b in itertools.pairwise(events))
    return Timing(ms * 1e3 / (rounds * sets), sample(result, SAMPLES).tolist())


def time_cell(cell: Cell, use_compiler: bool) -> Timing:
    return (time_on_cpu if cell.device == "cpu" else time_on_gpu)(cell, use_compiler)
