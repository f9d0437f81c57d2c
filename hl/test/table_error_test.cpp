// What the table's ops refuse.

#include <algorithm>
#include <map>

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using detail::block_of;
using detail::OpKind;
using harness::Extent;
using harness::Holds;
using harness::TableOp;
using harness::Typing;

HL_TEST_ON_EACH_DEVICE(TableErrors);

// A valid call of any op, on 4 x 4 inputs. Each view has the memory for doubles.
struct ValidCall {
  ValidCall(harness::Device& device, const TableOp& op, hl_dtype dtype = HL_F32, bool widen = false)
      : op(op), scalars(op.valid_scalars()) {
    for (const harness::ViewFacts& facts : op.facts) {
      const int value = facts.holds == Holds::labels || facts.holds_indices() ? 0 : 7;
      hl_view& view =
          views.emplace_back(harness::view_of(facts.extent, {4, 4, 2}, facts.dtype(dtype, widen)));
      view.ld = std::max<int64_t>(view.cols, 4);
      const Layout room{2 * std::max(static_cast<int>(view.rows), 4), static_cast<int>(view.ld)};
      view.data = memory.emplace_back(device, room, [&](int, int) { return value; }).data();
    }
  }

  hl_status run(hl_context* ctx) const { return op.via_c(ctx, views.data(), scalars.data()); }

  // Calls the op with view `index` changed.
  template <class Change>
  hl_status with(hl_context* ctx, size_t index, Change change) const {
    std::vector<hl_view> changed = views;
    change(changed[index]);
    return op.via_c(ctx, changed.data(), scalars.data());
  }

  // Whether another view settles the type of view `index`, or the op does.
  bool fixes_type_of(size_t index) const {
    const auto floating = [](const auto& facts) { return facts.typing != Typing::int32; };
    return op.facts[index].typing != Typing::any &&
           (!floating(op.facts[index]) || std::ranges::count_if(op.facts, floating) > 1);
  }

  bool fixes_shape_of(size_t index) const {
    const bool has_positions = std::ranges::contains(op.views, "positions");
    if (has_positions && op.facts[index].extent == Extent::matrix)
      return op.name == "log_likelihood_backward";
    return index == 0 ||
           (op.kind != OpKind::listed && (op.kind != OpKind::whole || views.size() > 2));
  }

  // Whether view `index` may be the very same matrix as the first.
  bool may_run_in_place(size_t index) const {
    return op.kind != OpKind::product && op.facts[0].extent == Extent::matrix &&
           op.facts[index].extent == Extent::matrix;
  }

  const TableOp& op;
  std::vector<double> scalars;
  std::vector<TestMatrix<float>> memory;
  std::vector<hl_view> views;
};

TEST_P(TableErrors, EveryOpNamesEachBadViewAndWritesNothing) {
  for (const TableOp& op : harness::table_ops()) {
    SCOPED_TRACE(op.name);
    ValidCall call(device(), op);
    const std::string prefix = "hl_" + op.name + ": ";
    EXPECT_TRUE(refused(call.run(nullptr), prefix + "ctx is null"));
    for (size_t i = 0; i < op.views.size(); ++i) {
      const std::string name = prefix + op.views[i];
      const auto with = [&](auto change) { return call.with(ctx(), i, change); };
      EXPECT_TRUE(refused(with([](hl_view& v) { v.rows = -1; }), name + ".rows is -1"));
      EXPECT_TRUE(refused(with([](hl_view& v) { v.cols = -2; }), name + ".cols is -2"));
      EXPECT_TRUE(refused(with([](hl_view& v) { v.data = nullptr; }), name + " is null"));
      EXPECT_TRUE(refused(with([](hl_view& v) { v.data = static_cast<char*>(v.data) + 1; }),
                          "not aligned"));
      EXPECT_TRUE(refused(with([](hl_view& v) { std::memset(&v.dtype, 1, sizeof(int)); }),
                          name + ".dtype is 16843009"));
      if (call.views[i].rows > 1) {
        EXPECT_TRUE(refused(with([](hl_view& v) { v.ld = 0; }), name + ".ld is 0"));
      }
      if (op.views.size() == 1) continue;
      if (call.fixes_type_of(i)) {
        EXPECT_TRUE(refused(with([](hl_view& v) { v.dtype = HL_F64; }), "float64"));
      }
      if (call.fixes_shape_of(i)) {
        EXPECT_TRUE(refused(with([](hl_view& v) { v.rows = v.cols = 3; }), "does not match"));
      }
      if (i > 0) {
        const auto onto_output = [&](hl_view& v) {
          v.data = call.memory[0].data() + (call.may_run_in_place(i) ? 1 : 0);
        };
        const bool sums = op.kind == OpKind::map_and_sum && i == 1;
        EXPECT_TRUE(refused(with(onto_output), "overlaps " + op.views[sums ? 0 : i]));
      }
    }
    for (int i = 0; i < op.outputs; ++i) EXPECT_TRUE(call.memory[i].is_all(7));
    HL_EXPECT_OK(call.run(ctx()));
  }
}

