// Bit and integer helpers. Their std:: twins cannot be called from device code without a compiler flag.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "gridfold/core/config.hpp"

namespace gridfold {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::size_t;
using std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

namespace detail {

using int128 = __int128_t;
using uint128 = __uint128_t;

template <size_t Bytes>
using unsigned_of_size =
    std::conditional_t<Bytes == 1, uint8_t,
                       std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

template <class T>
using bits_of = unsigned_of_size<sizeof(T)>;

/// Room for a T, which needs no default constructor.
template <class T>
union uninitialised {
  GRIDFOLD_INLINE uninitialised() {}  // NOLINT(modernize-use-equals-default): that would be deleted
  T value;
};

/// The T whose bytes start at `source`, which may have any alignment.
template <class T>
GRIDFOLD_INLINE T from_bytes(const void* source) {
  uninitialised<T> result;
  memcpy(static_cast<void*>(&result.value), source, sizeof(T));
  return result.value;
}

template <class To, class From>
  requires(sizeof(To) == sizeof(From))
GRIDFOLD_INLINE To bit_cast(const From& from) {
  return from_bytes<To>(&from);
}

template <class T>
GRIDFOLD_INLINE bits_of<T> to_bits(T value) {
  return detail::bit_cast<bits_of<T>>(value);
}

template <class T>
GRIDFOLD_INLINE constexpr T least(T a, T b) {
  return b < a ? b : a;
}

template <class T>
GRIDFOLD_INLINE constexpr T greatest(T a, T b) {
  return a < b ? b : a;
}

template <class T>
GRIDFOLD_INLINE constexpr T divide_up(T a, T b) {
  return (a + b - 1) / b;
}

/// The lowest `count` bits set, for a count of 0 to 64.
GRIDFOLD_INLINE constexpr uint64_t low_bits(int count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

/// Of a value that is not zero.
GRIDFOLD_INLINE int leading_zeros(uint64_t value) {
#ifdef __CUDA_ARCH__
  return __clzll(static_cast<long long>(value));
#else
  return __builtin_clzll(value);
#endif
}

/// Of a value that is not zero.
template <class Integer>
GRIDFOLD_INLINE int trailing_zeros(Integer value) {
#ifdef __CUDA_ARCH__
  return (sizeof value == 8 ? __ffsll(static_cast<long long>(value)) : __ffs(static_cast<int>(value))) - 1;
#else
  return __builtin_ctzll(value);
#endif
}

/// The least power of two that is not below `count`, which is 1 to 2^31.
GRIDFOLD_INLINE unsigned power_of_two_from(unsigned count) { return 1U << (63 - leading_zeros(2 * count - 1)); }

template <class Unsigned>
GRIDFOLD_INLINE int count_ones(Unsigned value) {
#ifdef __CUDA_ARCH__
  return sizeof value == 8 ? __popcll(value) : __popc(static_cast<unsigned>(value));
#else
  return __builtin_popcountll(value);
#endif
}

/// A value at any alignment, in this machine's byte order or the other.
template <class T>
T from_stored_bytes(const void* bytes, bool is_swapped) {
  const auto bits = from_bytes<bits_of<T>>(bytes);
  return detail::bit_cast<T>(is_swapped ? static_cast<bits_of<T>>(__builtin_bswap64(bits) >> (64 - 8 * sizeof(T)))
                                        : bits);
}

}  // namespace detail
}  // namespace gridfold
