#include "shard_index.hpp"

#include "harness.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t count) try {
  for (const auto& [shard, tensors] : gridfold::cli::parse_shard_index({reinterpret_cast<const char*>(data), count})) {
    fuzz::claim(!tensors.empty() && !shard.empty() && shard.find_first_of(std::string_view("/\0", 2)) == shard.npos);
  }
  return 0;
} catch (const std::runtime_error&) {
  return 0;
}
