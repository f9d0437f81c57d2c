#include "hl/parity/format.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iomanip>

#include "hl/core/dtype.h"

namespace hl::parity {
namespace {

struct Fields {
  int digits;
  int min_exponent;
  int max_exponent;
};

// By dtype. An integer is spaced like the subnormals of a format with as many digits.
constexpr Fields kFields[detail::kDtypeCount] = {
    {24, -126, 127}, {53, -1022, 1023}, {11, -14, 15}, {8, -126, 127}, {31, 30, 30}};

}  // namespace

Format::Format(hl_dtype dtype)
    : dtype_(dtype),
      digits_(kFields[dtype].digits),
      min_exponent_(kFields[dtype].min_exponent),
      max_exponent_(kFields[dtype].max_exponent) {}

Real Format::epsilon() const { return dtype_ == HL_I32 ? 0 : ulp(1); }

Real Format::smallest_normal() const {
  return dtype_ == HL_I32 ? 1 : std::ldexp(1.0L, min_exponent_);
}

Real Format::largest() const { return std::ldexp(1.0L, max_exponent_ + 1) - ulp(kInfinity); }

Real Format::ulp(Real x) const {
  return std::ldexp(1.0L, std::clamp(std::ilogb(x), min_exponent_, max_exponent_) - digits_ + 1);
}

Real Format::distance(Real a, Real b) const {
  if (a == b) return 0;
  if (std::isnan(a) || std::isnan(b)) return std::isnan(a) && std::isnan(b) ? 0 : kInfinity;
  const Real beyond = std::ldexp(1.0L, max_exponent_ + 1);
  return std::fabs(std::clamp(a, -beyond, beyond) - std::clamp(b, -beyond, beyond));
}

double Format::ulps_between(Real got, Real wanted) const {
  return static_cast<double>(distance(got, wanted) / ulp(wanted));
}

Real Format::round(Real x) const {
  double element = 0;
  store(x, &element);
  return load(&element);
}

Real Format::load(const void* element) const {
  return detail::with_type(dtype_, [&](auto value) {
    std::memcpy(static_cast<void*>(&value), element, sizeof(value));
    return static_cast<Real>(static_cast<compute_t<decltype(value)>>(value));
  });
}

void Format::store(Real x, void* element) const {
  detail::with_type(dtype_, [&](auto value) {
    value = static_cast<compute_t<decltype(value)>>(x);
    std::memcpy(element, &value, sizeof(value));
  });
}

std::string Format::print(Real x) const {
  return detail::text(std::setprecision(dtype_ == HL_F64 ? 17 : 10), x);
}

}  // namespace hl::parity
