// A progress bar on stderr, if that is a terminal.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>

namespace gridfold::cli {

class progress_bar {
 public:
  void start(uint64_t total_bytes);

  /// Any thread may call it.
  void advance(uint64_t bytes);

  /// Accounts for bytes that were passed over. No other call may be running.
  void move_to(uint64_t bytes) { done_ = bytes; }

  /// Leaves the line blank for other output, until the next `advance`. No other call may be running.
  void erase();

 private:
  uint64_t total_ = 0;
  bool is_shown_ = false;
  std::atomic<uint64_t> done_{0};
  std::mutex drawing_;
  std::chrono::steady_clock::time_point next_drawing_;
  size_t drawn_width_ = 0;
};

}  // namespace gridfold::cli
