"""What the tests of the installed package share. CTest sets the variables."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PREFIX = Path(os.environ["HL_PREFIX"])
CXX = os.environ["HL_CXX"]
NVCC = os.environ["HL_NVCC"]
BENCH = PREFIX / "bin/hl_bench"
VECTOR_FLAGS = ["-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math"]


def attempt(*command):
    return subprocess.run([str(part) for part in command], capture_output=True, text=True)


def has_gpu():
    found = attempt(BENCH, "--device=cuda", "--ops=copy", "--shapes=1x1").returncode == 0
    assert found or os.environ.get("HL_REQUIRE_GPU") != "1", "HL_REQUIRE_GPU=1, but no GPU"
    return found


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def succeed(self, *command):
        result = attempt(*command)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout

    def refuse(self, message, *command):
        result = attempt(*command)
        self.assertGreater(result.returncode, 0, result.stdout)
        self.assertIn(message, result.stderr)

    def compile_command(self, source, *extra):
        """The command line of docs/building.md."""
        if source.suffix == ".cu":
            compiler = [NVCC, "-arch=sm_75", "--extended-lambda", "-Werror=all-warnings"]
            compiler.append("-Xcompiler=" + ",".join(VECTOR_FLAGS))
        else:
            compiler = [CXX, "-Wall", "-Wextra", "-Werror", *VECTOR_FLAGS]
        return [*compiler, "-std=c++17", "-O2", f"-I{PREFIX}/include", source, *extra]

    def build_and_run(self, source):
        library = next(PREFIX.glob("lib*/**/libhl.so")).parent
        link = [f"-L{library}", "-lhl", "-Xlinker", f"-rpath={library}"]
        self.succeed(*self.compile_command(source, *link, "-o", self.folder / "program"))
        return self.succeed(self.folder / "program")

    def build_project(self, *options):
        build = self.folder / "build"
        settings = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_CXX_COMPILER={CXX}", *options]
        self.succeed("cmake", "-GNinja", "-S", self.folder, "-B", build, *settings)
        self.succeed("cmake", "--build", build)
        return build
