"""libhl as a library: its symbols, what it loads, and how a program that uses it ends."""

import re
import unittest

from support import LIBRARY, MPIRUN, NVCC, ROOT, VECTOR_FLAGS, Case, attempt, has_gpu

EXAMPLE = ROOT / "hl/examples/least_squares.c"

LOADED = r"""
#include <hl_matrix.h>
#include <fstream>
#include <iostream>
bool blas_is_loaded() {
  std::ifstream maps("/proc/self/maps");
  return (std::stringstream() << maps.rdbuf()).str().find("blas") != std::string::npos;
}
int main() {
  hl::Matrix<float> a{{1, 2}, {3, 4}}, b = a;
  std::cout << hl::all_sum(a) << blas_is_loaded();
  hl::gemm(b, a, a);
  std::cout << blas_is_loaded();
}
"""

# `late` is made before hl has started, and so is destroyed after all that hl starts.
AT_EXIT = r"""
#include <hl_matrix.h>
struct Late {
  std::unique_ptr<hl::Matrix<float>> matrix;
  hl_context* context = nullptr;
  hl_event* event = nullptr;
  ~Late() {
    hl_event_destroy(event);
    hl_context_destroy(context);
    hl_trim(nullptr);
    try {
      hl::Matrix<float> made_at_exit(1, 1);
    } catch (const hl::Error&) {
    }
  }
} late;
hl::Matrix<float> global(64, 64);
int main(int argc, char**) {
  void* block;
  late.matrix = std::make_unique<hl::Matrix<float>>(64, 64, hl::Device("auto"));
  late.matrix->device().set_profiling(true);
  hl::gemm(*late.matrix, global, global);
  hl_context_create(&late.context, "auto");
  hl_alloc_pinned(late.context, &block, 100);
  hl_event_create(late.context, &late.event);
  hl_trim(nullptr);
#ifdef __CUDACC__
  if (argc > 1) {
    cudaDeviceReset();
    if (global.device().gpu() >= 0 && hl_synchronize(late.context) != HL_ERROR_DEVICE) return 2;
    if (hl::all_sum(hl::Vector<float>{1, 2}) != 3) return 3;
  }
#endif
  return argc > 2;
}
"""

# What a profiler gives NVTX, cut down to the two calls that hl makes.
NVTX_TOOL = r"""
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <cstdio>
int push(const char* name) { return std::fprintf(stderr, "(%s", name); }
int pop() { return std::fprintf(stderr, ")"); }
extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get) {
  NvtxFunctionTable table;
  unsigned size;
  static_cast<const NvtxExportTableCallbacks*>(get(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}
"""


def devices():
    return ["cpu", "cuda:0"] if has_gpu() else ["cpu"]


class Library(Case):
    def test_the_example_through_pkg_config(self):
        program = self.build(EXAMPLE)
        for device in devices():
            output = self.succeed(program, HL_DEVICE=device)
            self.assertIn(f"weights on {device}: 2.00 -1.00 0.50\n", output)
            self.assertRegex(output, r"\nhl_gemv +61 ")
        self.assertIn("weights on cpu", self.succeed(program, CUDA_VISIBLE_DEVICES=""))
        self.assertEqual(self.pkg_config("--variable=functor_flags").split(), VECTOR_FLAGS)

    def test_only_hl_symbols_are_exported_and_all_of_the_header(self):
        libraries = {LIBRARY: ["hl.h", "hl_dlpack.h", "hl_opencl.h"]}
        if MPIRUN:
            libraries[LIBRARY.with_name("libhl_distributed.so")] = ["hl_distributed.h"]
        for library, files in libraries.items():
            listing = self.succeed("nm", "--dynamic", "--defined-only", "--demangle", library)
            names = {line.split(maxsplit=2)[2] for line in listing.splitlines()}
            headers = "".join((ROOT / "hl/include" / name).read_text() for name in files)
            declared = set(re.findall(r"^[\w* ]+ (hl_\w+)\(", headers, re.M))
            others = {name for name in names if not re.match(r"([a-z ]+ for )?hl::", name)}
            self.assertEqual(others, declared)

    def test_the_headers_are_c99(self):
        source = self.write("old.c", "#include <hl_dlpack.h>\n#include <hl_opencl.h>\n")
        self.succeed(*self.compile_command(source, "-std=c99", "-fsyntax-only"))

    def test_large_libraries_load_on_first_use(self):
        self.assertNotRegex(self.succeed("ldd", LIBRARY), "libcu|libnv|blas|libmpi")
        program = self.build(self.write("loaded.cpp", LOADED))
        for device in devices():
            self.assertEqual(self.succeed(program, HL_DEVICE=device), "1001")

    def test_a_missing_blas_is_named(self):
        program = self.build(EXAMPLE)
        for library, message in [("libnone.so", "cannot load libnone"), ("libm.so.6", "cblas_")]:
            result = attempt(program, HL_DEVICE="cpu", HL_CBLAS=library)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stdout, f"^hl_gemv: .*{message}")

    def test_objects_may_be_alive_at_exit(self):
        program = self.build(self.write("exit.cu" if has_gpu() else "exit.cpp", AT_EXIT))
        for device in devices():
            for arguments in [[], ["after a reset"]]:
                result = attempt(program, *arguments, HL_DEVICE=device)
                self.assertEqual((result.returncode, result.stdout + result.stderr), (0, ""))

    @unittest.skipUnless(NVCC, "no CUDA")
    def test_profiled_ops_are_nvtx_ranges(self):
        tool = self.folder / "tool.so"
        self.succeed(
            NVCC, "-shared", "-Xcompiler=-fPIC", self.write("t.cpp", NVTX_TOOL), "-o", tool
        )
        settings = {"NVTX_INJECTION64_PATH": tool, "HL_DEVICE": "cpu"}
        ranges = attempt(self.build(EXAMPLE), **settings).stderr
        self.assertIn("(hl_fill)(hl_gemv)(hl_subtract)", ranges)
        self.assertEqual(attempt(self.build(self.write("off.cpp", LOADED)), **settings).stderr, "")
