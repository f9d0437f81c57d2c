"""The table of results: its CSV file, its summary and its chart."""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from statistics import geometric_mean

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from .cells import Cell


@dataclass
class Row:
    cell: Cell
    ceiling_us: float
    us: dict[str, float]  # By library, hl first.
    error: dict[str, float]
    wrong: list[str]  # The libraries whose results differ from float64's.


def grouped(rows: list[Row], key: Callable[[Cell], str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row.cell)].append(row)
    return groups


def setting(cell: Cell) -> str:
    threads = f", {cell.threads} thread{'s' * (cell.threads > 1)}" if cell.device == "cpu" else ""
    users = ", users' activations" if cell.op.startswith("user_") else ""
    gradients = ", gradients and losses" if cell.op.endswith(("_backward", "_entropy")) else ""
    return f"{cell.device}, {cell.dtype}{threads}{users}{gradients}"


def libraries(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row.us))


def write_csv(rows: list[Row], path: Path) -> None:
    names = libraries(rows)
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        measures = [f"{name}_{unit}" for unit in ("us", "error") for name in names]
        writer.writerow([*(field.name for field in fields(Cell)), "ceiling_us", *measures])
        for row in rows:
            values = [by_name.get(name) for by_name in (row.us, row.error) for name in names]
            texts = ["" if value is None else f"{value:.4g}" for value in [row.ceiling_us, *values]]
            writer.writerow([*astuple(row.cell), *texts])


def summary(rows: list[Row]) -> str:
    lines = []
    for title, group in grouped(rows, setting).items():
        lines.append(f"\n{title}: geometric means over {len(group)} cells")
        lines.append(f"  {'':8} {'/ceiling':>9} {'/hl':>7} {'worst error':>12}")
        for name in libraries(group):
            timed = [row for row in group if name in row.us]
            over_ceiling = geometric_mean(row.us[name] / row.ceiling_us for row in timed)
            over_hl = geometric_mean(row.us[name] / row.us["hl"] for row in timed)
            worst = max(row.error[name] for row in timed)
            lines.append(f"  {name:8} {over_ceiling:9.3f} {over_hl:7.2f} {worst:12.1f}")
        for row in group:
            best = min(row.us, key=row.us.__getitem__)
            if row.us["hl"] > 1.05 * row.us[best]:
                lines.append(
                    f"  behind {best} on {row.cell.op} {row.cell.shape}: "
                    f"{row.us['hl']:.4g} us against {row.us[best]:.4g}"
                )
    return "\n".join(lines)


def draw_chart(rows: list[Row], path: Path) -> None:
    groups = grouped(rows, setting)
    figure = Figure(figsize=(9, 2.9 * len(groups)), layout="constrained")
    panels = figure.subplots(len(groups), squeeze=False)[:, 0]
    for axes, (title, group) in zip(panels, groups.items(), strict=True):
        by_op = grouped(group, lambda cell: cell.op)
        names = libraries(group)
        for slot, name in enumerate(names):
            ratios = {
                place + 0.8 * ((slot + 0.5) / len(names) - 0.5): geometric_mean(
                    row.us[name] / row.ceiling_us for row in op_rows
                )
                for place, op_rows in enumerate(by_op.values())
                if name in op_rows[0].us
            }
            bars = axes.bar(list(ratios), list(ratios.values()), 0.8 / len(names), label=name)
            axes.bar_label(bars, fmt="%.2f", fontsize=7)
        axes.axhline(1, color="black", linewidth=0.8)
        axes.set_yscale("log", base=2)
        axes.yaxis.set_major_formatter(ScalarFormatter())
        axes.set_ylim(0.5, 2 * axes.get_ylim()[1])
        axes.set_xticks(range(len(by_op)), list(by_op), rotation=45 if len(by_op) > 10 else 0)
        axes.set_ylabel("time / plain copy")
        axes.set_title(f"{title} (geometric mean over shapes; lower is better)", fontsize=10)
        axes.legend(ncols=len(names), loc="upper left", fontsize=8, frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
