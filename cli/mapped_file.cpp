#include "mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

namespace gridfold::cli {

mapped_file::mapped_file(const std::filesystem::path& path) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) throw std::runtime_error("it is not a regular file");
  if (error) throw std::system_error(error);
  if (size_ == 0) return;

  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) throw std::system_error(errno, std::generic_category());
  start_ = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
  error.assign(errno, std::generic_category());
  close(file);
  if (start_ == MAP_FAILED) throw std::system_error(error);
}

mapped_file::~mapped_file() {
  if (size_ != 0) munmap(start_, size_);
}

}  // namespace gridfold::cli
