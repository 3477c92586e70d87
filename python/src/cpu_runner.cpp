#include "cpu_runner.hpp"

#include <unistd.h>

namespace gridfold::python {

void cpu_runner::poll() {
  if (std::this_thread::get_id() == caller_ && std::chrono::steady_clock::now() >= next_check_) {
    // Python runs signal handlers on its main thread alone.
    if (gettid() == getpid() && !is_interrupted_) {
      const nb::gil_scoped_acquire acquired;
      is_interrupted_ = PyErr_CheckSignals() != 0;
    }
    next_check_ = std::chrono::steady_clock::now() + patience;
  }
  if (is_interrupted_) throw interrupted();
}

}  // namespace gridfold::python
