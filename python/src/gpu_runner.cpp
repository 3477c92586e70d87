#include "gpu_runner.hpp"

#include <atomic>
#include <set>

namespace gridfold::python {
namespace {

// The GIL guards these.
std::vector<status*> spare_statuses;
status* unchecked_faults = nullptr;
std::set<int> devices_used;

status* take_status() {
  if (spare_statuses.empty()) return cuda::new_status();
  status* const taken = spare_statuses.back();
  spare_statuses.pop_back();
  return taken;
}

/// Clears a status, and returns what it held.
status cleared(status& faults) { return {std::atomic_ref(faults.seen).exchange(fault::none)}; }

}  // namespace

gpu_runner::gpu_runner(const array& like, bool can_fault, bool checks) : like_(like), device_(like.device) {
  const library& from = *like.from;
  devices_used.insert(like.device);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): libraries give a stream as an integer
  executor_.stream = reinterpret_cast<CUstream_st*>(nb::cast<uintptr_t>(from.stream(like.device)));
  const bool is_in_graph = (can_fault || !from.allocates_in_graphs) && is_captured();
  if (from.has_gpu_results && (from.allocates_in_graphs || !is_in_graph)) executor_.allocator = this;

  has_own_status_ = can_fault && checks && !is_in_graph;
  must_wait_ = has_own_status_ || !from.has_streams;
  if (!can_fault) return;
  if (!has_own_status_ && unchecked_faults == nullptr) unchecked_faults = take_status();
  faults_ = has_own_status_ ? take_status() : unchecked_faults;
}

gpu_runner::~gpu_runner() try {
  // An exception may be leaving kernels behind, which still use the status and the arrays.
  wait();
  if (!has_own_status_) return;
  cleared(*faults_);
  spare_statuses.push_back(faults_);
} catch (const std::exception&) {
  return;  // The first error is the one to report.
}

void gpu_runner::wait() {
  if (!std::exchange(must_wait_, false)) return;
  const nb::gil_scoped_release released;
  cuda::wait_for_stream(executor_.stream);
}

void gpu_runner::finish() {
  wait();
  if (has_own_status_) cleared(*faults_).check();
}

void* gpu_runner::allocate(size_t bytes, CUstream_st* /*stream*/) {
  const nb::gil_scoped_acquire acquired;
  return scratch_.emplace_back(like_.from->self.attr("scratch")(like_.source, bytes)).data;
}

void wait_and_check() {
  for (const int device : std::set(devices_used)) {
    const cuda::device_scope scope(device);
    const nb::gil_scoped_release released;
    cuda::wait_for_device();
  }
  if (unchecked_faults != nullptr) cleared(*unchecked_faults).check();
}

}  // namespace gridfold::python
