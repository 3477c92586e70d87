// What the CPU traversal takes from the compiled library: vector loops, threads, and a known floating-point state.
#pragma once

#include <cfenv>
#include <functional>

#include "gridfold/core/executor.hpp"
#include "gridfold/exact/error_bound.hpp"
#include "gridfold/statistics/settings.hpp"

namespace gridfold::detail {

inline constexpr int64_t values_between_polls = int64_t{1} << 22;

/// Contiguous values of the type that the settings name.
struct chunk {
  /// A long sum takes this many values between two of `settle`.
  static constexpr int64_t max_size = int64_t{1} << 26;

  const void* values;
  const void* second;  ///< The other factors of a dot product, or null.
  int64_t size;
  int64_t first;
  const uint16_t* offsets;  ///< Value i has index first + offsets[i], or if this is null first + i.
};

/// The total of each built-in statistic that is wanted, and null for the others.
struct chunk_totals {
  void* sum;
  void* products;
  void* extremes;
  void* counts;
  void* running_product;
  void* exponentials;

  /// If this is given, the two sums may round where that is faster, and say here by how much.
  error_bound* rounding;
};

/// Chunks must come in the order of their indices.
GRIDFOLD_API void add_chunk(const chunk& values, const settings& settings, const chunk_totals& totals);

/// Calls `work(part)` for each part, on any threads, and then throws the first exception that any of them threw.
GRIDFOLD_API void for_each_part(const cpu& executor, int parts, const std::function<void(int)>& work);

/// Throws if the address is in GPU memory that the CPU cannot read. It never loads or starts CUDA to find out.
GRIDFOLD_API void check_on_host(const void* address, const char* what);

/// Rounding to nearest, with subnormals and no traps, for a scope. The thread's own modes and flags come back after it.
class GRIDFOLD_API default_float_environment {
 public:
  default_float_environment();
  ~default_float_environment();
  default_float_environment(const default_float_environment&) = delete;
  default_float_environment& operator=(const default_float_environment&) = delete;

 private:
#ifdef __x86_64__
  unsigned callers_;
#else
  std::fenv_t callers_{};
#endif
};

}  // namespace gridfold::detail
