// Runs calls on an array's GPU, with the stream and the allocator of its library, and reports their faults.
#pragma once

#include <vector>

#include "array.hpp"
#include "cuda.hpp"
#include "gridfold/dynamic_accumulator.hpp"

namespace gridfold::python {

class gpu_runner : private allocator {
 public:
  /// If its calls `can_fault`, it either `checks` for that in `finish`, or leaves it to `wait_and_check`.
  gpu_runner(const array& like, bool can_fault, bool checks);
  ~gpu_runner() override;
  gpu_runner(const gpu_runner&) = delete;
  gpu_runner& operator=(const gpu_runner&) = delete;

  template <class Subject>
  void reduce(const Subject& subject, std::span<const dynamic::request> requests) {
    run([&](const gpu& executor, status* faults) {
      if (like_.from->has_gpu_results) return dynamic::reduce_into(executor, subject, requests, faults);
      dynamic::reduce(executor, subject, requests);
    });
  }

  template <class Work>
  void run(Work work) {
    // A launch can block for as long as the stream's queue is full.
    const nb::gil_scoped_release released;
    work(executor_, faults_);
  }

  void finish();
  bool is_captured() const { return cuda::is_capturing(executor_.stream); }

 private:
  void* allocate(size_t bytes, CUstream_st* stream) override;
  void deallocate(void* /*address*/, size_t /*bytes*/, CUstream_st* /*stream*/) noexcept override {}
  void wait();

  const array& like_;
  cuda::device_scope device_;
  gpu executor_;
  status* faults_ = nullptr;
  bool has_own_status_ = false;
  bool must_wait_ = false;

  /// Freed with the runner. The library then reuses it only in the stream's order; or has no streams, and was waited
  /// for.
  std::vector<array> scratch_;
};

/// Waits for every GPU that has had a call, and throws a fault that no call has reported.
void wait_and_check();

}  // namespace gridfold::python
