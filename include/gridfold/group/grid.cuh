// What any cooperative kernel needs: a barrier, and a loop over its share of the indices.
#pragma once

#include <cooperative_groups.h>

#include "gridfold/core/bits.hpp"
#include "gridfold/core/error.hpp"

namespace gridfold {
namespace detail {

/// With nowhere to record it, the launch fails: a wrong value must not pass for a result.
__device__ __forceinline__ void report(status* faults, fault what) {
  if (faults == nullptr) __trap();
  faults->seen = what;
}

/// Only a cooperative launch promises that all blocks run at once. Without one, a thread that waited for the others
/// could wait for ever, so it ends here.
__device__ __forceinline__ void require_cooperative(const cooperative_groups::grid_group& grid, status* faults) {
  if (grid.is_valid()) return;
  report(faults, fault::not_cooperative);
  asm volatile("exit;");
}

}  // namespace detail

/// Every thread of the grid must call it, and then sees what all wrote before. In a kernel that was not launched
/// cooperatively it records a fault and ends the thread, or with no status fails the launch.
__device__ __forceinline__ void grid_barrier(status* faults = nullptr) {
  const auto grid = cooperative_groups::this_grid();
  detail::require_cooperative(grid, faults);
  grid.sync();
}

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
