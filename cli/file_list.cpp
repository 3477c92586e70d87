#include "file_list.hpp"

#include <unistd.h>

#include "contents.hpp"
#include "refusal.hpp"

namespace gridfold::cli {
namespace {

namespace fs = std::filesystem;

/// A variant's name, as in model.safetensors.index.fp16.json, may come before the extension.
bool is_index(const fs::path& path) {
  return path.extension() == ".json" && path.filename().string().find(".safetensors.index.") != std::string::npos;
}

/// The first of one or more names, and how many follow.
std::string first_of(const std::vector<std::string_view>& names) {
  return fmt::format("'{:.200}'{}", names.front(),
                     names.size() > 1 ? fmt::format(" and {} more", names.size() - 1) : "");
}

}  // namespace

void listed_file::check_promises(const std::vector<stored_array>& arrays) const {
  const std::vector<std::string_view> present = sorted_names(arrays);
  std::vector<std::string_view> absent;
  for (const std::string_view name : promised_tensors) {
    if (!std::ranges::binary_search(present, name)) absent.push_back(name);
  }
  // An index may have been named twice.
  std::ranges::sort(absent);
  absent.erase(std::ranges::unique(absent).begin(), absent.end());
  if (!absent.empty()) fail("it lacks tensors that its index lists: {}", first_of(absent));
}

std::vector<fs::path> files_at(const fs::path& path) {
  std::error_code left_for_opening;
  if (!fs::is_directory(path, left_for_opening)) return {path};
  std::vector<fs::path> files;
  for (fs::recursive_directory_iterator entry(path); entry != fs::recursive_directory_iterator(); ++entry) {
    const fs::path& found = entry->path();
    // There the Hugging Face cache keeps an empty file for each that a model does not have.
    if (found.filename() == ".no_exist") entry.disable_recursion_pending();
    // Opening a folder that cannot be searched gives its error, and the rest are still described.
    if (fs::is_directory(entry->symlink_status(left_for_opening)) && access(found.c_str(), R_OK | X_OK) != 0) {
      entry.disable_recursion_pending();
      files.push_back(found);
    }
    const bool is_wanted = found.extension() == ".npy" || found.extension() == ".safetensors" || is_index(found);
    if (is_wanted && !entry->is_directory(left_for_opening)) files.push_back(found);
  }
  if (files.empty()) fail("this folder has no .npy files and no .safetensors files");
  std::ranges::sort(files);
  return files;
}

void file_list::add(const fs::path& path) {
  if (!is_index(path)) {
    find_or_add(path);
    return;
  }
  shard_index index = read_shard_index(input_file(path));
  std::vector<std::string_view> missing;
  for (auto& [name, tensors] : index) {
    const fs::path shard = path.parent_path() / name;
    if (std::error_code any_cause; fs::exists(shard, any_cause)) {
      std::ranges::move(tensors, std::back_inserter(find_or_add(shard).promised_tensors));
    } else {
      missing.push_back(name);
    }
  }
  if (!missing.empty()) fail("it lists shards that are missing: {}", first_of(missing));
}

uint64_t file_list::bytes() const {
  uint64_t total = 0;
  for (const listed_file& file : files_) total += file.bytes;
  return total;
}

listed_file& file_list::find_or_add(const fs::path& path) {
  // Only the folder is resolved: two links to one blob are two files of a checkpoint.
  std::error_code error;
  const fs::path folder = fs::canonical(path.has_parent_path() ? path.parent_path() : ".", error);
  const auto [place, is_new] = places_.try_emplace(error ? path : folder / path.filename(), files_.size());
  if (is_new) {
    const uint64_t bytes = fs::file_size(path, error);
    files_.push_back({path, error ? 0 : bytes, {}});
  }
  return files_[place->second];
}

}  // namespace gridfold::cli
