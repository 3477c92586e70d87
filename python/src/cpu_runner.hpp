// Runs calls on the CPU, without the GIL and with an ear for Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "gridfold/dynamic_accumulator.hpp"
#include "library.hpp"

namespace gridfold::python {

class cpu_runner : private watcher {
 public:
  /// `size` is roughly how many values its calls read and write.
  explicit cpu_runner(int64_t size) : is_long_(size > 2048) {
    if (is_long_) next_check_ = std::chrono::steady_clock::now() + patience;
  }

  template <class Subject>
  void reduce(const Subject& subject, std::span<const dynamic::request> requests) {
    run([&](const cpu& executor) { dynamic::reduce(executor, subject, requests); });
  }

  template <class Work>
  void run(Work work) {
    // Taking the GIL back can cost a thread 5 ms, which is not worth it for a microsecond's work.
    if (!is_long_) return work(cpu{});
    try {
      const nb::gil_scoped_release released;
      work(cpu{.watcher = this});
    } catch (const interrupted&) {
      throw nb::python_error();
    }
  }

 private:
  struct interrupted : std::exception {};
  static constexpr std::chrono::milliseconds patience{50};

  void poll() override;

  bool is_long_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_check_;
  std::atomic<bool> is_interrupted_{false};
};

}  // namespace gridfold::python
