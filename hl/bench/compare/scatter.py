"""Times scatter_add_rows beside PyTorch's index_add_, on the same tensors in one process."""

import ctypes
import math
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch

from .timing import keep_freed_memory

DTYPES = {torch.float32: 0, torch.bfloat16: 3, torch.int32: 4}
# An embedding's rows and columns, and the number of indices.
SHAPES = [(50257, 768, 16384), (1000000, 64, 262144), (1000, 4096, 4096), (100000, 33, 100000)]


class View(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("rows", ctypes.c_int64),
        ("cols", ctypes.c_int64),
        ("ld", ctypes.c_int64),
        ("dtype", ctypes.c_int),
    )


class Library:
    def __init__(self, path: Path, device: str, threads: int) -> None:
        self.library = ctypes.CDLL(str(path))
        self.library.hl_last_error.restype = ctypes.c_char_p
        self.context = ctypes.c_void_p()
        name = b"cuda:0" if device == "cuda" else b"cpu"
        self.check(self.library.hl_context_create(ctypes.byref(self.context), name))
        self.check(self.library.hl_set_threads(self.context, threads))

    def check(self, status: int) -> None:
        if status != 0:
            raise RuntimeError(self.library.hl_last_error().decode())

    def scatter(
        self, out: torch.Tensor, x: torch.Tensor, indices: torch.Tensor
    ) -> Callable[[], None]:
        views = [
            View(t.data_ptr(), *t.shape, t.shape[1], DTYPES[t.dtype]) for t in (out, x, indices)
        ]
        function = self.library.hl_scatter_add_rows
        return lambda: self.check(function(self.context, *views, ctypes.c_double(1)))


def wall_us(call: Callable[[], object], device: str) -> float:
    """Not in a graph, which PyTorch's deterministic scatter may not be."""
    wait = getattr(torch, device).synchronize
    count = 20 if device == "cuda" else 1
    samples = []
    for _ in range(8):
        wait()
        start = time.perf_counter()
        for _ in range(count):
            call()
        wait()
        samples.append((time.perf_counter() - start) / count * 1e6)
    return statistics.median(samples[1:])


def time_scatter(library: Library, table: torch.Tensor, indices: torch.Tensor) -> list[float]:
    """hl's time, and PyTorch's with and without determinism."""
    device = table.device.type
    x = torch.randint(-1, 2, (len(indices), table.shape[1]), device=device).to(table.dtype)
    narrow_indices = indices.int()[:, None]
    ours = library.scatter(table, x, narrow_indices)
    ours()
    wanted = torch.zeros_like(table, dtype=torch.float32).index_add_(0, indices, x.float())
    torch.testing.assert_close(table, wanted.to(table.dtype), rtol=0, atol=0)
    times = [wall_us(ours, device)]
    for deterministic in [True, False]:
        torch.use_deterministic_algorithms(deterministic)
        times.append(wall_us(lambda: table.index_add_(0, indices, x), device))
    return times


def compare(programs: Path, device: str, threads: int) -> str:
    keep_freed_memory()
    torch.manual_seed(1)
    torch.set_num_threads(threads or torch.get_num_threads())
    library = Library(programs.parent / "lib/libhl.so", device, torch.get_num_threads())
    lines = [f"\n{device}, threads: {torch.get_num_threads()}; us of scatter_add_rows"]
    lines.append(f"{'':44}{'hl':>10}{'deterministic':>15}{'default':>10}")
    gains = []
    for dtype in [torch.float32, torch.bfloat16]:
        for rows, cols, count in SHAPES:
            uniform = torch.rand(count, device=device)
            for spread, places in [("even", uniform * rows), ("Zipf", rows**uniform - 1)]:
                table = torch.zeros(rows, cols, dtype=dtype, device=device)
                times = time_scatter(library, table, places.long().clamp(max=rows - 1))
                name = f"{str(dtype)[6:]} {count} into {rows}x{cols}, {spread}"
                lines.append(f"{name:44}{times[0]:10.1f}{times[1]:15.1f}{times[2]:10.1f}")
                gains.append([peer / times[0] for peer in times[1:]])
    means = [math.prod(column) ** (1 / len(gains)) for column in zip(*gains, strict=True)]
    lines.append(f"{'geometric mean over hl':54}{means[0]:15.2f}{means[1]:10.2f}")
    return "\n".join(lines)
