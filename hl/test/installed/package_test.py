"""hl from another CMake project."""

import unittest

from support import NVCC, PREFIX, ROOT, Case, has_gpu

FETCH = f"""
include(FetchContent)
FetchContent_Declare(hl SOURCE_DIR "{ROOT}")
FetchContent_MakeAvailable(hl)
"""

PROGRAM = """
#include <hl_matrix_apply.cuh>
#include <cstdio>
int main() {
  float x[] = {1, 2, 3};
  hl_cpu_apply_unary_op([](real& a) { a = hl::pow(a, 2); }, x, 1, 3, 3);
  std::printf("%g", x[0] + x[1] + x[2]);
}
"""

LIBRARY = """
#include <hl_matrix_apply.cuh>
void NAME(hl::View<float> x) { hl::apply(hl::unary::scale{2}, x); }
"""

# The same instantiation is in a g++ library, which comes first, and in two nvcc ones.
CALLER = """
#include <hl_matrix_apply.cuh>
#include <cstdio>
void plain(hl::View<float>), first(hl::View<float>), second(hl::View<float>);
int main() {
  float x = 1;
  for (auto twice : {plain, first, second}) twice(hl::cpu_view(&x, 1, 1));
  if (hl::gpu::available()) {
    float* on_gpu;
    cudaMalloc(&on_gpu, sizeof x);
    cudaMemcpy(on_gpu, &x, sizeof x, cudaMemcpyDefault);
    for (auto twice : {first, second}) twice(hl::gpu_view(on_gpu, 1, 1));
    cudaMemcpy(&x, on_gpu, sizeof x, cudaMemcpyDefault);
  }
  try {
    plain(hl::gpu_view(&x, 1, 1));
  } catch (const hl::Error& error) {
    std::printf("%g %s", x, error.what());
  }
}
"""


class Package(Case):
    def project(self, languages, body):
        head = f"cmake_minimum_required(VERSION 4.4)\nproject(user {languages})\n"
        self.write("CMakeLists.txt", head + body)

    def check_plain_project(self, finding, *options):
        self.write("main.cpp", PROGRAM)
        targets = "add_executable(user main.cpp)\ntarget_link_libraries(user hl::hl)\n"
        self.project("CXX", finding + targets)
        self.assertEqual(self.succeed(self.build_project(*options) / "user"), "14")

    def test_find_package(self):
        self.check_plain_project("find_package(hl 0.1 REQUIRED)\n", f"-DCMAKE_PREFIX_PATH={PREFIX}")

    def test_fetch_content(self):
        # This is the quickest to compile, and no other test builds without OpenCL.
        options = ["-DCMAKE_BUILD_TYPE=None", "-DHL_WITH_CUDA=OFF", "-DHL_WITH_OPENCL=OFF"]
        self.check_plain_project(FETCH, *options)

    @unittest.skipUnless(NVCC, "no CUDA")
    def test_fetch_content_enables_cuda_for_a_cpp_project(self):
        self.project("CXX", FETCH)
        build = self.folder / "build"
        self.succeed("cmake", "-GNinja", "-S", self.folder, "-B", build)
        kernels = "_deps/hl-build/hl/CMakeFiles/hl.dir/cuda/random.cu.o"
        self.succeed("cmake", "--build", build, "--target", kernels)
        self.assertTrue((build / kernels).exists())

    def test_a_project_in_c(self):
        source = ROOT / "hl/examples/least_squares.c"
        targets = f'add_executable(user "{source}")\ntarget_link_libraries(user hl::hl)\n'
        self.project("C", "find_package(hl REQUIRED)\n" + targets)
        program = self.build_project(f"-DCMAKE_PREFIX_PATH={PREFIX}") / "user"
        self.assertIn("hl_gemv", self.succeed(program))

    @unittest.skipUnless(NVCC, "no CUDA")
    def test_libraries_that_share_a_functor(self):
        body = "find_package(hl REQUIRED)\nlink_libraries(hl::hl)\n"
        for name, suffix in [("plain", "cpp"), ("first", "cu"), ("second", "cu")]:
            self.write(f"{name}.{suffix}", LIBRARY.replace("NAME", name))
            body += f"add_library({name} SHARED {name}.{suffix})\n"
        self.write("main.cu", CALLER)
        body += "add_executable(user main.cu)\ntarget_link_libraries(user plain first second)\n"
        self.project("CXX CUDA", body)
        options = [f"-DCMAKE_CUDA_COMPILER={NVCC}", "-DCMAKE_CUDA_ARCHITECTURES=75"]
        build = self.build_project(f"-DCMAKE_PREFIX_PATH={PREFIX}", *options)
        self.assertRegex(self.succeed(build / "user"), f"^{32 if has_gpu() else 8} .*by nvcc")
