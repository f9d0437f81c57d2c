#include "hl/parity/inspection.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "hl/core/dtype.h"

namespace hl::parity {
namespace {

using detail::text;

bool same_bits(Real a, Real b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace

template <class IsFault>
std::optional<Inspection::Position> Inspection::find(bool written, IsFault is_fault) const {
  for (int k = 0; k < static_cast<int>(subject_.operands.size()); ++k) {
    if (subject_.operands[k].written != written) continue;
    const Layout& layout = trial_.images[k].layout();
    for (int i = 0; i < layout.rows; ++i) {
      for (int j = 0; j < layout.cols; ++j) {
        if (is_fault(k, i, j)) return Position{k, i, j};
      }
    }
  }
  return std::nullopt;
}

bool Inspection::finds_stray_write(const Images& after) {
  bool inputs_intact = true;
  for (size_t k = 0; k < after.size(); ++k) {
    const Image& image = after[k];
    inputs_intact = inputs_intact && (subject_.operands[k].written || image == trial_.images[k]);
    const std::optional<int64_t> offset = image.find_written_padding();
    if (!offset) continue;
    const int64_t ld = std::max(image.layout().ld(), 1);
    const int64_t row = std::clamp<int64_t>(*offset / ld, 0, std::max(image.layout().rows - 1, 0));
    problem_ = text("the padding of ", subject_.operands[k].name, " was written: element (", row,
                    ", ", *offset - row * ld, ") lies outside the matrix, and is now ",
                    image.format().print(image.at_offset(*offset)));
    return true;
  }
  if (inputs_intact) return false;
  const auto at = find(false, [&](int k, int i, int j) {
    return !same_bits(after[k].at(i, j), trial_.images[k].at(i, j));
  });
  return at && note_mismatch(*at, after, "it is an input, and was",
                             trial_.images[at->operand].at(at->i, at->j), 0);
}

bool Inspection::finds_error(const Images& after, const Expectation& expectation) {
  const auto at = find(true, [&](int k, int i, int j) {
    return !expectation.allows(after[k].at(i, j), expectation.exact(k, i, j), k, i, j, false);
  });
  return at && note_mismatch(*at, after, "by " + subject_.exact_name + " it is",
                             expectation.exact(at->operand, at->i, at->j),
                             expectation.allowance(at->operand, at->i, at->j, false));
}

bool Inspection::finds_disagreement(const Images& after, const Images& others,
                                    const char* other_target, const Expectation& expectation) {
  if (after == others) return false;
  const auto chosen_bound = [&](int k, int i, int j) {
    return *options_.agreement_ulps * others[k].format().ulp(others[k].at(i, j));
  };
  const auto at = find(true, [&](int k, int i, int j) {
    const Real distance = after[k].format().distance(after[k].at(i, j), others[k].at(i, j));
    return options_.agreement_ulps
               ? distance > chosen_bound(k, i, j)
               : !expectation.allows(after[k].at(i, j), others[k].at(i, j), k, i, j, true);
  });
  if (!at) return false;
  const auto [k, i, j] = *at;
  return note_mismatch(
      *at, after, text("on ", other_target, " it is"), others[k].at(i, j),
      options_.agreement_ulps ? chosen_bound(k, i, j) : expectation.allowance(k, i, j, true));
}

bool Inspection::finds_other_bits(const Images& after, const Images& others) {
  const auto at = find(
      true, [&](int k, int i, int j) { return !same_bits(after[k].at(i, j), others[k].at(i, j)); });
  const char* source = subject_.axis ? "with other alignments and threads it is"
                                     : "with packed operands, apart from each other, it is";
  return at && note_mismatch(*at, after, source, others[at->operand].at(at->i, at->j), 0);
}

void Inspection::note_exception(const Error& error) {
  problem_ = text("the call failed: ", error.what());
}

bool Inspection::note_mismatch(Position at, const Images& after, const std::string& source,
                               Real wanted, Real allowed) {
  const Format& format = after[at.operand].format();
  const Real got = after[at.operand].at(at.i, at.j);
  problem_ = text(
      "element (", at.i, ", ", at.j, ") of ", subject_.operands[at.operand].name, " is ",
      format.print(got), ", but ", source, " ", format.print(wanted), ": ", std::setprecision(3),
      format.distance(got, wanted) / format.ulp(std::fmax(std::fabs(got), std::fabs(wanted))),
      " ulp apart, where a difference of ", allowed, " is allowed");
  if (subject_.operands[at.operand].written) position_ = at;
  return true;
}

// What the operand held for the faulty result.
std::string Inspection::values_of(int operand) const {
  constexpr size_t kMostShown = 8;
  if (!position_) return "";
  Values values;
  trial_.gather(subject_, position_->i, position_->j, values);
  const size_t stride = subject_.axis && operand > 0 ? subject_.operands.size() - 1 : values.size();
  std::string shown = "; held";
  size_t specials = 0;
  for (size_t k = operand, count = 0; k < values.size(); k += stride, ++count) {
    // Past the first few, only the values that may decide a result on their own.
    if (count == kMostShown) shown += " ...";
    if (count >= kMostShown && (std::isfinite(values[k]) || ++specials > kMostShown)) continue;
    shown += " " + trial_.images[operand].format().print(values[k]);
  }
  return shown;
}

std::string Inspection::report() const {
  std::string report = text(subject_.name, " on ", target_, ", ", trial_.rows, " x ", trial_.cols,
                            ": ", problem_, "\n");
  for (int k = 0; k < static_cast<int>(subject_.operands.size()); ++k) {
    const Operand& operand = subject_.operands[k];
    report += text("  ", operand.name, ": ", detail::name_of(operand.dtype), ", ",
                   trial_.images[k].layout());
    if (k == trial_.in_place_input) {
      report += ", in place with " + subject_.operands[trial_.in_place_output].name;
    }
    report += values_of(k) + "\n";
  }
  return report +
         text("  To repeat: HL_PARITY_SEED=", options_.seed, " (trial ", trial_.number, ")");
}

}  // namespace hl::parity
