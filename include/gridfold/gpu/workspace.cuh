// The scratch of one grouped call, whose size depends on the input. All of it goes back in stream order.
#pragma once

#include <span>
#include <vector>

#include "gridfold/gpu/scratch.cuh"

namespace gridfold::detail {

/// CUDA's stream-ordered allocator. A pool of the library's own keeps memory between calls, as the default one does
/// not.
class pooled_allocator : public allocator {
 public:
  void* allocate(size_t bytes, cudaStream_t stream) override {
    const relaxed_capture_scope relaxed;
    std::call_once(made_, [this] { make_pool(); });
    void* address = nullptr;
    check_cuda(cudaMallocFromPoolAsync(&address, bytes, pool_, stream), "allocate scratch");
    return address;
  }

  void deallocate(void* address, size_t /*bytes*/, cudaStream_t stream) noexcept override {
    const relaxed_capture_scope relaxed;
    cudaFreeAsync(address, stream);
  }

 private:
  void make_pool() {
    cudaMemPoolProps properties{cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice, 0}};
    size_t free = 0;
    size_t total = 0;
    check_cuda(cudaGetDevice(&properties.location.id), "query the GPU");
    check_cuda(cudaMemGetInfo(&free, &total), "query the GPU");
    check_cuda(cudaMemPoolCreate(&pool_, &properties), "create a memory pool");
    uint64_t kept = total / 32;
    check_cuda(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept), "create a memory pool");
    // Or a call could be made to wait for another stream, whose memory it then takes.
    int allowed = 0;
    check_cuda(cudaMemPoolSetAttribute(pool_, cudaMemPoolReuseAllowInternalDependencies, &allowed),
               "create a memory pool");
  }

  std::once_flag made_;
  cudaMemPool_t pool_ = nullptr;
};

/// Hands out consecutive arrays.
class arena {
 public:
  explicit arena(char* base) : base_(reinterpret_cast<uintptr_t>(base)) {}

  /// What `take_arrays(arena&)` would leave.
  template <class Take>
  static arena measure(Take take_arrays) {
    arena empty(nullptr);
    take_arrays(empty);
    return empty;
  }

  template <class T>
  T* take(int64_t count) {
    const uintptr_t address = base_ + used_;
    used_ += divide_up<size_t>(count * sizeof(T), 256) * 256;
    return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): the base is null while measuring
  }

  /// These must come before any others.
  template <class T>
  T* take_zeroed(int64_t count) {
    T* const array = take<T>(count);
    zeroed_ = used_;
    return array;
  }

  size_t used() const { return used_; }
  size_t zeroed() const { return zeroed_; }

 private:
  uintptr_t base_;
  size_t used_ = 0;
  size_t zeroed_ = 0;
};

class workspace {
 public:
  workspace(const gpu& executor, allocator& pool)
      : stream_(executor.stream), source_(executor.allocator != nullptr ? *executor.allocator : pool) {
    if (executor.scratch == nullptr) return;
    spare_ = static_cast<scratch_space*>(executor.scratch)->partials;
    spare_bytes_ = sizeof(scratch_space::partials);
  }

  ~workspace() {
    for (const auto& [address, bytes] : blocks_) source_.deallocate(address, bytes, stream_);
  }

  workspace(const workspace&) = delete;
  workspace& operator=(const workspace&) = delete;

  void leave_callers_scratch() { spare_bytes_ = 0; }

  /// Calls `take_arrays(arena&)` to measure, and again on real memory. Returns the part that must be zeroed.
  template <class Take>
  std::span<char> carve(Take take_arrays) {
    const size_t bytes = arena::measure(take_arrays).used();
    if (bytes == 0) return {};
    char* const base = allocate(bytes);
    arena real(base);
    take_arrays(real);
    return {base, real.zeroed()};
  }

  template <class T>
  T* take(int64_t count) {
    T* array = nullptr;
    carve([&](arena& from) { array = from.take<T>(count); });
    return array;
  }

 private:
  char* allocate(size_t bytes) {
    if (bytes <= spare_bytes_) return spare_ + (spare_bytes_ -= bytes);
    blocks_.reserve(blocks_.size() + 1);
    return static_cast<char*>(blocks_.emplace_back(source_.allocate(bytes, stream_), bytes).first);
  }

  cudaStream_t stream_;
  allocator& source_;
  char* spare_ = nullptr;
  size_t spare_bytes_ = 0;
  std::vector<std::pair<void*, size_t>> blocks_;
};

}  // namespace gridfold::detail
