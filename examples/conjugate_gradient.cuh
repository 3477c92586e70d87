// Conjugate gradients in one persistent kernel. Its only sums across threads are exact, so every iterate has the same
// bits on any grid.
#pragma once

#include <thrust/device_vector.h>

#include <gridfold/gridfold.cuh>
#include <vector>

namespace solver {

namespace gf = gridfold;

/// A x = b, with A symmetric, positive definite, and stored by compressed rows.
struct system {
  int n;
  const int* row_starts;
  const int* columns;
  const double* entries;
  const double* b;
};

struct progress {
  int iterations;
  double squared_residual;
};

/// `work` has room for 3 n values.
///
/// The new direction is r + beta p. A row works that out for each neighbour from the old p, which saves a barrier: the
/// two dot products are the only ones.
static __global__ void __launch_bounds__(1024)
    conjugate_gradient(gf::grid grid, system a, double* x, double* work, int most_iterations, double tolerance,
                       gf::grid_scratch* scratch, progress* done) {
  double* const r = work;
  double* const p = work + a.n;
  double* const ap = work + 2 * int64_t{a.n};

  gf::partial<gf::dot, double> squares;
  for (const int64_t i : gf::grid_stride(a.n)) {
    x[i] = p[i] = 0;
    r[i] = a.b[i];
    squares.add(r[i], r[i]);
  }
  double rr = gf::all_reduce(grid, squares, scratch);
  const double small_enough = rr * tolerance * tolerance;
  double beta = 0;

  int iteration = 0;
  for (; iteration < most_iterations && rr > small_enough; ++iteration) {
    const auto direction = [&](int64_t i) { return fma(beta, p[i], r[i]); };
    gf::partial<gf::dot, double> curvature;
    for (const int64_t i : gf::grid_stride(a.n)) {
      double row = 0;
      for (int k = a.row_starts[i]; k < a.row_starts[i + 1]; ++k) row = fma(a.entries[k], direction(a.columns[k]), row);
      curvature.add(direction(i), row);
      ap[i] = row;
    }
    const double alpha = rr / gf::all_reduce(grid, curvature, scratch);

    gf::partial<gf::dot, double> residual;
    for (const int64_t i : gf::grid_stride(a.n)) {
      const double step = direction(i);
      const double rest = fma(-alpha, ap[i], r[i]);
      x[i] = fma(alpha, step, x[i]);
      p[i] = step;
      r[i] = rest;
      residual.add(rest, rest);
    }
    const double previous = rr;
    rr = gf::all_reduce(grid, residual, scratch);
    beta = rr / previous;
  }
  if (grid.thread_rank() == 0) *done = {iteration, rr};
}

/// Poisson's equation on a grid of `width` by `height` points, with an irregular source.
class poisson {
 public:
  poisson(int width, int height) {
    const int n = width * height;
    std::vector<int> row_starts{0};
    std::vector<int> columns;
    std::vector<double> entries;
    std::vector<double> b;
    for (int i = 0; i < n; ++i) {
      for (const int j : {i - width, i % width > 0 ? i - 1 : -1, i, (i + 1) % width > 0 ? i + 1 : -1, i + width}) {
        if (j < 0 || j >= n) continue;
        columns.push_back(j);
        entries.push_back(j == i ? 4 : -1);
      }
      row_starts.push_back(static_cast<int>(columns.size()));
      b.push_back(static_cast<double>(int64_t{i} * i % 1009) / 1009 - 0.5);
    }
    row_starts_ = row_starts;
    columns_ = columns;
    entries_ = entries;
    b_ = b;
  }

  system view() const {
    return {static_cast<int>(b_.size()), row_starts_.data().get(), columns_.data().get(), entries_.data().get(),
            b_.data().get()};
  }

  int64_t nonzeros() const { return static_cast<int64_t>(entries_.size()); }

 private:
  thrust::device_vector<int> row_starts_;
  thrust::device_vector<int> columns_;
  thrust::device_vector<double> entries_;
  thrust::device_vector<double> b_;
};

}  // namespace solver
