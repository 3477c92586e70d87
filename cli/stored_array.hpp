// An array as a file holds it.
#pragma once

#include <string_view>
#include <vector>

#include "gridfold/core/dtype.hpp"

namespace gridfold::cli {

struct stored_array {
  dtype type = dtype::other;
  std::vector<int64_t> shape;
  std::string_view bytes;  ///< At any alignment.
  bool is_byte_swapped = false;
  bool is_column_major = false;

  int64_t size() const { return static_cast<int64_t>(bytes.size()) / size_of(type); }
};

}  // namespace gridfold::cli
