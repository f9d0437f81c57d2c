"""What compiles, what must not, and what the compiler makes of a functor."""

import platform
import re
import unittest

from support import CXX, NVCC, Case, attempt

SUM = "hl::aggregate::sum{}, hl::map::identity{}, hl::saver::assign{}, 1, 1"
HOST_ONLY = """
struct Twice { void operator()(float& a) const { a *= 2; } };
struct Product {
  float init() const { return 1; }
  float operator()(float a, float b) const { return a * b; }
};
struct Cube { template <class T> T operator()(T x) const { return x * x * x; } };
"""
PRODUCT = "Product{}, hl::map::identity{}, hl::saver::assign{}, 1, 1"

BACKWARD = "hl_cpu_apply_ternary_op(hl::backward({}), a, a, b, 9, 9, 9, 9, 9);"

ROWS = "hl::map_rows({}, {}, {}, hl::cpu_view(a, 9, 99), hl::cpu_view({}, 9, 99));"
COPY = "hl::binary::copy{}"


class Compiler(Case):
    def command(self, suffix, statements, declarations=""):
        text = f"#include <hl_activation.h>\n#include <hl_row_map.h>\n{declarations}\n"
        text += f"void f(float* a, [[maybe_unused]] float* b) {{ {statements}; }}\n"
        source = self.write("user" + suffix, text)
        return self.compile_command(source, "-c", "-o", self.folder / "user.o")

    def test_gpu_templates_need_nvcc(self):
        for call in [
            "hl_gpu_apply_unary_op(hl::unary::exp{}, a, 1, 1, 1)",
            f"hl_gpu_matrix_row_op({SUM}, a, 1, b, 1)",
            f"hl_gpu_matrix_column_op({SUM}, a, b, 1)",
        ]:
            self.refuse("must be compiled by nvcc", *self.command(".cpp", call))

    def test_mistakes_are_explained(self):
        for call, message in [
            ("hl_cpu_apply_unary_op([](float x) { return x; }, a, 1, 1, 1)", "writes nothing"),
            ("hl_cpu_apply_unary_op(hl::binary::add{}, a, 1, 1, 1)", "one value for each operand"),
            ("hl_cpu_apply_binary_op(hl::binary::add{}, a, (int*)b, 1, 1, 1, 1)", "one element"),
            (f"hl_cpu_matrix_row_op({SUM.replace('sum', 'argmax')}, a, 1, b, 1)", "dst must have"),
            (BACKWARD.format("[](float x) { return x; }"), "or give it a derivative(x)"),
            (
                ROWS.format("hl::map::add{}", "hl::row::softmax{}", COPY, "b"),
                "the load functor must",
            ),
            (
                ROWS.format("hl::map::abs{}", "hl::row::softmax{}", COPY, "(double*)b"),
                "one floating",
            ),
        ]:
            self.refuse(message, *self.command(".cpp", call))

    def test_a_row_functor_cannot_lose_a_write(self):
        load, softmax = "hl::map::identity{}", "hl::row::softmax{}"
        for functors, message in [
            (["[](float& x) { return ++x; }", softmax, COPY], "which it cannot write"),
            ([load, softmax, "[](float& y, float& z) { z = y = 1; }"], "needs hl::also()"),
            ([load, softmax, "[](auto y, float p) { return y = p; }"], "not by value"),
        ]:
            self.refuse(message, *self.command(".cpp", ROWS.format(*functors, "b")))

    @unittest.skipUnless(NVCC, "no CUDA")
    def test_host_functors_serve_only_the_cpu(self):
        for call in [
            "apply_unary_op(Twice{}, a, 1, 1, 1)",
            "apply_ternary_op(hl::backward(Cube{}), a, a, b, 1, 1, 1, 1, 1)",
            f"matrix_row_op({PRODUCT}, a, 1, b, 1)",
            f"matrix_column_op({PRODUCT}, a, b, 1)",
        ]:
            self.succeed(*self.command(".cu", "hl_cpu_" + call, HOST_ONLY))
            command = self.command(".cu", "hl_gpu_" + call, HOST_ONLY)
            command.remove("-Werror=all-warnings")
            self.refuse("calling a __host__ function", *command)

    @unittest.skipUnless(NVCC, "no CUDA")
    def test_row_functors_must_be_device_code(self):
        step = "struct Step : hl::aggregate::sum { float map(float x, float) const { return x; } };"
        for load, op in [("Cube{}", "hl::row::softmax{}"), ("hl::map::abs{}", "Step{}")]:
            command = self.command(".cu", ROWS.format(load, op, COPY, "b"), HOST_ONLY + step)
            command.remove("-Werror=all-warnings")
            self.refuse("calling a __host__ function", *command)

    @unittest.skipUnless(platform.machine() == "x86_64", "reads x86 code")
    def test_row_ops_are_vectorised(self):
        ops = ["hl::row::softmax{}", "hl::row::standardize{0}"]
        self.succeed(
            *self.command(
                ".cpp", "".join(ROWS.format("hl::map::abs{}", op, COPY, "b") for op in ops)
            )
        )
        code = self.succeed("objdump", "-d", self.folder / "user.o")
        self.assertRegex(code, r"vfmadd\w+ps.*%zmm")
        self.assertIsNone(re.search(r"\sv\w*(add|sub|mul|max)\d*ss", code))

    @unittest.skipUnless(NVCC, "no CUDA")
    def test_a_device_lambda_is_explained(self):
        call = "hl_gpu_apply_unary_op([] __device__(float& x) { x = 1; }, a, 1, 1, 1)"
        self.refuse("mark the lambda HL_HOST_DEVICE", *self.command(".cu", call))

    # g++ says nothing when a loop stays scalar.
    @unittest.skipUnless(platform.machine() == "x86_64", "reads x86 code")
    def test_a_large_branching_functor_is_vectorised(self):
        functor = """
        template <class T> HL_HOST_DEVICE T mish(T x) { return x * hl::tanh(hl::softplus(x)); }
        struct Large {
          template <class T> HL_HOST_DEVICE void operator()(T& a, T b) const {
            if (b > 1) a = mish(b); else a = b < 0 ? mish(b * b) : hl::sqrt(b) + LIBM;
          }
        };
        struct Derived {
          template <class T> HL_HOST_DEVICE T operator()(T b) const {
            if (b > 1) return mish(b) / (1 + hl::exp(-b));
            return b < 0 ? hl::normal_cdf(b) * hl::expm1(b) : hl::max(hl::log(b), -3) + LIBM;
          }
        };"""
        libmvec = "clang" not in attempt(CXX, "--version").stdout
        libmvec &= tuple(map(int, platform.libc_ver()[1].split("."))) >= (2, 35)
        functor = functor.replace("LIBM", "hl::sin(b) * hl::cos(b)" if libmvec else "0")
        calls = "hl_cpu_apply_binary_op(Large{}, a, b, 9, 9, 9, 9);"
        for name in ["Derived", "hl::activation::elu", "hl::activation::hard_swish"]:
            calls += BACKWARD.format(name + "{}")
        calls += "hl_cpu_apply_binary_op(Large{}, (hl::half*)a, (hl::half*)b, 9, 9, 9, 9)"
        for suffix in [".cpp", ".cu"] if NVCC else [".cpp"]:
            self.succeed(*self.command(suffix, calls, functor))
            code = self.succeed("objdump", "-d", self.folder / "user.o")
            self.assertRegex(code, r"vdivps.*%zmm")
            self.assertRegex(code, r"vdivps.*%ymm")
            self.assertIsNone(re.search(r"(div|mul)ss", code), suffix)
