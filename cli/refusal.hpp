// How a file is refused. The caller adds the file's name to the cause.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>

namespace gridfold::cli {

/// The limit of the safetensors library. It bounds the memory that a header of any format, or an index, can claim.
inline constexpr uint64_t most_header_bytes = 100'000'000;

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(cause, std::forward<Arguments>(arguments)...));
}

inline std::string about_tensor(std::string_view name, std::string_view cause) {
  return fmt::format("tensor '{:.200}' {}", name, cause);
}

inline void check_room(std::string_view part, uint64_t needed, uint64_t left) {
  if (needed > left) fail("it is cut short: {} needs {} bytes, and {} are left", part, needed, left);
}

inline void check_header_size(uint64_t bytes, uint64_t left) {
  if (bytes > most_header_bytes) fail("its header claims {} bytes, and the limit is 100 MB", bytes);
  check_room("the header", bytes, left);
}

/// For a file whose header accounts for only its first `used` bytes.
[[noreturn]] inline void fail_for_surplus(uint64_t used, uint64_t file_size) {
  fail("it has {} more bytes than its header accounts for", file_size - used);
}

}  // namespace gridfold::cli
