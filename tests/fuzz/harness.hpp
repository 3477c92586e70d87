// What the fuzzers share. A refusal is a right answer; a crash, a sanitizer's report or a broken claim is a finding.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <stdexcept>
#include <string_view>

#include "stored_array.hpp"

namespace fuzz {

inline void claim(bool holds, std::source_location at = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: the claim is false\n", at.file_name(), at.line());
  std::abort();
}

/// The first bytes of a file, whose size the input's last 8 bytes give. So a small input can stand for a large file.
struct file_start {
  file_start(const uint8_t* data, size_t count) : bytes(reinterpret_cast<const char*>(data), count) {
    const size_t kept = count - std::min<size_t>(count, 8);
    size = std::max<uint64_t>(gridfold::cli::from_little_endian(bytes.substr(kept)) & INT64_MAX, kept);
    bytes = bytes.substr(0, kept);
  }

  std::string_view bytes;
  uint64_t size;
};

/// Whether an array lies within the file, and has as many bytes as its shape and type need.
inline bool is_sound(const gridfold::cli::stored_array& array, uint64_t file_size) {
  long double bytes = array.can_be_checked() ? array.stored_width() : 0;
  for (const int64_t extent : array.shape) {
    if (extent < 0) return false;
    bytes *= extent;
  }
  return array.offset <= file_size && array.bytes <= file_size - array.offset &&
         (!array.can_be_checked() || bytes == array.bytes);
}

}  // namespace fuzz
