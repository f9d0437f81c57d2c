"""What the tests of the installed package share. CTest sets the variables."""

import functools
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PREFIX = Path(os.environ["HL_PREFIX"])
CXX = os.environ["HL_CXX"]
NVCC = os.environ["HL_NVCC"]
MPIRUN = [path for path in [os.environ["HL_MPIRUN"]] if path]
BENCH = PREFIX / "bin/hl_bench"
LIBRARY = next(PREFIX.glob("lib*/**/libhl.so"))
VECTOR_FLAGS = ["-fopenmp-simd", "-fno-math-errno", "-fno-trapping-math"]


def attempt(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    parts = [str(part) for part in command]
    return subprocess.run(parts, capture_output=True, text=True, env=environment)


def has_gpu():
    found = attempt(BENCH, "--device=cuda", "--ops=copy", "--shapes=1x1").returncode == 0
    assert found or os.environ.get("HL_REQUIRE_GPU") != "1", "HL_REQUIRE_GPU=1, but no GPU"
    return found


@functools.cache
def has_opencl(device):
    """Whether a functor from text runs there. It asks in a process of its own."""
    probe = f"""
from ctypes import *
class View(Structure):
    _fields_ = [(name, c_int64) for name in ["data", "rows", "cols", "ld", "dtype"]]
hl, ctx, f, x = CDLL({str(LIBRARY)!r}), c_void_p(), c_void_p(), c_void_p()
hl.hl_functor_create(byref(f), b"T& a", b"a = 1;")
exit(hl.hl_context_create(byref(ctx), b"{device}") or hl.hl_alloc(ctx, byref(x), c_size_t(4))
     or hl.hl_functor_apply(ctx, f, byref(View(x.value, 1, 1, 1, 0)), 1, None, 0)
     or hl.hl_synchronize(ctx))
"""
    found = attempt(sys.executable, "-c", probe).returncode == 0
    assert found or os.environ.get("HL_REQUIRE_OPENCL") != "1", "HL_REQUIRE_OPENCL=1, but none"
    return found


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return self.folder / name

    def succeed(self, *command, **variables):
        result = attempt(*command, **variables)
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
        elif source.suffix == ".c":
            strict = ["-std=c23", "-pedantic", "-Wall", "-Wextra", "-Werror"]
            return ["cc", *strict, source, *extra, *self.pkg_config("--cflags", "--libs").split()]
        else:
            compiler = [CXX, "-Wall", "-Wextra", "-Werror", *VECTOR_FLAGS]
        return [*compiler, "-std=c++17", "-O2", f"-I{PREFIX}/include", source, *extra]

    def pkg_config(self, *options):
        folder = LIBRARY.parent / "pkgconfig"
        return self.succeed("pkg-config", *options, "hl", PKG_CONFIG_PATH=folder).strip()

    def build(self, source, *libraries):
        link = (
            [*libraries] if source.suffix == ".c" else [f"-L{LIBRARY.parent}", *libraries, "-lhl"]
        )
        link += ["-Xlinker", f"-rpath={LIBRARY.parent}"]
        self.succeed(*self.compile_command(source, *link, "-o", self.folder / "program"))
        return self.folder / "program"

    def build_and_run(self, source):
        return self.succeed(self.build(source))

    def build_project(self, *options):
        build = self.folder / "build"
        settings = ["-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_CXX_COMPILER={CXX}", *options]
        self.succeed("cmake", "-GNinja", "-S", self.folder, "-B", build, *settings)
        self.succeed("cmake", "--build", build)
        return build
