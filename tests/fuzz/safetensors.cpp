#include "safetensors.hpp"

#include "harness.hpp"

// The input is the JSON, and not its length, which mutations would nearly always break.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t count) try {
  const fuzz::file_start json(data, count);
  const uint64_t length = json.bytes.size();
  const std::string head = std::string(reinterpret_cast<const char*>(&length), sizeof length).append(json.bytes);
  const uint64_t size = head.size() + json.size - length;
  fuzz::claim(gridfold::cli::safetensors_header_end(head, size) == head.size());
  uint64_t next = head.size();
  for (const auto& tensor : gridfold::cli::parse_safetensors(head, size)) {
    fuzz::claim(tensor.offset == next && fuzz::is_sound(tensor, size));
    next += tensor.bytes;
  }
  fuzz::claim(next == size);
  fuzz::claim(gridfold::cli::safetensors_header_end(json.bytes, json.size) <= json.size);
  return 0;
} catch (const std::runtime_error&) {
  return 0;
}
