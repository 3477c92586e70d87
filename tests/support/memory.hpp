// Memory on either side, and the rule for tests that need a GPU.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "gridfold/system.hpp"

/// Skips the test without a GPU, or under GRIDFOLD_REQUIRE_GPU=1 fails it.
#define REQUIRE_GPU()                                              \
  do {                                                             \
    if (const auto& why = support::why_no_gpu(); !why.empty()) {   \
      if (support::gpu_is_required()) FAIL() << "no GPU: " << why; \
      GTEST_SKIP() << "no GPU: " << why;                           \
    }                                                              \
  } while (false)

namespace support {

const std::string& why_no_gpu();
bool gpu_is_required();

/// An allocation of exactly `offset + bytes`, with the first `offset` never written, so that sanitizers see stray
/// reads.
std::shared_ptr<void> copy_to(bool gpu, const void* from, size_t bytes, size_t offset = 0);

/// Zeros that take no memory on the host until they are written.
std::shared_ptr<void> zeros_on(bool gpu, size_t bytes);

/// Between any two memories, and complete on return.
void copy_bytes(bool gpu, void* to, const void* from, size_t bytes);

/// A copy of some values, on the GPU or the host.
template <class T>
class buffer {
 public:
  buffer(bool gpu, const std::vector<T>& values)
      : gpu_(gpu), size_(values.size()), memory_(copy_to(gpu, values.data(), size_ * sizeof(T))) {}

  T* data() const { return static_cast<T*>(memory_.get()); }
  size_t size() const { return size_; }

  T operator[](size_t i) const {
    alignas(T) char bytes[sizeof(T)];
    copy_bytes(gpu_, bytes, data() + i, sizeof(T));
    return *std::launder(reinterpret_cast<T*>(bytes));
  }

  std::vector<T> read() const {
    std::vector<T> values(size_, (*this)[0]);
    copy_bytes(gpu_, values.data(), data(), size_ * sizeof(T));
    return values;
  }

 private:
  bool gpu_;
  size_t size_;
  std::shared_ptr<void> memory_;
};

template <class T>
buffer<T> on_gpu(const std::vector<T>& values) {
  return {true, values};
}

}  // namespace support
