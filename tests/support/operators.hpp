// Operators that do not commute, and data for them.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "gridfold/core/config.hpp"

namespace support {

/// x -> a x + b.
struct affine {
  uint32_t a;
  uint32_t b;
  bool operator==(const affine&) const = default;
};

struct compose {
  GRIDFOLD_HD affine operator()(affine f, affine g) const { return {f.a * g.a, f.b * g.a + g.b}; }
};

/// Has no default constructor, and no size that divides a load.
template <class Entry, int N>
struct matrix {
  GRIDFOLD_HD explicit matrix(Entry diagonal) {
    for (int i = 0; i < N; ++i) at[i][i] = diagonal;
  }

  GRIDFOLD_HD matrix operator*(const matrix& right) const {
    matrix product(0);
    GRIDFOLD_NO_UNROLL
    for (int i = 0; i < N * N; ++i) {
      for (int k = 0; k < N; ++k) product.at[i / N][i % N] += at[i / N][k] * right.at[k][i % N];
    }
    return product;
  }

  bool operator==(const matrix&) const = default;

  Entry at[N][N] = {};
};

template <class T, class Function>
std::vector<T> tabulate(int64_t size, Function value_at) {
  std::vector<T> values;
  values.reserve(size);
  for (int64_t i = 0; i < size; ++i) values.push_back(static_cast<T>(value_at(i)));
  return values;
}

/// Products of shears never collapse to zero.
template <class Entry, int N>
std::vector<matrix<Entry, N>> shears(int64_t size) {
  std::mt19937 random(N);
  return tabulate<matrix<Entry, N>>(size, [&](int64_t) {
    matrix<Entry, N> shear(1);
    const unsigned row = random() % N;
    shear.at[row][(row + 1 + random() % (N - 1)) % N] = static_cast<Entry>(random());
    return shear;
  });
}

}  // namespace support
