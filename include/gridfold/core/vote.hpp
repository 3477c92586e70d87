// Decisions that a whole warp takes together, so that rare paths do not diverge. All 32 threads must call them.
// The host is a warp of one, which lets tests run the GPU's lanes without a GPU.
#pragma once

#include "gridfold/core/bits.hpp"

namespace gridfold::detail {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = ~0U;

GRIDFOLD_INLINE bool warp_any(bool condition) {
#ifdef __CUDA_ARCH__
  return __any_sync(whole_warp, condition) != 0;
#else
  return condition;
#endif
}

GRIDFOLD_INLINE uint32_t warp_greatest(uint32_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  value = __reduce_max_sync(whole_warp, value);
#elif defined(__CUDA_ARCH__)
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    value = greatest(value, __shfl_xor_sync(whole_warp, value, distance));
  }
#endif
  return value;
}

/// Modulo 2^32.
GRIDFOLD_INLINE uint32_t warp_sum(uint32_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  value = __reduce_add_sync(whole_warp, value);
#elif defined(__CUDA_ARCH__)
  for (int distance = warp_size / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(whole_warp, value, distance);
#endif
  return value;
}

GRIDFOLD_INLINE uint64_t warp_greatest(uint64_t value) {
  const uint32_t high = warp_greatest(static_cast<uint32_t>(value >> 32));
  return uint64_t{high} << 32 | warp_greatest(value >> 32 == high ? static_cast<uint32_t>(value) : 0U);
}

}  // namespace gridfold::detail
