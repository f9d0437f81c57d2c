// Bodies for "T& y, T x" that use each part of the language, with what they give. Each device's
// compiler must take them all.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace hl::test {

struct TextSample {
  const char* expression;
  double (*value)(double x);
};

#define HL_SAMPLE(text, formula) {text, []([[maybe_unused]] double x) -> double { return formula; }}
#define HL_AS_IN_C(formula) HL_SAMPLE(#formula, std::formula)

/// For x from 0.1 to 0.9.
inline const std::vector<TextSample>& text_samples() {
  static const std::vector<TextSample> samples = {
      HL_AS_IN_C(exp(x)),
      HL_AS_IN_C(exp2(x)),
      HL_AS_IN_C(expm1(x)),
      HL_AS_IN_C(log(x)),
      HL_AS_IN_C(log2(x)),
      HL_AS_IN_C(log10(x)),
      HL_AS_IN_C(log1p(x)),
      HL_AS_IN_C(sin(x)),
      HL_AS_IN_C(cos(x)),
      HL_AS_IN_C(tan(x)),
      HL_AS_IN_C(asin(x)),
      HL_AS_IN_C(acos(x)),
      HL_AS_IN_C(atan(x)),
      HL_AS_IN_C(sinh(x)),
      HL_AS_IN_C(cosh(x)),
      HL_AS_IN_C(tanh(x)),
      HL_AS_IN_C(asinh(x)),
      HL_AS_IN_C(acosh(2 + x)),
      HL_AS_IN_C(atanh(x)),
      HL_AS_IN_C(erf(x)),
      HL_AS_IN_C(erfc(x)),
      HL_AS_IN_C(sqrt(x)),
      HL_AS_IN_C(cbrt(x)),
      HL_AS_IN_C(floor(8 * x)),
      HL_AS_IN_C(ceil(8 * x)),
      HL_AS_IN_C(rint(8 * x)),
      HL_AS_IN_C(round(8 * x)),
      HL_AS_IN_C(trunc(-8 * x)),
      HL_AS_IN_C(fabs(-x)),
      HL_AS_IN_C(lgamma(x + 3)),
      HL_AS_IN_C(tgamma(x)),
      HL_AS_IN_C(pow(x, 3)),
      HL_AS_IN_C(pow(2, x)),
      HL_AS_IN_C(pow(x, 0.5)),
      HL_AS_IN_C(atan2(x, 2)),
      HL_AS_IN_C(fmod(8 * x, 2)),
      HL_AS_IN_C(hypot(x, x)),
      HL_AS_IN_C(copysign(x, -1)),
      HL_AS_IN_C(fmax(x, NAN)),
      HL_AS_IN_C(fmin(x, 0.5F)),
      HL_AS_IN_C(fma(x, 2, 0.5)),
      HL_AS_IN_C(abs(-x)),
      HL_SAMPLE("abs(-3) / 2", 1),
      HL_AS_IN_C(sqrt(2)),
      HL_SAMPLE("expf(0) + fmaxf(1, 2) + fmaf(2, 3, 4)", 13),
      HL_SAMPLE("rsqrt(x)", 1 / std::sqrt(x)),
      HL_SAMPLE("sigmoid(x) - sigmoid(-200 - x)", 1 / (1 + std::exp(-x))),
      HL_SAMPLE("softplus(-x) + softplus(1000 + 0 * x) / 1000", std::log1p(std::exp(-x)) + 1),
      HL_SAMPLE("normal_cdf(x)", std::erfc(-x / std::sqrt(2)) / 2),
      HL_SAMPLE("max(x, 0.5) + min(1, x) + max(7, 2) / 2", std::max(x, 0.5) + x + 3),
      HL_SAMPLE(
          "min((uint)9, 4u) + abs((int64_t)-2) + sqrt((uint64_t)9) + max(1L << 40, 1) / 0x1p40",
          10),
      HL_SAMPLE("M_PI_2 * M_2_PI + M_PI_4 * M_1_PI + M_LN10 * M_LOG10E", 2.25),
      HL_SAMPLE("clamp(x, 0.25F, 0.5F)", std::clamp(x, 0.25, 0.5)),
      HL_SAMPLE("isnan(max(NAN, x)) + isnan(max(x, NAN)) + isnan(min(NAN, 0)) + isnan(1)", 3),
      HL_SAMPLE("isnan(clamp(NAN, 0, 1)) + isinf(x * highest) + isinf(x) + isfinite(x)", 3),
      HL_SAMPLE("(lowest == -INFINITY) + (INT_MIN < 0) + (FLT_MAX > 1) + (FLT_EPSILON < 1)", 4),
      HL_SAMPLE("M_PI * M_SQRT1_2 * M_SQRT2 * M_LN2 * M_LOG2E", M_PI),
      HL_SAMPLE("T(0.5) * (T)x + T(1) / T(4)", 0.5 * x + 0.25)};
  return samples;
}

#undef HL_AS_IN_C
#undef HL_SAMPLE

/// For "T& y, T x, int which": the sample that `which` names.
inline std::string samples_body() {
  std::string body = "switch (which) {\n";
  int which = 0;
  for (const TextSample& sample : text_samples()) {
    body += "case " + std::to_string(which++) + ": y = " + sample.expression + "; return;\n";
  }
  return body + "}\ny = -1";
}

/// For "T& y, T global": y is 6 * global + 3. It is saved as some editors save.
inline constexpr const char* kAwkwardBody =
    "\xef\xbb\xbf// A comment, caf\xc3\xa9 \"%s\" $(x) p[9]\r\n"
    "#define tile 3\r\n"
    "T half[tile], local = 0, max = global;\r\n"
    "for (int lane = 0; lane < tile; ++lane) half[lane] = lane * max + 1;\r\n"
    "static const int sizes[] = {0, tile};\r\n"
    "int kernel = sizes[1];\r\n"
    "while (kernel-- > 0) local += half[kernel];\r\n"
    "global *= 3; /* An input is the functor's own copy. */\r\n"
    "y = local + global; // The last line has no end. \\";

}  // namespace hl::test
