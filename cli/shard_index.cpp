#include "shard_index.hpp"

#include <climits>

#include "json_walk.hpp"
#include "refusal.hpp"

namespace gridfold::cli {
namespace {

// These bound the memory for an index of very short names. A shard's number is written with five digits.
constexpr size_t most_shards = 99'999;
constexpr size_t most_tensors = 2'000'000;

bool is_plain_file_name(std::string_view name) {
  using namespace std::string_view_literals;
  return !name.empty() && name.size() <= NAME_MAX && name != "." && name != ".." &&
         name.find_first_of("/\0"sv) == std::string_view::npos;
}

}  // namespace

shard_index parse_shard_index(std::string_view text) {
  shard_index index;
  size_t tensors = 0;
  walk_json(text, "the index", [&](const json_value& value) {
    if (value.keys.empty() || value.keys[0] != "weight_map") return;
    if (value.kind != (value.keys.size() == 1 ? json_kind::object : json_kind::text))
      fail("its weight_map is not an object of file names");
    if (value.keys.size() == 1) return;
    if (!is_plain_file_name(value.text)) fail("its shard '{:.200}' is not a file in its own folder", value.text);
    index[std::string(value.text)].push_back(value.keys[1]);
    if (++tensors > most_tensors || index.size() > most_shards)
      fail("it lists more than {} tensors or {} shards", most_tensors, most_shards);
  });
  if (index.empty()) fail("it lists no tensors under weight_map");
  return index;
}

}  // namespace gridfold::cli
