#include <Eigen/Sparse>
#include <atomic>

#include "hl/bench/blocks/peer.h"
#include "hl/runtime/parallel.h"

namespace hl::bench {

template <class T>
double time_eigen(harness::Device& device, Matrix<T>& y, const SymdiagMatrix<T>& a,
                  const Matrix<T>& x) {
  const int n = a.block_side();
  const Matrix<T> blocks = full_blocks(a);
  if (blocks.size() > INT32_MAX) throw Error("the matrix has too many values for Eigen's indices");
  const int* row_map = a.row_map().data();
  std::vector<int> starts = {0};
  std::vector<int> columns;
  std::vector<T> values;
  columns.reserve(blocks.size());
  values.reserve(blocks.size());
  for (int64_t row = 0; row < y.size(); ++row) {
    for (int64_t e = row_map[row / n]; e < row_map[row / n + 1]; ++e) {
      for (int j = 0; j < n; ++j) {
        columns.push_back(a.columns().data()[e] * n + j);
        values.push_back(blocks.data()[(e * n + row % n) * n + j]);
      }
    }
    starts.push_back(static_cast<int>(values.size()));
  }
  const Eigen::Map<Eigen::SparseMatrix<T, Eigen::RowMajor>> matrix(
      y.size(), x.size(), blocks.size(), starts.data(), columns.data(), values.data());
  Eigen::setNbThreads(cpu::threads());
  Eigen::Map<Eigen::VectorX<T>> out(y.data(), y.size());
  const Eigen::Map<const Eigen::VectorX<T>> in(x.data(), x.size());
  return device.time_us([&](int /*set*/) { out.noalias() = matrix * in; }, 1);
}

template double time_eigen(harness::Device&, Matrix<float>&, const SymdiagMatrix<float>&,
                           const Matrix<float>&);
template double time_eigen(harness::Device&, Matrix<double>&, const SymdiagMatrix<double>&,
                           const Matrix<double>&);

double time_cpu_read(harness::Device& device, const void* data, int64_t bytes) {
  using Words = Eigen::Array<int, 64, 1>;
  std::atomic<int> kept = 0;
  const auto read = [&](int /*worker*/, int64_t begin, int64_t end) {
    Words most = Words::Zero();
    for (int64_t i = begin; i < end; ++i)
      most = most.max(Words::Map(static_cast<const int*>(data) + 64 * i));
    kept = most.maxCoeff();
  };
  return device.time_us([&](int /*set*/) { cpu::parallel_for(cpu::threads(), bytes / 256, read); },
                        1);
}

}  // namespace hl::bench
