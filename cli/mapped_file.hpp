// A whole file, read-only, paged in as it is used.
#pragma once

#include <filesystem>
#include <string_view>

namespace gridfold::cli {

class mapped_file {
 public:
  /// Throws std::runtime_error with the cause.
  explicit mapped_file(const std::filesystem::path& path);
  ~mapped_file();
  mapped_file(const mapped_file&) = delete;
  mapped_file& operator=(const mapped_file&) = delete;

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

 private:
  void* start_ = nullptr;
  size_t size_ = 0;
};

}  // namespace gridfold::cli
