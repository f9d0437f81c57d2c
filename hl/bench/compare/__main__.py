"""Times hl beside PyTorch eager, torch.compile, and Eigen or CUB, and checks their results."""

import argparse
import subprocess
import sys
from pathlib import Path

import torch

from . import activations, pytorch, report, rows, scatter, training
from .cells import DEFAULTS
from .native import run_program
from .reference import reference_of

NATIVE_PEERS = {"cpu": "eigen", "cuda": "cub"}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/compare", description=__doc__)
    parser.add_argument("--device", choices=list(DEFAULTS), help="default: cuda if there is one")
    suite = parser.add_mutually_exclusive_group()
    suite.add_argument("--activations", action="store_true", help="time forward plus backward")
    suite.add_argument(
        "--rows", action="store_true", help="time softmax, layer norm and cross-entropy"
    )
    suite.add_argument("--training", action="store_true", help="time a step of hl_train")
    suite.add_argument("--scatter", action="store_true", help="time scatter_add_rows")
    suite.add_argument("--blocks", action="store_true", help="time the block matrices' products")
    parser.add_argument(
        "--ops",
        help=f"any of {','.join(pytorch.FORMULAS)}; "
        f"with --activations, of {','.join(activations.FORMULAS)}; "
        f"with --rows, of {','.join(rows.FORMULAS)}",
    )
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
    known = pytorch.FORMULAS
    if arguments.activations or arguments.rows:
        known = rows.FORMULAS if arguments.rows else activations.FORMULAS
        arguments.ops = arguments.ops or ",".join(known)
    for name, value in DEFAULTS[arguments.device].items():
        setattr(arguments, name, getattr(arguments, name) or value)
    if unknown := set(arguments.ops.split(",")) - set(known):
        parser.error(f"the peers have no op {', '.join(sorted(unknown))}")
    if "int32" in arguments.dtypes:
        parser.error("the peers are compared on floating types only")
    return arguments


def compare(arguments: argparse.Namespace, threads: str) -> list[report.Row]:
    flags = {name: getattr(arguments, name) for name in ("device", "ops", "dtypes", "shapes")}
    flags["threads"] = threads
    our_flags = flags | {"via": arguments.via}
    if arguments.activations:
        return activations.compare(arguments.programs, our_flags)
    if arguments.rows:
        return rows.compare(arguments.programs, our_flags)
    peer = NATIVE_PEERS[arguments.device]
    ours = run_program(arguments.programs / "hl_bench", our_flags)
    theirs = run_program(arguments.programs / f"hl_bench_{peer}", flags)
    table = []
    for cell, (timing, ceiling_us) in ours.items():
        timings = {
            "hl": timing,
            "eager": pytorch.time_cell(cell, use_compiler=False),
            "compile": pytorch.time_cell(cell, use_compiler=True),
        }
        if cell in theirs:
            timings[peer] = theirs[cell][0]
        table.append(reference_of(cell).judge(timings, ceiling_us))
    return table


def compare_job(arguments: argparse.Namespace) -> None:
    print(f"PyTorch {torch.__version__}")
    job = training if arguments.training else scatter
    for count in arguments.threads.split(","):
        print(job.compare(arguments.programs, arguments.device, int(count)))


def compare_blocks(arguments: argparse.Namespace) -> None:
    for count in arguments.threads.split(","):
        flags = [f"--device={arguments.device}", f"--threads={count}"]
        subprocess.run([arguments.programs / "hl_bench_blocks", *flags], check=True)


def compare_ops(arguments: argparse.Namespace) -> None:
    arguments.out.mkdir(parents=True, exist_ok=True)
    table = [row for count in arguments.threads.split(",") for row in compare(arguments, count)]
    stem = arguments.device + "_activations" * arguments.activations + "_rows" * arguments.rows
    report.write_csv(table, arguments.out / f"{stem}.csv")
    report.draw_chart(table, arguments.out / f"{stem}.svg")
    print(f"\nPyTorch {torch.__version__}", report.summary(table))
    if wrong := [f"{name} on {row.cell.label}" for row in table for name in row.wrong]:
        sys.exit("compare: results differ from float64: " + "; ".join(wrong))
    print(f"\nAll results agree with float64. The table and chart are in {arguments.out}.")


def main() -> None:
    arguments = parse_arguments()
    try:
        if arguments.blocks:
            compare_blocks(arguments)
        elif arguments.training or arguments.scatter:
            compare_job(arguments)
        else:
            compare_ops(arguments)
    except (subprocess.CalledProcessError, FileNotFoundError) as error:
        sys.exit(f"compare: {error}")


if __name__ == "__main__":
    main()
