#include "cpu_timing.hpp"

namespace bench {

namespace {

// Four vectors of partial sums, in the widest instructions that this CPU has.
#ifdef __x86_64__
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

template <class T>
inline __attribute__((always_inline)) T read_and_add(const T* values, size_t size) {
  using vector [[gnu::vector_size(64)]] = T;
  constexpr size_t lanes = sizeof(vector) / sizeof(T);
  const auto* vectors = reinterpret_cast<const vector*>(values);
  vector sums[4] = {};
  for (size_t i = 0; i < size / lanes; i += 4) {
    for (size_t k = 0; k < 4; ++k) sums[k] += vectors[i + k];
  }
  const vector all = sums[0] + sums[1] + sums[2] + sums[3];
  T sum = 0;
  for (size_t lane = 0; lane < lanes; ++lane) sum += all[lane];
  return sum;
}

WIDEST_VECTORS float add_floats(const float* values, size_t size) { return read_and_add(values, size); }
WIDEST_VECTORS double add_doubles(const double* values, size_t size) { return read_and_add(values, size); }

}  // namespace

float plain_sum(const float* values, size_t size) { return add_floats(values, size); }
double plain_sum(const double* values, size_t size) { return add_doubles(values, size); }

}  // namespace bench
