"""Times a PyTorch function in the way that hl/harness times hl."""

import ctypes
import itertools
import statistics
import timeit
from collections.abc import Callable

import torch

from .cells import Cell, Timing, sample
from .reference import SAMPLES

Function = Callable[..., torch.Tensor]


def compiled(function: Function) -> Function:
    torch.compiler.reset()
    # Unless it is an option, the cache hands back a kernel built for another thread count.
    result: Function = torch.compile(
        function, dynamic=False, fullgraph=True, options={"cpp.threads": torch.get_num_threads()}
    )
    return result


def first_of(outputs: torch.Tensor | tuple[torch.Tensor, ...]) -> torch.Tensor:
    return outputs if isinstance(outputs, torch.Tensor) else outputs[0]


def keep_freed_memory() -> None:
    """Spares PyTorch's fresh outputs the page faults that hl's given ones do not have."""
    trim_threshold, mmap_max = -1, -4
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, -1)
    libc.mallopt(mmap_max, 0)


def cpu_us(call: Callable[[], object]) -> float:
    timer = timeit.Timer(call)
    timer.timeit(1)
    count = 1
    while timer.timeit(count) < 0.004:
        count *= 2
    return statistics.median(timer.repeat(11, count)) / count * 1e6


def gpu_us(
    function: Function, make_inputs: Callable[[], list[torch.Tensor]]
) -> tuple[float, torch.Tensor]:
    """Also returns the function's result."""
    first = make_inputs()
    result = first_of(function(*first))
    moved = sum(x.numel() * x.element_size() for x in [*first, result])
    sets = min(-(-4 * torch.cuda.get_device_properties().L2_cache_size // (moved + 1)), 64)
    operands = [first, *(make_inputs() for _ in range(sets - 1))]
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
    ms: float = statistics.median(a.elapsed_time(b) for a, b in itertools.pairwise(events))
    return ms * 1e3 / (rounds * sets), result


def time_function(
    cell: Cell, function: Function, make_inputs: Callable[[], list[torch.Tensor]]
) -> Timing:
    """For a function that allocates its outputs."""
    if cell.device == "cpu":
        torch.set_num_threads(cell.threads)
        operands = make_inputs()
        us, result = cpu_us(lambda: function(*operands)), first_of(function(*operands))
    else:
        us, result = gpu_us(function, make_inputs)
    return Timing(us, sample(result, SAMPLES).tolist())
