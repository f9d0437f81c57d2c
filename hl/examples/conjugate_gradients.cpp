// Solves a positive-definite system with symmetric blocks on a 27-point stencil.

#include <hl_matrix.h>

#include <cmath>

#include "hl/examples/stencil.h"
#include "hl/harness/program.h"

DEFINE_string(device, "auto", "auto, cpu, cuda or cuda:N");
DEFINE_int32(side, 16, "nodes along each edge of the cube, from 1 to 400");
DEFINE_int32(n, 10, "values at each node, from 1 to 4096");

namespace {

using Matrix = hl::Matrix<double>;

// The Kronecker product of two positive-definite matrices is one too. Here they are the stencil's
// Laplacian, and the coupling 2^-|i - j| between a node's values.
hl::SymdiagMatrix<double> make_system(int side, int n, const hl::Device& device) {
  const hl::examples::Stencil stencil(side);
  std::vector<double> laplacian;
  for (int node = 0; node < stencil.nodes(); ++node) {
    for (int e = stencil.row_map[node]; e < stencil.row_map[node + 1]; ++e) {
      laplacian.push_back(stencil.columns[e] == node ? 26 : -1);
    }
  }
  std::vector<double> coupling(hl::symdiag_size(n));
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) coupling[hl::symdiag_offset(n, i, j)] = std::ldexp(1, j - i);
  }
  hl::SymdiagMatrix<double> a(n, stencil.row_map, stencil.columns, device);
  hl::multiply(a.values(), hl::Vector<double>(laplacian, device).as_column(),
               hl::Vector<double>(coupling, device));
  return a;
}

// x starts as zeros. Returns the number of steps.
int solve(Matrix& x, const hl::SymdiagMatrix<double>& a, const Matrix& b, double tolerance) {
  Matrix residual = b;
  Matrix direction = b;
  Matrix image(b.rows(), b.cols(), b.device());
  double squares = hl::all_dot(b, b);
  const double enough = tolerance * tolerance * squares;
  int steps = 0;
  for (; squares > enough; ++steps) {
    hl::symdiag_multiply(image, a, direction);
    const double length = squares / hl::all_dot(direction, image);
    hl::axpby(x, direction, x, length, 1);
    hl::axpby(residual, image, residual, -length, 1);
    const double before = std::exchange(squares, hl::all_dot(residual, residual));
    hl::axpby(direction, residual, direction, 1, squares / before);
  }
  return steps;
}

int flag_up_to(int most, const std::string& name, int value) {
  if (value >= 1 && value <= most) return value;
  throw hl::Error("--" + name + " is " + std::to_string(value) + ", outside 1 to " +
                  std::to_string(most));
}

void run() {
  const hl::Device device(FLAGS_device);
  const hl::SymdiagMatrix<double> a =
      make_system(flag_up_to(400, "side", FLAGS_side), flag_up_to(4096, "n", FLAGS_n), device);
  Matrix b(a.row_nodes(), a.block_side(), device);
  hl::rand_normal(b, 1);
  Matrix x(b.rows(), b.cols(), device);
  const int steps = solve(x, a, b, 1e-10);

  Matrix reached(b.rows(), b.cols(), device);
  hl::symdiag_multiply(reached, a, x);
  std::printf("%lld unknowns on %s, %d steps\nrelative residual: %.3g\n",
              static_cast<long long>(x.size()), device.info().name, steps,
              std::sqrt(hl::all_squared_distance(reached, b)) / hl::all_l2_norm(b));
}

}  // namespace

int main(int argc, char** argv) {
  return hl::harness::run_program(argc, argv, "solves a block-sparse system by conjugate gradients",
                                  run);
}
