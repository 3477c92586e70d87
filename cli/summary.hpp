// describe, of a stored array.
#pragma once

#include <array>
#include <variant>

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

struct summary_options {
  bool on_gpu = false;
  bool skip_nan = false;
  double correction = 0;
};

/// Indices are row-major, whatever the order of storage.
summary summarise(const stored_array& array, const summary_options& options);

}  // namespace gridfold::cli
