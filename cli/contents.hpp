// What a file holds, whatever its format.
#pragma once

#include "input_file.hpp"
#include "shard_index.hpp"
#include "stored_array.hpp"

namespace gridfold::cli {

struct contents {
  std::vector<stored_array> arrays;
  bool has_tensors;  ///< Rather than one array that takes the file's name.
};

/// These read no values. They throw std::runtime_error with the cause.
contents read_contents(const input_file& file, const std::filesystem::path& path);
shard_index read_shard_index(const input_file& file);

}  // namespace gridfold::cli
