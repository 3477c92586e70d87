// What any cooperative kernel needs: a barrier, and a loop over its share of the indices.
#pragma once

#include <cooperative_groups.h>

#include "gridfold/core/bits.hpp"

namespace gridfold {
/// A grid whose blocks all run at once, so that they may wait for each other. `launch_cooperative` passes one as a
/// kernel's first argument, and a launch by other means has none to pass, so it does not compile.
///
/// Cooperative groups' own grid cannot promise that. Once a stream has run a cooperative kernel, `is_valid()` is true
/// in the ordinary kernels after it too, and their `sync()` hangs (H100, CUDA 13.0).
class grid {
  using plain = cooperative_groups::grid_group;

 public:
  /// For a program that makes its own cooperative launches.
  GRIDFOLD_INLINE static grid assume_cooperative() { return {}; }

  /// Every thread of the grid must call it, and then sees what all wrote before.
  __device__ __forceinline__ void sync() const {
    check();
    cooperative_groups::this_grid().sync();
  }

  /// Fails a launch that slipped other bytes past the compiler, as an array of `void*` can.
  __device__ __forceinline__ void check() const {
    if (seal_ != genuine) __trap();
  }

  __device__ __forceinline__ static int64_t thread_rank() { return static_cast<int64_t>(plain::thread_rank()); }
  __device__ __forceinline__ static int64_t num_threads() { return static_cast<int64_t>(plain::num_threads()); }
  __device__ __forceinline__ static int64_t block_rank() { return static_cast<int64_t>(plain::block_rank()); }
  __device__ __forceinline__ static int64_t num_blocks() { return static_cast<int64_t>(plain::num_blocks()); }

 private:
  static constexpr uint32_t genuine = 0x9d1df01d;

  grid() = default;

  uint32_t seal_ = genuine;
};

/// The indices first, first + step, and so on before `size`.
class strided_indices {
 public:
  struct iterator {
    int64_t index;
    int64_t step;

    GRIDFOLD_INLINE int64_t operator*() const { return index; }
    GRIDFOLD_INLINE void operator++() { index += step; }
    GRIDFOLD_INLINE bool operator!=(int64_t size) const { return index < size; }
  };

  GRIDFOLD_INLINE strided_indices(int64_t first, int64_t step, int64_t size) : first_{first, step}, size_(size) {}

  GRIDFOLD_INLINE iterator begin() const { return first_; }
  GRIDFOLD_INLINE int64_t end() const { return size_; }

 private:
  iterator first_;
  int64_t size_;
};

/// This thread's share of the indices 0 to size - 1, when any group's threads take them in turn.
template <class Group>
__device__ __forceinline__ strided_indices stride(const Group& group, int64_t size) {
  return {static_cast<int64_t>(group.thread_rank()), static_cast<int64_t>(group.num_threads()), size};
}

/// The same over the whole grid, however it was launched.
__device__ __forceinline__ strided_indices grid_stride(int64_t size) {
  return stride(cooperative_groups::this_grid(), size);
}

}  // namespace gridfold
