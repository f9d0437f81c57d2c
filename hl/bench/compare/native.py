"""Runs hl_bench, or a peer that is built on the same harness."""

import csv
import subprocess
from pathlib import Path

from .cells import Cell, Timing
from .reference import SAMPLES


def run_program(program: Path, flags: dict[str, str]) -> dict[Cell, tuple[Timing, float]]:
    """Each cell's timing and ceiling, in the order that the program ran them."""
    command = [str(program), "--format=csv", f"--samples={SAMPLES}"]
    command += [f"--{name}={value}" for name, value in flags.items()]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    results = {}
    for row in csv.DictReader(output.splitlines()):
        sizes = (int(row[name]) for name in ("rows", "cols", "ld", "threads"))
        timing = Timing(float(row["us"]), [float(value) for value in row["samples"].split()])
        cell = Cell(row["op"], row["device"], row["dtype"], *sizes)
        results[cell] = timing, float(row["ceiling_us"])
    return results
