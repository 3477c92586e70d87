// From the paths that a user gave to the files to describe.
#pragma once

#include <filesystem>
#include <map>
#include <vector>

#include "stored_array.hpp"

namespace gridfold::cli {

struct listed_file {
  std::filesystem::path path;
  uint64_t bytes;                             ///< For the progress bar. 0 if it cannot be found.
  std::vector<std::string> promised_tensors;  ///< By an index.

  /// Throws std::runtime_error if a promised tensor is not among these.
  void check_promises(const std::vector<stored_array>& arrays) const;
};

/// The path itself, or by name the arrays' files and the indexes anywhere in a folder. Throws if there are none.
std::vector<std::filesystem::path> files_at(const std::filesystem::path& path);

/// Each file once, in the order of its first mention.
class file_list {
 public:
  /// Adds a file, or for an index its shards. Throws std::runtime_error for a bad index, or after adding the other
  /// shards if some are missing.
  void add(const std::filesystem::path& path);

  const std::vector<listed_file>& files() const { return files_; }
  uint64_t bytes() const;

 private:
  listed_file& find_or_add(const std::filesystem::path& path);

  std::vector<listed_file> files_;
  std::map<std::filesystem::path, size_t> places_;
};

}  // namespace gridfold::cli
