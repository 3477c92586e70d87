// Between the oracle's bits and C++ types.
#pragma once

#include "gridfold/core/dtype.hpp"
#include "support/memory.hpp"
#include "support/patterns.hpp"

namespace support {

inline const oracle::number_type& oracle_type(gridfold::dtype type) { return oracle::type_named(name_of(type)); }

/// Values that a C++ variable can hold: unlike a byte in an array, a bool is 0 or 1.
inline std::vector<uint64_t> draw(const oracle::number_type& type, pattern kind, int64_t size,
                                  std::mt19937_64& random) {
  if (size == 0) return {};
  std::vector<uint64_t> bits = generate(type, kind, size, random);
  for (uint64_t& value : bits) value = type.is_bool() && value != 0 ? 1 : value;
  return bits;
}

/// A copy on the GPU.
template <class T>
std::shared_ptr<T> upload(const std::vector<uint64_t>& bits) {
  const std::vector<gridfold::detail::bits_of<T>> narrowed(bits.begin(), bits.end());
  return std::static_pointer_cast<T>(copy_to(true, narrowed.data(), narrowed.size() * sizeof(T)));
}

template <class Operation>
std::string oracle_name() {
  return std::string(Operation::name) == "stddev" ? "std" : Operation::name;
}

template <class Operation>
double correction_of([[maybe_unused]] const Operation& op) {
  if constexpr (requires { op.correction; }) return op.correction;
  return 0;
}

}  // namespace support
