// An array as a file's header describes it.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "float8.hpp"
#include "gridfold/core/dtype.hpp"

namespace gridfold::cli {

/// NumPy's own limit.
inline constexpr size_t max_dimensions = 64;

struct stored_array {
  std::string name;
  std::string type_name;  ///< Of the stored type.
  std::vector<int64_t> shape;
  uint64_t offset = 0;  ///< In the file, at any alignment.
  uint64_t bytes = 0;
  const float8_table* widening = nullptr;  ///< For an 8-bit float.
  dtype type = dtype::other;               ///< Of the values once read, or `other` if they cannot be checked.
  bool is_byte_swapped = false;
  bool is_column_major = false;

  bool can_be_checked() const { return type != dtype::other; }
  int stored_width() const { return widening != nullptr ? 1 : size_of(type); }
};

/// The bits that the values of a shape take, or nothing if they are 2^64 or more.
inline std::optional<uint64_t> bits_needed(const std::vector<int64_t>& shape, uint64_t value_bits) {
  if (std::ranges::count(shape, 0) > 0) return 0;
  for (const int64_t extent : shape) {
    if (__builtin_mul_overflow(value_bits, extent, &value_bits)) return std::nullopt;
  }
  return value_bits;
}

inline std::vector<std::string_view> sorted_names(const std::vector<stored_array>& arrays) {
  std::vector<std::string_view> names(arrays.size());
  std::ranges::transform(arrays, names.begin(), &stored_array::name);
  std::ranges::sort(names);
  return names;
}

/// Of up to 8 bytes.
inline uint64_t from_little_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) value |= uint64_t{static_cast<uint8_t>(bytes[i])} << 8 * i;
  return value;
}

}  // namespace gridfold::cli
