"""The cells that are compared, and the values of their operands."""

from dataclasses import dataclass

import torch

PERIOD = 65521

DEFAULTS = {
    "cuda": {
        "ops": "sigmoid,bias_add,custom,row_sum,col_sum,row_dot",
        "dtypes": "float32,bfloat16",
        "shapes": "128x256,1024x1024,8192x8192,8191x4099/4111,4096x50257,4000000x7,"
        "1000000x33/40,500000x128,7x4000000,64x262144",
    },
    "cpu": {
        "ops": "sigmoid,tanh,gelu,mish,bias_add,row_sum,col_sum,row_max",
        "dtypes": "float32",
        "shapes": "32x128,256x1024,4096x4096,1000000x7,7x1000000,1023x1025/1031",
    },
}


@dataclass(frozen=True)
class Cell:
    op: str
    device: str
    dtype: str
    rows: int
    cols: int
    ld: int
    threads: int

    @property
    def shape(self) -> str:
        return f"{self.rows}x{self.cols}" + (f"/{self.ld}" if self.ld != self.cols else "")

    @property
    def label(self) -> str:
        return f"{self.op} {self.dtype} {self.shape}"


@dataclass(frozen=True)
class Timing:
    us: float
    samples: list[float]


def noise(cell: Cell, seed: int, count: int, shift: float = 0) -> torch.Tensor:
    """The values that hl/bench/cell.cpp puts in an operand's memory."""
    mixed = (torch.arange(PERIOD) + seed * PERIOD + 1) * 0x9E3779B1 & 0xFFFFFFFF
    mixed = (mixed ^ (mixed >> 15)) * 0x2C1B3C6D & 0xFFFFFFFF
    pattern = ((mixed >> 8).float() * 2**-21 - 4 + shift).to(
        cell.device, getattr(torch, cell.dtype)
    )
    return pattern.repeat(-(-count // PERIOD))[:count]


def matrix(cell: Cell, seed: int, shift: float = 0) -> torch.Tensor:
    return noise(cell, seed, cell.rows * cell.ld, shift).view(cell.rows, cell.ld)[:, : cell.cols]


def inputs(cell: Cell) -> list[torch.Tensor]:
    x = matrix(cell, 0)
    if cell.op in ("custom", "row_dot", "axpby"):
        return [x, matrix(cell, 1)]
    return [x, noise(cell, 1, cell.cols)] if cell.op == "bias_add" else [x]


def sample(values: torch.Tensor, count: int) -> torch.Tensor:
    """The elements that hl_bench --samples picks."""
    total = values.numel()
    taken = min(count, total)
    return torch.take(values, torch.arange(taken, device=values.device) * total // taken)
