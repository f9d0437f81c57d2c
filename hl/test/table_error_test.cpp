// What the table's ops refuse.

#include "hl/test/c_support.h"

namespace hl::test {
namespace {

using detail::block_of;
using detail::OpKind;
using harness::TableOp;

HL_TEST_ON_EACH_DEVICE(TableErrors);

// A valid call of any op, on 4 x 4 inputs.
struct ValidCall {
  ValidCall(harness::Device& device, const TableOp& op) : op(op) {
    for (size_t i = 0; i < op.views.size(); ++i) {
      memory.emplace_back(device, Layout{4, 4}, [](int, int) { return 7; });
      views.push_back(c(memory.back()));
    }
    const bool vector = op.kind == OpKind::vector_product;
    if (op.kind == OpKind::by_row || op.kind == OpKind::whole || vector) views[0].cols = 1;
    if (op.kind == OpKind::by_column || op.kind == OpKind::whole) views[0].rows = 1;
    if (vector) views[2].cols = 1;
    if (op.kind == OpKind::map_and_sum) views[1].rows = views[4].rows = 1;
    if (op.gives_index()) views[0].dtype = HL_I32;
  }

  // Calls the op with view `index` changed.
  template <class Change>
  hl_status with(hl_context* ctx, size_t index, Change change) const {
    std::vector<hl_view> changed = views;
    change(changed[index]);
    const std::vector<double> ones(op.scalars.size(), 1);
    return op.via_c(ctx, changed.data(), ones.data());
  }

  const TableOp& op;
  std::vector<TestMatrix<float>> memory;
  std::vector<hl_view> views;
};

TEST_P(TableErrors, EveryOpNamesEachBadViewAndWritesNothing) {
  for (const TableOp& op : harness::table_ops()) {
    SCOPED_TRACE(op.name);
    ValidCall call(device(), op);
    const std::string prefix = "hl_" + op.name + ": ";
    const auto unchanged = [](hl_view& /*view*/) {};
    EXPECT_TRUE(refused(call.with(nullptr, 0, unchanged), prefix + "ctx is null"));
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
      if (op.kind != OpKind::convert && !(op.gives_index() && i == 1)) {
        EXPECT_TRUE(refused(with([](hl_view& v) { v.dtype = HL_F64; }), "float64"));
      }
      if (op.kind != OpKind::whole || op.views.size() > 2 || i == 0) {
        EXPECT_TRUE(refused(with([](hl_view& v) { v.rows = v.cols = 3; }), "does not match"));
      }
      if (i > 0) {
        const auto onto_output = [&](hl_view& v) {
          v.data =
              call.memory[0].data() + (maps(op.kind) || op.kind == OpKind::map_and_sum ? 1 : 0);
        };
        const bool sums = op.kind == OpKind::map_and_sum && i == 1;
        EXPECT_TRUE(refused(with(onto_output), "overlaps " + op.views[sums ? 0 : i]));
      }
    }
    EXPECT_TRUE(call.memory[0].is_all(7));
    HL_EXPECT_OK(call.with(ctx(), 0, unchanged));
  }
}

TEST_P(TableErrors, IntegersAreUnsupportedWhereTheHeaderSaysSo) {
  for (const TableOp& op : harness::table_ops()) {
    if (op.takes_integers()) continue;
    ValidCall call(device(), op);
    for (hl_view& view : call.views) view.dtype = HL_I32;
    EXPECT_TRUE(refused(call.with(ctx(), 0, [](hl_view&) {}),
                        "is int32, but this op needs a floating", HL_ERROR_UNSUPPORTED))
        << op.name;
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
