// describe, of the arrays in a file.
#pragma once

#include <array>
#include <variant>

#include "input_file.hpp"
#include "progress_bar.hpp"
#include "stored_array.hpp"

namespace gridfold::cli {

/// A float that knows its own format, so that a table can print just the digits that it has.
struct real {
  double value;
  dtype type;
};

/// An integer sum that does not fit 64 bits.
struct overflowed {};

using number = std::variant<int64_t, uint64_t, bool, real, overflowed>;

struct summary {
  static constexpr std::array<const char*, 11> names = {"count", "nans", "infs", "sum",    "mean",  "var",
                                                        "std",   "min",  "max",  "argmin", "argmax"};
  std::array<number, names.size()> fields;
  bool has_nonfinite;
  bool has_overflow;
};

class gpu_reducer;

struct summary_options {
  gpu_reducer* gpu = nullptr;  ///< Null for the CPU.
  bool skip_nan = false;
  double correction = 0;
};

/// One for each array, or nothing for one that cannot be checked. Indices are row-major, whatever the order of storage.
std::vector<std::optional<summary>> summarise(const input_file& file, const std::vector<stored_array>& arrays,
                                              const summary_options& options, progress_bar& progress);

}  // namespace gridfold::cli
