#include "hl/test/c_support.h"
#include "hl_dlpack.h"
#include "hl_matrix.h"

namespace hl::test {
namespace {

HL_TEST_ON_EACH_DEVICE(Dlpack);

// "rows cols ld" of a float tensor on the CPU, or the error.
std::string layout_of(std::vector<int64_t> shape, std::vector<int64_t> strides) {
  float data[2];
  const DLTensor tensor{data,
                        {kDLCPU, 0},
                        static_cast<int>(shape.size()),
                        {kDLFloat, 32, 1},
                        shape.data(),
                        strides.empty() ? nullptr : strides.data(),
                        sizeof(float)};
  hl_view view{};
  if (hl_view_from_dlpack(make_context("cpu").get(), &view, &tensor) != HL_OK)
    return hl_last_error();
  EXPECT_EQ(view.data, data + 1);
  return detail::text(view.rows, ' ', view.cols, ' ', view.ld);
}

TEST(DlpackLayout, LeadingDimensionsBecomeRows) {
  EXPECT_EQ(layout_of({}, {}), "1 1 1");
  EXPECT_EQ(layout_of({5}, {1}), "1 5 5");
  EXPECT_EQ(layout_of({2, 3, 4}, {}), "6 4 4");
  EXPECT_EQ(layout_of({2, 3, 4}, {21, 7, 1}), "6 4 7");
  EXPECT_EQ(layout_of({2, 1, 4}, {9, 0, 1}), "2 4 9");
  EXPECT_EQ(layout_of({3, 1}, {8, 77}), "3 1 8");
  EXPECT_EQ(layout_of({3, 0}, {0, 0}), "3 0 0");
}

TEST(DlpackLayout, OthersAreRefused) {
  using testing::HasSubstr;
  EXPECT_THAT(layout_of({3, 4}, {1, 3}),
              HasSubstr("strides[1] is 3, but a row-major matrix needs 1"));
  EXPECT_THAT(layout_of({5}, {2}), HasSubstr("strides[0] is 2"));
  EXPECT_THAT(layout_of({2, 3, 4}, {13, 4, 1}),
              HasSubstr("strides[0] is 13, but a row-major matrix needs 12"));
  EXPECT_THAT(layout_of({3, 4}, {0, 1}), HasSubstr("row stride is 0"));
  EXPECT_THAT(layout_of({3, 4}, {-4, 1}), HasSubstr("row stride is -4"));
  EXPECT_THAT(layout_of({-1, 4}, {}), HasSubstr("shape[0] is -1"));
  EXPECT_THAT(layout_of({INT64_MAX, 4, 4}, {}), HasSubstr("out of range"));
}

TEST_P(Dlpack, ViewsGoThereAndBack) {
  for_each_type([&](auto element) {
    const TestMatrix<decltype(element)> x(device(), {3, 4, 2, 1});
    int released = 0;
    DLManagedTensor* managed = nullptr;
    HL_ASSERT_OK(hl_view_to_dlpack(
        ctx(), &managed, c(x), [](void* count) { ++*static_cast<int*>(count); }, &released));
    DLTensor& tensor = managed->dl_tensor;
    EXPECT_EQ(tensor.device.device_type, on_gpu() ? kDLCUDA : kDLCPU);
    EXPECT_EQ(tensor.dtype.bits, 8 * sizeof(element));
    hl_view back{};
    HL_ASSERT_OK(hl_view_from_dlpack(ctx(), &back, &tensor));
    EXPECT_EQ(std::tuple(back.data, back.rows, back.cols, back.ld, back.dtype),
              std::tuple(x.data(), 3, 4, 6, c(x).dtype));
    tensor.dtype = {kDLInt, 64, 1};
    EXPECT_TRUE(
        refused(hl_view_from_dlpack(ctx(), &back, &tensor), "64 bits", HL_ERROR_UNSUPPORTED));
    tensor.device = {kDLCUDA, 7};
    EXPECT_TRUE(
        refused(hl_view_from_dlpack(ctx(), &back, &tensor), "tensor is on cuda:7, but ctx"));
    managed->deleter(managed);
    EXPECT_EQ(released, 1);
  });
}

TEST_P(Dlpack, TheClassesShareOwnership) {
  const Device& on = device().context();
  DLManagedTensor* tensor = to_dlpack(Matrix<float>({{1, 2}, {3, 4}}, on).col(1));
  EXPECT_EQ(error_of([&] { from_dlpack<int>(tensor, on); }),
            "hl::from_dlpack: tensor is float32, but T is int32");
  {
    const MatrixView<float> column = from_dlpack<float>(tensor, on);
    EXPECT_THAT(column.to_host(), testing::ElementsAre(2, 4));
    EXPECT_EQ(on.memory_stats().blocks, 1U);
  }
  EXPECT_EQ(on.memory_stats().blocks, 0U);
}

// What hl reads of DLPack 1's DLManagedTensorVersioned, which older headers lack.
struct Versioned {
  struct {
    uint32_t major;
  } version;
  void (*deleter)(Versioned*);
  uint64_t flags;
  DLTensor dl_tensor;
};

TEST(DlpackVersioned, AReadOnlyTensorGivesAConstView) {
  const Device cpu("cpu");
  float value = 5;
  Versioned tensor{
      {1}, nullptr, 1, {&value, {kDLCPU, 0}, 0, {kDLFloat, 32, 1}, nullptr, nullptr, 0}};
  EXPECT_EQ(from_dlpack<const float>(&tensor, cpu).at(0, 0), 5);
  EXPECT_THAT(error_of([&] { from_dlpack<float>(&tensor, cpu); }), testing::HasSubstr("read-only"));
  tensor.version.major = 2;
  EXPECT_THAT(error_of([&] { from_dlpack<const float>(&tensor, cpu); }),
              testing::HasSubstr("version 2"));
}

}  // namespace
}  // namespace hl::test
