"""Times hl beside PyTorch eager, torch.compile, and Eigen or CUB, and checks their results."""

import argparse
import subprocess
import sys
from pathlib import Path

import torch

from . import pytorch, report
from .cells import DEFAULTS
from .native import run_program
from .reference import Reference

NATIVE_PEERS = {"cpu": "eigen", "cuda": "cub"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("--device", choices=list(DEFAULTS), help="default: cuda if there is one")
    parser.add_argument("--ops", help=f"any of {','.join(pytorch.FORMULAS)}")
    parser.add_argument("--dtypes", help="floating types, as for hl_bench")
    parser.add_argument("--shapes", help="as for hl_bench")
    parser.add_argument("--via", default="c", help="as for hl_bench")
    parser.add_argument("--threads", default="0", help="CPU thread counts, such as 1,4")
    parser.add_argument(
        "--programs", type=Path, default=Path("build/bin"), help="hl_bench's folder"
    )
    parser.add_argument("--out", type=Path, default=Path("build/compare"), help="for the results")
    arguments = parser.parse_args()
    arguments.device = arguments.device or ("cuda" if torch.cuda.is_available() else "cpu")
    for name, value in DEFAULTS[arguments.device].items():
        setattr(arguments, name, getattr(arguments, name) or value)
    if unknown := set(arguments.ops.split(",")) - set(pytorch.FORMULAS):
        parser.error(f"the peers have no op {', '.join(sorted(unknown))}")
    if "int32" in arguments.dtypes:
        parser.error("the peers are compared on floating types only")
    return arguments


def compare(arguments: argparse.Namespace, threads: str) -> tuple[list[report.Row], list[str]]:
    flags = {name: getattr(arguments, name) for name in ("device", "ops", "dtypes", "shapes")}
    flags["threads"] = threads
    peer = NATIVE_PEERS[arguments.device]
    ours = run_program(arguments.programs / "hl_bench", flags | {"via": arguments.via})
    theirs = run_program(arguments.programs / f"hl_bench_{peer}", flags)
    rows = []
    disagreements = []
    for cell, (timing, ceiling_us) in ours.items():
        timings = {
            "hl": timing,
            "eager": pytorch.time_cell(cell, use_compiler=False),
            "compile": pytorch.time_cell(cell, use_compiler=True),
        }
        if cell in theirs:
            timings[peer] = theirs[cell][0]
        reference = Reference(cell)
        us = {name: timing.us for name, timing in timings.items()}
        error = {name: reference.error(timing.samples) for name, timing in timings.items()}
        rows.append(report.Row(cell, ceiling_us, us, error))
        label = f"{cell.op} {cell.dtype} {cell.shape}"
        print(label, *(f"{name}={value:.4g}" for name, value in us.items()), flush=True)
        disagreements += [
            f"{name} on {label}"
            for name, timing in timings.items()
            if not reference.agrees(timing.samples)
        ]
    return rows, disagreements


def main() -> None:
    arguments = parse_arguments()
    arguments.out.mkdir(parents=True, exist_ok=True)
    rows: list[report.Row] = []
    disagreements: list[str] = []
    for threads in arguments.threads.split(","):
        try:
            more_rows, more_disagreements = compare(arguments, threads)
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            sys.exit(f"compare: {error}")
        rows += more_rows
        disagreements += more_disagreements
    report.write_csv(rows, arguments.out / f"{arguments.device}.csv")
    report.draw_chart(rows, arguments.out / f"{arguments.device}.svg")
    print(f"\nPyTorch {torch.__version__}", report.summary(rows))
    if disagreements:
        sys.exit("compare: results differ from float64: " + "; ".join(disagreements))
    print(f"\nAll results agree with float64. The table and chart are in {arguments.out}.")


if __name__ == "__main__":
    main()
