"""Times a step of hl_train's default network beside the same step in PyTorch."""

import re
import statistics
import struct
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
from torch import nn

from .timing import keep_freed_memory

IMAGES = 60000
BATCH = 128
ROUNDS = 5

Step = Callable[[torch.Tensor], None]


def write_data(folder: Path, images: torch.Tensor, labels: torch.Tensor) -> None:
    for name, count in [("train", IMAGES), ("t10k", BATCH)]:
        pixels = struct.pack(">4I", 2051, count, 28, 28) + images[:count].numpy().tobytes()
        (folder / f"{name}-images-idx3-ubyte").write_bytes(pixels)
        classes = struct.pack(">2I", 2049, count) + labels[:count].numpy().tobytes()
        (folder / f"{name}-labels-idx1-ubyte").write_bytes(classes)


def hl_us(command: list[str]) -> float:
    """The second epoch's, as the first loads libraries and kernels."""
    output = subprocess.run(
        [*command, "--epochs=2"], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    return float(re.findall(r"([\d.]+) us a step", output)[-1])


def pytorch_step(images: torch.Tensor, labels: torch.Tensor, use_graph: bool) -> Step:
    """As in hl_train, a step gathers its batch from data on the device, and adds up its loss."""
    layers = [nn.Linear(784, 512), nn.Mish(), nn.Linear(512, 256), nn.Mish(), nn.Linear(256, 10)]
    network = nn.Sequential(*layers).to(images.device)
    optimizer = torch.optim.SGD(network.parameters(), 0.05, momentum=0.9)
    x, wanted, total = images[:BATCH].clone(), labels[:BATCH].clone(), images.new_zeros(())

    def learn() -> None:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(network(x), wanted)
        loss.backward()
        optimizer.step()
        total.add_(loss.detach())

    graph = torch.cuda.CUDAGraph() if use_graph else None
    if graph:
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            learn()
        with torch.cuda.graph(graph):
            learn()

    def step(batch: torch.Tensor) -> None:
        torch.index_select(images, 0, batch, out=x)
        torch.index_select(labels, 0, batch, out=wanted)
        (graph.replay if graph else learn)()

    return step


def pytorch_us(step: Step, device: str) -> float:
    batches = torch.randperm(IMAGES)[: IMAGES // BATCH * BATCH].to(device).split(BATCH)
    for batch in batches[:10]:
        step(batch)
    wait = getattr(torch, device).synchronize
    wait()
    start = time.perf_counter()
    for batch in batches:
        step(batch)
    wait()
    return (time.perf_counter() - start) / len(batches) * 1e6


def compare(programs: Path, device: str, threads: int) -> str:
    """Each figure is a median of epochs, in which the contenders take turns."""
    keep_freed_memory()
    torch.manual_seed(1)
    torch.set_num_threads(threads or torch.get_num_threads())
    images = torch.randint(256, (IMAGES, 784), dtype=torch.uint8)
    labels = torch.randint(10, (IMAGES,), dtype=torch.uint8)
    data = (images / 127.5 - 1).to(device), labels.long().to(device)
    steps = {"PyTorch eager": pytorch_step(*data, use_graph=False)}
    if device == "cuda":
        steps["PyTorch graph"] = pytorch_step(*data, use_graph=True)

    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        write_data(Path(folder), images, labels)
        command = [str(programs / "hl_train"), f"--data_dir={folder}", f"--device={device}"]
        command.append(f"--threads={torch.get_num_threads()}")
        for _ in range(ROUNDS):
            times["hl"].append(hl_us([*command, "--noreplay"]))
            times["hl, replayed"].append(hl_us(command))
            for name, step in steps.items():
                times[name].append(pytorch_us(step, device))

    lines = [f"\n{device}, float32, threads: {torch.get_num_threads()}; us a step"]
    for name, all_us in times.items():
        spread = f"{min(all_us):.1f} to {max(all_us):.1f}"
        lines.append(f"  {name:14} {statistics.median(all_us):9.1f}  ({spread})")
    return "\n".join(lines)
