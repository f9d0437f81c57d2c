"""The Fashion-MNIST example, on small files made here, and the solver."""

import gzip
import math
import os
import random
import statistics
import struct
from pathlib import Path

from support import Case, has_gpu

EXAMPLE = os.environ["HL_EXAMPLE"]
NAME = "train-images-idx3-ubyte"
GENERATOR = random.Random(1)
IMAGES = [[7] + [GENERATOR.randrange(256) for _ in range(11)] for _ in range(50)]
PIXELS = bytes(pixel for image in IMAGES for pixel in image)


def header(*words):
    return struct.pack(">4I", *words)


GOOD = header(2051, 50, 3, 4) + PIXELS


def expected_norms():
    columns = [[pixel / 255 for pixel in column] for column in zip(*IMAGES, strict=True)]
    standardised = [
        [(x - statistics.mean(c)) / math.sqrt(statistics.pvariance(c) + 1e-5) for x in c]
        for c in columns
    ]
    return [
        math.hypot(*(z * math.exp(min(z, 0)) for z in image))
        for image in zip(*standardised, strict=True)
    ]


class Example(Case):
    def test_norms_are_right_however_the_file_was_saved(self):
        norms = expected_norms()
        for name, data in [
            (NAME, GOOD),
            (NAME + ".gz", gzip.compress(GOOD)),
            (NAME + ".gz", GOOD),
            ("train-images.idx3-ubyte", gzip.compress(GOOD[:99]) + gzip.compress(GOOD[99:])),
        ]:
            (self.folder / name).write_bytes(data)
            output = self.succeed(EXAMPLE, f"--data_dir={self.folder}")
            (self.folder / name).unlink()
            lines = [line.split()[2:] for line in output.splitlines() if "image norm" in line]
            self.assertEqual(len(lines), 3 if has_gpu() else 1)
            for line in lines[:2]:
                wanted = (min(norms), statistics.mean(norms), max(norms))
                for got, value in zip(line[:3], wanted, strict=True):
                    self.assertAlmostEqual(float(got), value, delta=1e-4)

    def test_a_bad_file_gets_its_cause(self):
        self.refuse("missing", EXAMPLE, f"--data_dir={self.folder}")
        packed = gzip.compress(GOOD)
        for data, message in [
            (b"", "truncated: it ends inside"),
            (GOOD[:-1], "only 599 of 600 pixels"),
            (packed[:200], "truncated: the gzip data"),
            (packed[:-4], "truncated: the gzip data"),
            (packed[:-8] + bytes(8), "checksum"),
            (GOOD + b"\0", "oversized: the header promises 50 images of 3 x 4, but more"),
            (header(2051, *[2**32 - 1] * 3), "past the limit"),
            (header(2051, 0, 28, 28), "empty"),
            (header(2049, 50, 3, 4), "magic number is 2049"),
            (b"<!DOCTYPE html><html>", "not an IDX file"),
        ]:
            (self.folder / NAME).write_bytes(data)
            self.refuse(message, EXAMPLE, f"--data_dir={self.folder}")

    def test_a_folder_that_an_archiver_made_for_the_file(self):
        (self.folder / NAME).mkdir()
        self.refuse("Is a directory", EXAMPLE, f"--data_dir={self.folder}")


class Solver(Case):
    PROGRAM = Path(EXAMPLE).with_name("hl_conjugate_gradients")

    def test_it_converges(self):
        for device in ["cpu", "cuda"] if has_gpu() else ["cpu"]:
            for side, n in [(16, 10), (1, 1), (3, 35)]:
                output = self.succeed(
                    self.PROGRAM, f"--device={device}", f"--side={side}", f"--n={n}"
                )
                self.assertIn(f"{side**3 * n} unknowns on {device}", output)
                self.assertLess(float(output.split()[-1]), 2e-10)

    def test_bad_sizes_are_named(self):
        self.refuse("--side is 0", self.PROGRAM, "--side=0")
        self.refuse("--n is 5000", self.PROGRAM, "--n=5000")
