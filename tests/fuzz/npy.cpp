#include "npy.hpp"

#include "harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t count) try {
  const fuzz::file_start file(data, count);
  if (file.bytes.size() < std::min<uint64_t>(file.size, 12)) return -1;
  const uint64_t end = gridfold::cli::npy_header_end(file.bytes, file.size);
  fuzz::claim(end <= file.size);
  if (end > file.bytes.size()) return 0;
  const auto array = gridfold::cli::parse_npy(file.bytes.substr(0, end), file.size);
  fuzz::claim(array.can_be_checked() && array.offset == end && fuzz::is_sound(array, file.size));
  return 0;
} catch (const std::runtime_error&) {
  return 0;
}
