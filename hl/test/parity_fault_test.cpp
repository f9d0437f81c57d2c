// Plants each kind of fault in a correct op, and sees that the parity kit names it.

#include <cstdlib>
#include <numeric>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using detail::block_of;
using parity::Subject;
using parity::Values;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

// One call of hl_add(out, a, b), which has just run.
struct Call {
  hl_context* ctx;
  hl_view out;
  hl_view a;
  hl_view b;
  bool on_last_target;

  hl_view last() const { return block_of(out, out.rows - 1, out.cols - 1, 1, 1); }
  void fill(hl_view view, double value) const { detail::check(hl_fill(ctx, view, value)); }
  void scale(hl_view view, double by) const {
    detail::check(hl_multiply_scalar(ctx, view, view, by));
  }
  void spoil() const { fill(last(), 12345); }
};

class PlantedFault : public OnEachDevice {
 protected:
  static Subject correct(hl_dtype dtype = HL_F32) {
    return table_subject("add", dtype, Via::c, {}, [](Values& v) { v[0] = v[1] + v[2]; });
  }

  template <class Plant>
  static Subject with(Plant plant, Subject subject = correct()) {
    subject.run = [run = subject.run, plant](const Device& device, const hl_view* views) {
      run(device, views);
      const parity::Target last = targets().back();
      if (views[0].rows == 0 || views[0].cols == 0) return;
      plant(Call{device.context(), views[0], views[1], views[2],
                 device.place() == last.place && cpu::isa() == last.isa});
    };
    return subject;
  }

  // The fault is on one target only, so the report also shows that this one was run.
  template <class Plant>
  static std::string report(Plant plant, const parity::Options& options = {},
                            const Subject& subject = correct()) {
    const auto on_one = [plant](const Call& call) {
      if (call.on_last_target) plant(call);
    };
    const std::string fault = check_layouts(with(on_one, subject), targets(), options).value_or("");
    EXPECT_THAT(fault, HasSubstr(detail::text(" on ", targets().back().name(), ", ")));
    return fault;
  }
};
INSTANTIATE_TEST_SUITE_P(On, PlantedFault, testing::Values(Target::baseline, Target::gpu),
                         [](const auto& info) {
                           return info.param == Target::gpu ? "gpu" : "cpu";
                         });

TEST_P(PlantedFault, None) {
  for (const hl_dtype dtype : kFloatingTypes) {
    EXPECT_TRUE(passes(check_layouts(correct(dtype), targets(), {})));
    EXPECT_TRUE(passes(check_precision(correct(dtype), targets(), {})));
  }
}

TEST_P(PlantedFault, OneWrongLastElement) {
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t ld = 0;
  const std::string fault = report([&](const Call& call) {
    if (call.out.rows < 3 || call.out.cols < 20) return;
    call.spoil();
    rows = call.out.rows;
    cols = call.out.cols;
    ld = call.out.ld;
  });
  using detail::text;
  EXPECT_THAT(fault, HasSubstr(text(rows, " x ", cols, ": element (", rows - 1, ", ", cols - 1,
                                    ") of out is 12345, but by the reference it is ")));
  EXPECT_THAT(fault, HasSubstr(text("out: float32, ", rows, " x ", cols, ", stride ", ld)));
  EXPECT_THAT(fault, AllOf(ContainsRegex("[0-9] ulp apart"), ContainsRegex("a: .*; held -?[0-9in]"),
                           HasSubstr("HL_PARITY_SEED=1 ")));
}

TEST_P(PlantedFault, ANan) {
  EXPECT_THAT(report([](const Call& call) { call.fill(call.last(), kNan); }),
              ContainsRegex("element .* of out is -?nan, but"));
}

TEST_P(PlantedFault, AHiddenNan) {
  const auto drop_nans = [](const Call& call) {
    Matrix<float> is_nan(call.out.rows, call.out.cols, Device::borrow(call.ctx));
    const hl_view mask = c_view(is_nan.view());
    detail::check(hl_not_equal(call.ctx, mask, call.out, call.out));
    detail::check(hl_select(call.ctx, call.out, mask, mask, call.out));
  };
  EXPECT_THAT(report(drop_nans), ContainsRegex("of out is 1, but by the reference it is -?nan"));
}

TEST_P(PlantedFault, AWriteIntoPadding) {
  const auto between_rows = [](const Call& call) {
    if (call.out.rows > 1 && call.out.ld > call.out.cols) {
      call.fill(block_of(call.out, 0, call.out.cols, 1, 1), 5);
    }
  };
  EXPECT_THAT(report(between_rows),
              ContainsRegex("padding of out was written: element .0, [0-9]+. lies .* now 5"));
  EXPECT_THAT(report([](const Call& call) { call.fill(block_of(call.last(), 0, 1, 1, 1), 5); }),
              HasSubstr("element (0, 1) lies outside"));
  EXPECT_THAT(report([](const Call& call) { call.fill(block_of(call.b, 0, -1, 1, 1), 5); }),
              HasSubstr("padding of b was written: element (0, -1)"));
}

