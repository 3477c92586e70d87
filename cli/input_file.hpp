// A regular file, which many threads may read at once. It is not mapped, so one that shrinks cannot raise SIGBUS.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace gridfold::cli {

/// Failures throw std::runtime_error with the cause.
class input_file {
 public:
  explicit input_file(const std::filesystem::path& path);
  ~input_file();
  input_file(const input_file&) = delete;
  input_file& operator=(const input_file&) = delete;

  /// When it was opened.
  uint64_t size() const { return size_; }

  void read(uint64_t offset, size_t bytes, void* to) const;

  /// Fewer than `most` bytes if the file ends first.
  std::string text(uint64_t offset, uint64_t most) const;

 private:
  int descriptor_;
  uint64_t size_;
};

}  // namespace gridfold::cli
