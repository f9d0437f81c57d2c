// Functors from text compile into each of the CUDA engines' kernels. This needs no GPU.

#include "hl/cuda/text_program.h"
#include "hl/test/support.h"
#include "hl/test/text_samples.h"

namespace hl::test {
namespace {

using detail::FunctorText;
using gpu::TextKernel;

gpu::TextModule compile(FunctorText parsed, const std::vector<hl_dtype>& dtypes, TextKernel kernel,
                        int capability = 90) {
  const auto text = std::make_shared<const FunctorText>(std::move(parsed));
  const double p[detail::kMaxScalars] = {};
  return compile_text({"test", text, dtypes.data(), p, detail::kMaxScalars}, kernel, capability);
}

FunctorText elementwise(const char* parameters, const std::string& body) {
  return FunctorText::elementwise("test", parameters, body.c_str());
}

testing::AssertionResult holds(const gpu::TextModule& module, const std::string& kernel) {
  if (module.symbol.contains(kernel) && module.code.contains(module.symbol)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << module.symbol;
}

TEST(TextNvrtc, EachKernelInEachType) {
  const FunctorText map = elementwise("T& a, T b, int c", "a = c ? p[0] * tanh(b) : highest;");
  const FunctorText sum = FunctorText::aggregate("test", "T x, T y", "int n, T s", "s = lowest;",
                                                 "s = x * y + p[1]; n = index;",
                                                 "s = max(s, other.s);", "out += s + n + count;");
  for (const hl_dtype type : {HL_F32, HL_F64, HL_F16, HL_BF16, HL_I32}) {
    const int capability = type == HL_F16 ? 75 : 90;
    for (int k = 0; k <= static_cast<int>(TextKernel::columns_general); ++k) {
      const auto kernel = static_cast<TextKernel>(k);
      if (kernel < TextKernel::tiny_rows) {
        EXPECT_TRUE(holds(compile(map, {type, type, HL_I32}, kernel, capability), "apply_kernel"));
      } else {
        EXPECT_TRUE(holds(compile(sum, {type, type, type}, kernel, capability),
                          kernel < TextKernel::columns_aligned ? "row_kernel" : "column_kernel"));
      }
    }
  }
}

TEST(TextNvrtc, TheWholeLanguage) {
  for (const hl_dtype type : {HL_F32, HL_F64, HL_I32}) {
    EXPECT_TRUE(holds(compile(elementwise("T& y, T x, int which", samples_body()),
                              {type, type, HL_I32}, TextKernel::apply_aligned),
                      "apply_kernel"));
  }
  EXPECT_TRUE(holds(compile(elementwise("T& y, T global", kAwkwardBody), {HL_F32, HL_F32},
                            TextKernel::apply_flat),
                    "apply_kernel"));
}

TEST(TextNvrtc, ADeviceFromTheFutureGetsPtx) {
  const auto module = compile(elementwise("T& a", "a = 1;"), {HL_F32}, TextKernel::apply_flat, 990);
  EXPECT_THAT(module.code, testing::HasSubstr(".entry " + module.symbol));
}

TEST(TextNvrtc, AnErrorPointsAtTheUsersLine) {
  EXPECT_THAT(error_of([] {
                compile(elementwise("T& a", "a = 1;\na = b;"), {HL_F32}, TextKernel::apply_flat);
              }),
              testing::HasSubstr("body(2): error: identifier \"b\" is undefined"));
}

}  // namespace
}  // namespace hl::test