TEST_P(PlantedFault, AChangedInput) {
  EXPECT_THAT(report([](const Call& call) { call.fill(block_of(call.a, 0, 0, 1, 1), 99); }),
              HasSubstr("element (0, 0) of a is 99, but it is an input"));
}

TEST_P(PlantedFault, OnlyInSomeLayouts) {
  const auto when = [](auto condition) {
    return report([=](const Call& call) {
      if (condition(call)) call.spoil();
    });
  };
  const auto spoiled = HasSubstr("12345");
  EXPECT_THAT(when([](const Call& c) { return c.a.rows > 1 && c.a.ld > c.a.cols; }), spoiled);
  EXPECT_THAT(when([](const Call& c) { return c.b.rows < c.out.rows; }), spoiled);
  EXPECT_THAT(when([](const Call& c) { return c.a.cols < c.out.cols; }), spoiled);
  EXPECT_THAT(when([](const Call& c) { return c.out.rows * c.out.cols > 20000; }), spoiled);
  EXPECT_THAT(when([](const Call& c) { return reinterpret_cast<uintptr_t>(c.b.data) % 16 != 0; }),
              spoiled);
  EXPECT_THAT(when([](const Call& c) { return c.out.data == c.b.data; }),
              ContainsRegex("b: .*in place with out"));
}

TEST_P(PlantedFault, TwoUlpInOneSixteenBitType) {
  EXPECT_THAT(
      report([](const Call& call) { call.scale(call.last(), 1 + 0x1p-6); }, {}, correct(HL_BF16)),
      HasSubstr("bfloat16"));
}

TEST_P(PlantedFault, BitsThatDependOnPosition) {
  const auto nudge_tail = [](const Call& call) {
    if (call.out.ld > call.out.cols) call.scale(call.last(), 1 + 0x1p-23);
  };
  EXPECT_THAT(report(nudge_tail), HasSubstr("but with packed operands"));
}

TEST_P(PlantedFault, TargetsThatDisagree) {
  if (targets().size() == 1) GTEST_SKIP() << "this processor has one instruction set";
  parity::Options strict;
  strict.agreement_ulps = 0;
  EXPECT_THAT(report([](const Call& call) { call.scale(call.out, 1 + 0x1p-23); }, strict),
              HasSubstr(detail::text("but on ", targets().front().name(), " it is")));
}

TEST_P(PlantedFault, AnError) {
  EXPECT_THAT(report([](const Call&) { throw Error("planted"); }), HasSubstr("failed: planted"));
}

TEST_P(PlantedFault, AnAggregateThatSkipsOneElement) {
  for (const detail::Axis axis : {detail::Axis::row, detail::Axis::column}) {
    const bool by_row = axis == detail::Axis::row;
    Subject sum = table_subject(by_row ? "row_sum" : "col_sum", HL_F32, Via::c, {}, [](Values& v) {
      v[0] = std::accumulate(v.begin() + 1, v.end(), 0.0L);
    });
    sum.axis = axis;
    EXPECT_TRUE(passes(check_layouts(sum, targets(), {})));
    sum.run = [run = sum.run, by_row](const Device& device, const hl_view* views) {
      hl_view shortened[] = {views[0], views[1]};
      int64_t& length = by_row ? shortened[1].cols : shortened[1].rows;
      if (length > 200) --length;
      run(device, shortened);
    };
    EXPECT_THAT(check_layouts(sum, targets(), {}).value_or(""),
                ContainsRegex("x: .*; held .* [.]{3}"));
  }
}

TEST_P(PlantedFault, TheSeedRepeatsAFailure) {
  const auto in_wide_rows = [](const Call& call) {
    if (call.out.cols > 100) call.spoil();
  };
  parity::Options seeded;
  seeded.seed = 77;
  const std::string fault = report(in_wide_rows, seeded);
  EXPECT_THAT(fault, HasSubstr("HL_PARITY_SEED=77 "));
  EXPECT_NE(report(in_wide_rows), fault);
  setenv("HL_PARITY_SEED", "77", 1);
  EXPECT_EQ(report(in_wide_rows), fault);
  setenv("HL_PARITY_SEED", "7x", 1);
  EXPECT_THAT(error_of([] { check_layouts(correct(), targets(), {}); }), HasSubstr("is \"7x\""));
  unsetenv("HL_PARITY_SEED");
}

}  // namespace
}  // namespace hl::test
