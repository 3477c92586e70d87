// The element types, as C++ types and as run-time values.
#pragma once

#include <concepts>

#include "gridfold/core/bits.hpp"

// CUDA's 16-bit floats are recognised without including their headers.
struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace gridfold {

/// IEEE 754 binary16, as storage. `to_double` gives its value.
struct float16 {
  uint16_t bits;
};

/// The top half of a float, as storage. `to_double` gives its value.
struct bfloat16 {
  uint16_t bits;
};

enum class dtype : uint8_t {
  boolean,
  uint8,
  uint16,
  uint32,
  uint64,
  int8,
  int16,
  int32,
  int64,
  float16,
  bfloat16,
  float32,
  float64,
  other,  ///< A user's type, which only a fold can take.
};

GRIDFOLD_INLINE constexpr bool is_float(dtype type) { return type >= dtype::float16 && type <= dtype::float64; }
GRIDFOLD_INLINE constexpr bool is_signed_integer(dtype type) { return type >= dtype::int8 && type <= dtype::int64; }
GRIDFOLD_INLINE constexpr bool is_integer(dtype type) { return type >= dtype::uint8 && type <= dtype::int64; }

/// In bytes. The table is a hexadecimal digit for each type, so that a kernel reads it without a branch or a load.
GRIDFOLD_INLINE constexpr int size_of(dtype type) {
  return static_cast<int>(0x8422'8421'8421'1 >> 4 * static_cast<int>(type) & 15);
}

/// NumPy's spelling.
constexpr const char* name_of(dtype type) {
  constexpr const char* names[] = {"bool",  "uint8", "uint16",  "uint32",   "uint64",  "int8",    "int16",
                                   "int32", "int64", "float16", "bfloat16", "float32", "float64", "a user's type"};
  return names[static_cast<int>(type)];
}

template <class T>
inline constexpr dtype dtype_of = [] {
  using U = std::remove_cv_t<T>;
  if constexpr (std::same_as<U, bool>) {
    return dtype::boolean;
  } else if constexpr (std::same_as<U, float16> || std::same_as<U, __half>) {
    return dtype::float16;
  } else if constexpr (std::same_as<U, bfloat16> || std::same_as<U, __nv_bfloat16>) {
    return dtype::bfloat16;
  } else if constexpr (std::same_as<U, float> || std::same_as<U, double>) {
    return sizeof(U) == 4 ? dtype::float32 : dtype::float64;
  } else if constexpr (std::integral<U> && sizeof(U) <= 8) {
    const dtype narrowest = std::is_signed_v<U> ? dtype::int8 : dtype::uint8;
    return static_cast<dtype>(static_cast<int>(narrowest) + __builtin_ctz(sizeof(U)));
  } else {
    return dtype::other;
  }
}();

template <class T>
concept element = dtype_of<T> != dtype::other;

template <class T>
concept float_element = is_float(dtype_of<T>);

/// Calls `visitor(std::type_identity<T>{})` for the T that `type` names, which must not be `dtype::other`.
template <class Visitor>
decltype(auto) visit(dtype type, Visitor&& visitor) {
  switch (type) {
    case dtype::boolean: return visitor(std::type_identity<bool>{});
    case dtype::uint8: return visitor(std::type_identity<uint8_t>{});
    case dtype::uint16: return visitor(std::type_identity<uint16_t>{});
    case dtype::uint32: return visitor(std::type_identity<uint32_t>{});
    case dtype::uint64: return visitor(std::type_identity<uint64_t>{});
    case dtype::int8: return visitor(std::type_identity<int8_t>{});
    case dtype::int16: return visitor(std::type_identity<int16_t>{});
    case dtype::int32: return visitor(std::type_identity<int32_t>{});
    case dtype::int64: return visitor(std::type_identity<int64_t>{});
    case dtype::float16: return visitor(std::type_identity<float16>{});
    case dtype::bfloat16: return visitor(std::type_identity<bfloat16>{});
    case dtype::float32: return visitor(std::type_identity<float>{});
    default: return visitor(std::type_identity<double>{});
  }
}

namespace detail {

/// What code is compiled for: each float format, and each integer width. Signedness is a run-time value.
template <class T>
using encoding_of =
    std::conditional_t<dtype_of<T> == dtype::float16, float16,
                       std::conditional_t<dtype_of<T> == dtype::bfloat16, bfloat16,
                                          std::conditional_t<element<T> && !float_element<T>, bits_of<T>, T>>>;

}  // namespace detail
}  // namespace gridfold
