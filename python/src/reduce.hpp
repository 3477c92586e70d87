// One call from Python, on an array or on a list of them.
#pragma once

#include "cpu_runner.hpp"
#include "gpu_runner.hpp"
#include "question.hpp"

namespace gridfold::python {

/// The arguments that say how values are grouped. Each handle may be None.
struct division {
  nb::handle axis;
  bool keeps_axes;
  nb::handle offsets;
  nb::handle keys;
  nb::handle num_keys;
  bool are_sorted;
};

/// `y` and `ys` are null but for dot.
nb::object reduce_array(const question& asked, nb::handle x, nb::handle y, nb::handle where, const division& by,
                        nb::handle out, bool checks);
nb::object reduce_list(const question& asked, nb::handle xs, nb::handle ys, bool are_together, nb::handle out,
                       bool checks);

inline bool can_overflow(std::span<const dynamic::request> requests, dtype values, int64_t longest) {
  return !is_float(values) && std::ranges::any_of(requests, [&](const dynamic::request& request) {
    return dynamic::can_overflow(request, values, longest);
  });
}

/// Calls `use(runner)` with the runner for the device of `like`.
template <class Use>
void with_runner(const array& like, int64_t size, bool can_fault, bool checks, Use use) {
  if (like.device == on_cpu) {
    cpu_runner runner(size);
    return use(runner);
  }
  gpu_runner runner(like, can_fault, checks);
  use(runner);
  runner.finish();
}

}  // namespace gridfold::python
