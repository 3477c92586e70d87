// What statistics are told of a call.
#pragma once

#include "gridfold/core/dtype.hpp"

namespace gridfold::detail {

/// What logsumexp's first pass leaves for its second.
struct second_pass {
  uint64_t peak;  ///< The greatest value's bits.
  bool is_needed;
};

/// What a call chooses at run time, so that it costs no kernels.
struct settings {
  dtype type;  ///< Of the values. Statistics are compiled by width, and read signedness here.
  bool skip_nan;
  bool has_wide_result = false;  ///< Some result is a double, so enclosures must be narrow.
  bool finds_lowest = false;     ///< Whether a quick lane must find where that end lies.
  bool finds_highest = false;

  // For exponentials only.
  bool is_second_pass = false;
  int term_precision = 0;
  second_pass* handover = nullptr;
};

}  // namespace gridfold::detail
