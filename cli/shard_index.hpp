// The index of a sharded checkpoint, such as model.safetensors.index.json.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace gridfold::cli {

/// The tensors that each shard should have, by the shard's file name.
using shard_index = std::map<std::string, std::vector<std::string>>;

/// A pure function. Throws std::runtime_error with the cause, as for a shard that is not in the index's own folder.
shard_index parse_shard_index(std::string_view text);

}  // namespace gridfold::cli
