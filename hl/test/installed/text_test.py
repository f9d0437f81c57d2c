"""Functors from text in separate processes: the disk cache, missing drivers, and the exit."""

import os
import re
import stat
import unittest
from concurrent.futures import ThreadPoolExecutor

from support import ROOT, Case, attempt, has_gpu, has_opencl

PROGRAM = """
#include <hl_matrix.h>
#include <iostream>
std::vector<hl::Vector<int>> alive_at_exit;
int main(int, char** argv) try {
  auto& x = alive_at_exit.emplace_back(std::vector{1, 2, 3}, hl::Device(argv[1]));
  hl::TextFunctor("T& x", argv[2])(x);
  std::cout << x;
} catch (const hl::Error& error) {
  std::cout << error.status() << ' ' << error.what();
}
"""


class WithProgram(Case):
    def setUp(self):
        super().setUp()
        self.program = self.build(self.write("main.cpp", PROGRAM))
        self.cache = self.folder / "a cache's $(folder)"

    def run_on(self, device, body="x *= 2;", **variables):
        return self.succeed(self.program, device, body, **{"HL_CACHE_DIR": self.cache} | variables)


class Cache(WithProgram):
    def setUp(self):
        if has_gpu():
            self.device = "cuda"
        elif has_opencl("cpu"):
            self.device = "cpu"
        else:
            self.skipTest("no device compiles text")
        super().setUp()

    def doubles(self, **variables):
        self.assertEqual(self.run_on(self.device, **variables), "[2, 4, 6]")

    def test_a_hit_reads_the_file_and_any_damage_is_a_miss(self):
        self.doubles()
        (file,) = self.cache.iterdir()
        self.assertEqual(stat.S_IMODE(self.cache.stat().st_mode), 0o700)
        self.assertEqual(stat.S_IMODE(file.stat().st_mode), 0o600)
        first, whole = file.stat().st_ino, file.read_bytes()
        self.doubles()
        self.assertEqual(file.stat().st_ino, first)

        self.assertEqual(self.run_on(self.device, "x *= 3;"), "[3, 6, 9]")
        (triples,) = set(self.cache.iterdir()) - {file}
        flipped = whole[:-99] + bytes([whole[-99] ^ 1]) + whole[-98:]
        for damaged in [b"", whole[:-1], flipped, triples.read_bytes()]:
            file.write_bytes(damaged)
            self.doubles()
            self.assertNotEqual(file.read_bytes(), damaged)

    def test_processes_share_it(self):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda _: self.doubles(), range(4)))
        self.assertEqual(len(list(self.cache.iterdir())), 1)

    def test_a_folder_that_is_shared_or_cannot_be_made_is_left_alone(self):
        self.cache.mkdir()
        self.cache.chmod(0o777)
        self.doubles()
        self.assertEqual(list(self.cache.iterdir()), [])
        for folder in [self.program / "under a file", "/proc/hl", ""]:
            self.doubles(HL_CACHE_DIR=folder)

    def test_the_default_folder_and_its_size(self):
        own = self.folder / "caches/hl"
        own.mkdir(0o700, parents=True)
        for name in ["old.hlcode", "not ours"]:
            with (own / name).open("wb") as file:
                file.truncate(256 << 20)
            os.utime(own / name, (0, 0))
        command = ["env", "-u", "HL_CACHE_DIR", self.program, self.device, "x *= 2;"]
        self.succeed(*command, XDG_CACHE_HOME=own.parent)
        self.assertEqual(sorted(file.suffix for file in own.iterdir()), ["", ".hlcode"])
        self.assertFalse((own / "old.hlcode").exists())


class Drivers(WithProgram):
    def test_the_error_names_the_package(self):
        nothing = {"OCL_ICD_VENDORS": self.folder / "none", "OCL_ICD_FILENAMES": ""}
        (self.folder / "none").mkdir()
        package = "install.*(pocl-opencl-icd|opencl-clhpp-headers)"
        self.assertRegex(self.run_on("cpu", **nothing), f"^2 hl_functor_apply: .*{package}")
        self.assertRegex(self.run_on("opencl", **nothing), f"^3 hl::Device: .*{package}")

    def test_opencl_is_loaded_only_on_use(self):
        report = attempt(self.program, "tpu", "", LD_DEBUG="files").stderr
        self.assertIn("libhl.so", report)
        self.assertNotRegex(report, "OpenCL|nvrtc")


@unittest.skipUnless(has_opencl("opencl"), "no OpenCL device")
class Opencl(WithProgram):
    def test_a_matrix_may_be_alive_at_exit(self):
        self.assertEqual(self.run_on("auto", HL_DEVICE="opencl"), "[2, 4, 6]")

    def test_hl_joins_the_callers_context(self):
        self.succeed(self.build(ROOT / "hl/test/installed/opencl_user.c", "-lOpenCL"))

    def test_the_docs_example(self):
        page = (ROOT / "docs/opencl.md").read_text()
        code, output = re.search(r"```c opencl\n(.*?)```.*?```text\n(.*?)```", page, re.S).groups()
        program = self.build(self.write("example.c", code), "-lOpenCL")
        self.assertEqual(self.succeed(program), output)
