// One call on the CPU. It has the same steps as a `gpu_call`.
#pragma once

#include "gridfold/core/view.hpp"
#include "gridfold/cpu/totals.hpp"
#include "gridfold/ops/check.hpp"

namespace gridfold::detail {

class cpu_call {
 public:
  cpu_call(const cpu& executor, delivery how, storage stored = {}) : executor_(executor), how_(how), stored_(stored) {
    if (executor.threads < 0) refuse("the number of threads cannot be " + std::to_string(executor.threads));
    if (how.faults != nullptr) check_on_host(how.faults, "the status");
  }

  template <class Reader>
  void check_input(const input<Reader>& values) const {
    if (values.size == 0) return;
    for_each_array(values.reader, [](const void* address, size_t) { check_on_host(address, "the values"); });
    if (values.select.mask != nullptr) check_on_host(values.select.mask, "the mask");
  }

  static void check_output(const output& to) { check_on_host(to.address, "the output"); }
  static void check_array(const void* address, const char* what) { check_on_host(address, what); }

  const cpu& executor() const { return executor_; }
  storage stored() const { return stored_; }
  status* faults() { return how_.faults != nullptr ? how_.faults : &own_faults_; }
  void finish() const { own_faults_.check(); }

 private:
  cpu executor_;
  delivery how_;
  storage stored_;
  status own_faults_;
  default_float_environment environment_;
};

template <class Reader, class Job>
void enqueue_whole(cpu_call& call, const input<Reader>& values, Job job) {
  job.faults = call.faults();
  reduce_sequence(call.executor(), values.size, job,
                  [&](cpu_totals<Job>& totals, int64_t begin, int64_t end) { totals.add(values, begin, end); });
}

}  // namespace gridfold::detail
