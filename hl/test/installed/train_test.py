"""hl_train, on Fashion-MNIST and on small files made here."""

import gzip
import importlib.util
import itertools
import os
import pty
import re
import struct
import subprocess
import unittest
from ctypes import c_uint64
from pathlib import Path

import numpy as np
from ctypes_test import WithContext
from support import MPIRUN, PREFIX, Case, attempt, has_gpu

torch = importlib.import_module("torch") if importlib.util.find_spec("torch") else None

TRAIN = PREFIX / "bin/hl_train"
DATA = Path(os.environ.get("HL_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
WIDTHS = [784, 512, 256, 10]
STEPS = 100
FIRST_STEPS = [f"--data_dir={DATA}", f"--max_steps={STEPS}", "--report_every=1"]
TOLERANCE = 1e-4  # Of a step's loss in float32, relative. docs/training.md states it.


def devices():
    return ["cpu", "cuda"] if has_gpu() else ["cpu"]


def losses_in(output):
    return [float(loss) for loss in re.findall(r"^step \d+: loss (.*)", output, re.M)]


def read_idx(name, header_bytes):
    return np.frombuffer(gzip.decompress((DATA / name).read_bytes()), np.uint8, offset=header_bytes)


class Training(Case):
    def losses(self, *flags, launcher=()):
        losses = losses_in(self.succeed(*launcher, TRAIN, *FIRST_STEPS, *flags))
        self.assertEqual(len(losses), STEPS)
        return losses

    def assert_close(self, got, wanted, tolerance=TOLERANCE):
        np.testing.assert_allclose(got, wanted, rtol=tolerance)


@unittest.skipUnless(DATA.is_dir(), "no Fashion-MNIST")
class OnFashionMnist(Training, WithContext):
    def uniform(self, dtype, count, offset):
        values = np.empty(count, dtype)
        self.call("rand_uniform", values, c_uint64(1), c_uint64(offset))
        return values

    def start(self):
        """The initial parameters and the first batches, as docs/training.md defines them."""
        self.open(b"cpu")
        parameters, offset = [], 0
        for inputs, outputs in itertools.pairwise(WIDTHS):
            for shape in [(outputs, inputs), (outputs,)]:
                count = int(np.prod(shape))
                values = (self.uniform(np.float32, count, offset) - 0.5) * np.float32(
                    2 / inputs**0.5
                )
                parameters.append(values.reshape(shape))
                offset += -(-count // 64) * 64
        images = read_idx("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)
        labels = read_idx("train-labels-idx1-ubyte.gz", 8).astype(np.int64)
        order = np.argsort(self.uniform(np.float64, len(labels), 2**32), kind="stable")
        batches = order[: STEPS * 128].reshape(STEPS, 128)
        return parameters, [(images[b] / 127.5 - 1, labels[b]) for b in batches]

    def test_the_defaults_reach_87_percent_without_allocating(self):
        for device in devices():
            output = self.succeed(TRAIN, f"--data_dir={DATA}", f"--device={device}")
            self.assertEqual(output.count(" us a step, 0 allocations\n"), 5)
            accuracy = re.fullmatch(r"test accuracy: (0\.\d{4})", output.splitlines()[-1])
            self.assertGreaterEqual(float(accuracy[1]), 0.87)

    def test_losses_equal_numpys_in_float64(self):
        parameters, batches = self.start()
        parameters = [p.astype(np.float64) for p in parameters]
        velocities = [np.zeros_like(p) for p in parameters]
        wanted = []
        for x, labels in batches:
            inputs, slopes = [x], []
            for weights, bias in zip(parameters[:-2:2], parameters[1:-2:2], strict=True):
                z = inputs[-1] @ weights.T + bias
                gate = np.tanh(np.logaddexp(z, 0))
                inputs.append(z * gate)
                slopes.append(gate + z * (1 - gate**2) / (1 + np.exp(-z)))
            odds = np.exp(inputs[-1] @ parameters[-2].T + parameters[-1])
            chances = odds / odds.sum(axis=1, keepdims=True)
            wanted.append(-np.log(chances[np.arange(128), labels]).mean())
            dz, gradients = (chances - np.eye(10)[labels]) / 128, []
            for k in reversed(range(len(inputs))):
                gradients[:0] = [dz.T @ inputs[k], dz.sum(axis=0)]
                dz = dz @ parameters[2 * k] * slopes[k - 1] if k > 0 else None
            for p, velocity, gradient in zip(parameters, velocities, gradients, strict=True):
                velocity[:] = 0.9 * velocity + gradient
                p -= 0.05 * velocity
        for device in devices():
            self.assert_close(self.losses(f"--device={device}"), wanted)
            self.assert_close(self.losses(f"--device={device}", "--dtype=bfloat16"), wanted, 0.05)

    @unittest.skipUnless(torch, "no PyTorch")
    def test_losses_equal_pytorchs(self):
        start, batches = self.start()
        for name, make_optimizer in {
            "sgd": lambda p: torch.optim.SGD(p, 0.05, momentum=0.9),
            "adam": torch.optim.Adam,
            "adamw": torch.optim.AdamW,
        }.items():
            parameters = [torch.tensor(p, requires_grad=True) for p in start]
            optimizer, wanted = make_optimizer(parameters), []
            for images, labels in batches:
                x = torch.tensor(images, dtype=torch.float32)
                for k in range(0, len(parameters), 2):
                    x = torch.nn.functional.mish(x) if k > 0 else x
                    x = torch.nn.functional.linear(x, *parameters[k : k + 2])
                loss = torch.nn.functional.cross_entropy(x, torch.tensor(labels))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                wanted.append(loss.item())
            for device in devices():
                self.assert_close(self.losses(f"--device={device}", f"--optimizer={name}"), wanted)

    def test_the_gpu_agrees_with_the_cpu(self):
        if not has_gpu():
            self.skipTest("no GPU")
        self.assert_close(self.losses("--device=cuda"), self.losses("--device=cpu"))

    def test_runs_give_the_same_bits_with_or_without_replay(self):
        """Nine digits tell any two floats apart."""
        for device in devices():
            for flags in [[], ["--optimizer=adam", "--dtype=bfloat16"]]:
                run = [f"--device={device}", *flags]
                first = self.losses(*run)
                self.assertEqual(self.losses(*run), first)
                self.assertEqual(self.losses(*run, "--noreplay"), first)
            self.assertNotEqual(self.losses(*run, "--seed=2"), first)

    @unittest.skipUnless(MPIRUN, "no MPI")
    def test_processes_match_one_at_the_same_total_batch(self):
        alone = self.losses("--device=cpu")
        for count in [2, 3]:
            self.assert_close(self.losses("--device=cpu", launcher=[*MPIRUN, "-n", count]), alone)
        if has_gpu():
            self.assert_close(self.losses("--device=cuda", launcher=[*MPIRUN, "-n", 1]), alone)


def idx(magic, values):
    return struct.pack(f">{values.ndim + 1}I", magic, *values.shape) + values.tobytes()


class OnSmallFiles(Training):
    """The class is the brightest of an image's first three pixels."""

    def setUp(self):
        super().setUp()
        self.images = np.random.default_rng(1).integers(0, 256, (600, 2, 2), np.uint8)
        self.labels = self.images.reshape(600, 4)[:, :3].argmax(axis=1).astype(np.uint8)
        for name in ["train", "t10k"]:
            (self.folder / f"{name}-images-idx3-ubyte").write_bytes(idx(2051, self.images))
            (self.folder / f"{name}-labels.idx1-ubyte").write_bytes(idx(2049, self.labels))
        self.command = [TRAIN, f"--data_dir={self.folder}", "--layers=4-16-3", "--batch=16"]

    def test_each_option_learns(self):
        for device, flags in itertools.product(
            devices(),
            [
                ["--layers=4,3"],
                ["--layers=4-9-7-5-4", "--activation=leaky_relu", "--epochs=10"],
                ["--optimizer=adamw", "--rate=0.02", "--dtype=bfloat16", "--threads=1"],
                ["--batch=1", "--rate=0.005"],
                ["--batch=600", "--epochs=100", "--rate=0.2"],
            ],
        ):
            output = self.succeed(*self.command, f"--device={device}", *flags)
            self.assertGreater(float(output.split()[-1]), 0.9, flags)
            self.assertEqual(set(re.findall(r"(\d+) allocations", output)), {"0"})

    def test_the_profile_counts_the_steps_ops(self):
        output = self.succeed(*self.command, "--profile", "--epochs=2")
        self.assertRegex(output, r"\nhl_linear_layer_backward +148 (.*\n)+test accuracy: .*\n$")

    def test_only_a_terminal_gets_a_bar(self):
        self.assertEqual(attempt(*self.command).stderr, "")
        ours, theirs = pty.openpty()
        subprocess.run(self.command, stdout=theirs, stderr=theirs, check=True)
        self.assertRegex(os.read(ours, 4096), rb"\repoch 1 \[#+ +\] +2%")
        os.close(ours)
        os.close(theirs)

    def test_bad_options_are_named(self):
        for flag, message in [
            *(
                (f"--layers={text}", "must be widths")
                for text in ["", "4-", "4-0-3", "4x3", "4--3"]
            ),
            ("--layers=4-99999999999-3", "widths from 1 to"),
            ("--layers=4", "at least two widths"),
            ("--layers=4-99999-99999-3", "more than 2^31 - 1 parameters"),
            ("--layers=5-3", "images of 4 pixels, but --layers starts with 5"),
            ("--layers=4-2", "the label 2, but --layers ends with 2 classes"),
            ("--activation=mush", 'unknown activation "mush"; choose from'),
            ("--activation=log", "nan by step 37"),
            ("--optimizer=lion", "sgd, adam or adamw"),
            ("--dtype=half", "float32 or bfloat16"),
            ("--device=tpu", "auto, cpu, cuda, cuda:N"),
            ("--batch=0", "--batch is 0"),
            ("--batch=601", "there are 600 training images"),
            ("--epochs=-1", "--epochs is -1"),
            ("--rate=nan", "--rate is nan"),
            ("--threads=100000", "--threads is 100000"),
            ("--seed=-1", "seed"),
            ("cpu", "unexpected argument"),
        ]:
            self.refuse(message, *self.command, flag)

    def test_bad_files_are_named(self):
        path = self.folder / "t10k-labels.idx1-ubyte"
        for data, message in [
            (idx(2049, self.labels[:-1]), "has 599 labels for 600 images"),
            (idx(2049, self.labels)[:-1], "truncated: the header promises 600 labels"),
            (idx(2049, self.labels[:0]), "empty"),
            (idx(2051, self.images), "not an IDX file of labels"),
        ]:
            path.write_bytes(data)
            self.refuse(
                f"{path}{' ' if message.startswith('has') else ': '}{message}", *self.command
            )
        path.unlink()
        self.refuse("t10k-labels-idx1-ubyte[.gz]: missing", *self.command)

    @unittest.skipUnless(MPIRUN, "no MPI")
    def test_a_rank_that_fails_ends_the_job(self):
        """The others would train for hours."""
        rank = ["-n", 1, *self.command, "--device=cpu", "--epochs=1000000"]
        for fault, message in [
            ("--data_dir=nowhere", "missing"),
            ("--batch=0", "--batch is 0"),
            ("--layers=4-99-3", "the ranks differ in x.cols"),
        ]:
            self.refuse(message, *MPIRUN, *rank, ":", *rank, fault)
        killed = attempt(*MPIRUN, *rank, ":", "-n", 1, "timeout", "-sKILL", 2, *rank[2:])
        self.assertGreater(killed.returncode, 0)
        self.refuse("there are 2 processes", *MPIRUN, "-n", 2, *self.command, "--batch=1")