TEST_P(TableErrors, OnlySomeViewsMayBeFloatBeside16Bits) {
  for (const TableOp& op : harness::table_ops()) {
    SCOPED_TRACE(op.name);
    const ValidCall call(device(), op, HL_BF16);
    if (!op.takes_16_bits()) {
      EXPECT_TRUE(refused(call.run(ctx()), "needs float32 or float64", HL_ERROR_UNSUPPORTED));
      continue;
    }
    HL_EXPECT_OK(call.run(ctx()));
    HL_EXPECT_OK(ValidCall(device(), op, HL_BF16, true).run(ctx()));
    for (size_t i = 0; i < op.views.size(); ++i) {
      if (op.facts[i].typing != Typing::same || !call.fixes_type_of(i)) continue;
      EXPECT_TRUE(refused(call.with(ctx(), i, [](hl_view& v) { v.dtype = HL_F32; }), "float32"))
          << op.views[i];
    }
    HL_EXPECT_OK(hl_synchronize(ctx()));
  }
}

TEST_P(TableErrors, IntegersAreUnsupportedWhereTheHeaderSaysSo) {
  for (const TableOp& op : harness::table_ops()) {
    if (op.takes_integers()) continue;
    ValidCall call(device(), op);
    for (hl_view& view : call.views) view.dtype = HL_I32;
    EXPECT_TRUE(
        refused(call.run(ctx()), "is int32, but this op needs a floating", HL_ERROR_UNSUPPORTED))
        << op.name;
  }
}

TEST_P(TableErrors, BadScalarsAreNamedAndNothingIsWritten) {
  const std::map<std::string, std::vector<double>> bad_values = {{"eps", {-1, kNan, kInf}},
                                                                 {"rate", {-1, kNan, kInf}},
                                                                 {"amount", {-1, kNan, kInf}},
                                                                 {"weight_decay", {-1, kNan, kInf}},
                                                                 {"momentum", {-1, kNan, kInf}},
                                                                 {"p", {-0.5, 1.5, kNan}},
                                                                 {"beta1", {-0.5, 1, kNan}},
                                                                 {"beta2", {-0.5, 1, kNan}},
                                                                 {"max_norm", {-1, kNan}},
                                                                 {"stddev", {-1, kNan}},
                                                                 {"step", {0, -3}},
                                                                 {"descending", {2, -1}},
                                                                 {"nesterov", {2, -1}}};
  for (const TableOp& op : harness::table_ops()) {
    for (size_t i = 0; i < op.scalars.size(); ++i) {
      const auto found = bad_values.find(op.scalars[i]);
      if (found == bad_values.end() || op.kind == OpKind::own_shapes) continue;
      ValidCall call(device(), op);
      for (const double value : found->second) {
        call.scalars[i] = value;
        EXPECT_TRUE(refused(call.run(ctx()),
                            detail::text("hl_", op.name, ": ", op.scalars[i], " is ", value)));
      }
      for (int k = 0; k < op.outputs; ++k) EXPECT_TRUE(call.memory[k].is_all(7)) << op.name;
    }
  }
}

TEST_P(TableErrors, PartialOverlapIsRefusedButColumnBlocksAreApart) {
  TestMatrix<float> x(device(), {3, 3}, [](int i, int j) { return 3 * i + j; });
  EXPECT_TRUE(refused(hl_copy(ctx(), block_of(c(x), 0, 1, 3, 2), block_of(c(x), 0, 0, 3, 2)),
                      "overlaps x"));
  EXPECT_TRUE(refused(hl_transpose(ctx(), c(x), c(x)), "overlaps x"));
  HL_EXPECT_OK(hl_copy(ctx(), block_of(c(x), 0, 2, 3, 1), block_of(c(x), 0, 0, 3, 1)));
  EXPECT_TRUE(x.is([](int i, int j) { return 3 * i + j % 2; }));
}

TEST_P(TableErrors, AnIndexMustFitAnInt) {
  const TestMatrix<int> out(device(), {1, 1});
  const TestMatrix<float> x(device(), {1, 1});
  // It is refused before it is read, so only its start need be real, and above the output.
  const auto [low, high] = std::minmax<void*>({out.data(), x.data()});
  EXPECT_TRUE(
      refused(hl_all_argmax(ctx(), {low, 1, 1, 1, HL_I32}, {high, 65536, 32768, 32768, HL_F32}),
              "x is 65536 x 32768, past the 2^31 - 1 elements"));
}

}  // namespace
}  // namespace hl::test
