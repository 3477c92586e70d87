// What the kernel examples share: reading arguments, moving data and reporting errors.
#pragma once

#include <cuda_runtime.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <iostream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

class arguments {
 public:
  arguments(int count, char** words) : words_(words + 1, words + count) {}

  int64_t number(size_t position, int64_t otherwise, int64_t least = 1) const {
    if (position >= words_.size()) return otherwise;
    const std::string& word = words_[position];
    const bool is_number =
        !word.empty() && word.size() < 13 && word.find_first_not_of("0123456789") == std::string::npos;
    if (!is_number || std::stoll(word) < least) {
      throw std::invalid_argument("expected a whole number from " + std::to_string(least) + " to 10^12, not " + word);
    }
    return std::stoll(word);
  }

 private:
  std::vector<std::string> words_;
};

template <class T>
T* raw(thrust::device_vector<T>& values) {
  return values.data().get();
}

template <class T>
thrust::host_vector<T> on_host(const thrust::device_vector<T>& values) {
  return values;
}

/// FNV-1a of the values' bytes, which shows at a glance whether two runs gave the same bits.
template <class T>
uint64_t fingerprint(const T* values, size_t count) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::byte byte : std::as_bytes(std::span(values, count)))
    hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

inline void check_launch() {
  if (const cudaError_t result = cudaGetLastError(); result != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(result));
}

inline int run(int count, char** words, void (*program)(const arguments&)) try {
  program(arguments(count, words));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

}  // namespace example
