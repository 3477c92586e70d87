#include "input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace gridfold::cli {

input_file::input_file(const std::filesystem::path& path) {
  // Before opening, which for a pipe would wait.
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (error == std::errc::not_supported) throw std::runtime_error("it is not a regular file");
  if (error == std::errc::is_a_directory && access(path.c_str(), R_OK | X_OK) != 0) {
    error.assign(errno, std::generic_category());
  }
  if (error) throw std::system_error(error);

  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
}

input_file::~input_file() { close(descriptor_); }

void input_file::read(uint64_t offset, size_t bytes, void* to) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t got = pread(descriptor_, static_cast<char*>(to) + done, bytes - done, offset + done);
    if (got == 0) throw std::runtime_error("it shrank while it was being read");
    if (got < 0 && errno != EINTR) throw std::system_error(errno, std::generic_category());
    done += std::max<ssize_t>(got, 0);
  }
}

std::string input_file::text(uint64_t offset, uint64_t most) const {
  std::string bytes(std::min(most, size_ - offset), '\0');
  read(offset, bytes.size(), bytes.data());
  return bytes;
}

}  // namespace gridfold::cli
