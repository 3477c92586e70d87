// The 8-bit floats, by ml_dtypes' names. bfloat16 holds every value of each, so widening to it is exact.
#pragma once

#include <array>

#include "gridfold/core/dtype.hpp"

namespace gridfold::cli {

/// The value of each byte.
using float8_table = std::array<bfloat16, 256>;

extern const float8_table float8_e4m3fn;
extern const float8_table float8_e4m3fnuz;
extern const float8_table float8_e5m2;
extern const float8_table float8_e5m2fnuz;
extern const float8_table float8_e8m0fnu;

}  // namespace gridfold::cli
