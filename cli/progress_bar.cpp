#include "progress_bar.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

namespace gridfold::cli {
namespace {

constexpr std::chrono::milliseconds between_drawings{100};
constexpr size_t cells = 30;

/// A line that wrapped could not be overwritten.
size_t widest_line() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1 : 79;
}

}  // namespace

void progress_bar::start(uint64_t total_bytes) {
  total_ = total_bytes;
  is_shown_ = total_bytes > 0 && isatty(STDERR_FILENO) != 0;
}

void progress_bar::advance(uint64_t bytes) {
  if (!is_shown_) return;
  done_ += bytes;
  const std::unique_lock lock(drawing_, std::try_to_lock);
  const auto now = std::chrono::steady_clock::now();
  if (!lock || now < next_drawing_) return;
  next_drawing_ = now + between_drawings;

  const double share = std::min(static_cast<double>(done_) / static_cast<double>(total_), 1.0);
  std::string line = fmt::format("[{:<{}}] {:3}% of {:.1f} MB", std::string(static_cast<size_t>(share * cells), '#'),
                                 cells, static_cast<int>(100 * share), static_cast<double>(total_) / 1e6);
  drawn_width_ = std::min(line.size(), widest_line());
  line.resize(drawn_width_);
  fmt::print(stderr, "\r{}", line);
}

void progress_bar::erase() {
  if (drawn_width_ != 0) fmt::print(stderr, "\r{:{}}\r", "", drawn_width_);
  drawn_width_ = 0;
}

}  // namespace gridfold::cli
