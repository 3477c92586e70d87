#include "contents.hpp"

#include "npy.hpp"
#include "refusal.hpp"
#include "safetensors.hpp"

namespace gridfold::cli {
namespace {

/// Enough to tell the formats apart, and to find a header's length.
constexpr size_t start_bytes = 64;

/// Names the things that are often mistaken for a checkpoint.
void check_not_foreign(std::string_view start) {
  if (start.empty()) fail("it is empty");
  if (start.starts_with("version https://git-lfs"))
    fail("it is a Git LFS pointer, not the file itself; run git lfs pull");
  // A header's length can begin with the same bytes as these signatures.
  if (may_be_safetensors(start)) return;
  if (start.starts_with("PK"))
    fail("it is a zip archive; unzip a .npz file first, and convert a PyTorch checkpoint to safetensors");
  if (start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
    fail("it is a Python pickle; convert it to safetensors");
}

stored_array read_npy(const input_file& file, std::string_view start) {
  stored_array array = parse_npy(file.text(0, npy_header_end(start, file.size())), file.size());
  const uint64_t end = array.offset + array.bytes;
  if (file.text(end, npy_magic.size()) == npy_magic)
    fail("it holds several arrays, one after another; save each to a file of its own");
  if (end != file.size()) fail_for_surplus(end, file.size());
  return array;
}

}  // namespace

contents read_contents(const input_file& file, const std::filesystem::path& path) {
  const std::string start = file.text(0, start_bytes);
  check_not_foreign(start);
  const bool is_named_safetensors = path.extension() == ".safetensors";
  if (!is_named_safetensors && (path.extension() == ".npy" || start.starts_with(npy_magic))) {
    stored_array array = read_npy(file, start);
    array.name = path.stem().string();
    return {{std::move(array)}, false};
  }
  if (!is_named_safetensors && !may_be_safetensors(start)) fail("it is not a .npy file or a .safetensors file");
  return {parse_safetensors(file.text(0, safetensors_header_end(start, file.size())), file.size()), true};
}

shard_index read_shard_index(const input_file& file) {
  check_not_foreign(file.text(0, start_bytes));
  if (file.size() > most_header_bytes) fail("it has {} bytes, and the limit for an index is 100 MB", file.size());
  return parse_shard_index(file.text(0, file.size()));
}

}  // namespace gridfold::cli
