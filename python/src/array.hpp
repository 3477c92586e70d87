// A view of a Python array's memory, which it keeps alive.
#pragma once

#include <nanobind/ndarray.h>

#include <span>

#include "gridfold/core/view.hpp"
#include "library.hpp"

namespace gridfold::python {

inline constexpr int on_cpu = -1;

class array {
 public:
  /// Throws unless the value is an array of an element type, on the CPU or an NVIDIA GPU.
  explicit array(nb::handle value) : array(value, library::of(value)) {}
  array(nb::handle value, const library& its_library);

  std::span<const int64_t> shape() const { return {extent, static_cast<size_t>(rank)}; }

  /// Whether its values are aligned and in this machine's byte order.
  bool is_native() const;

  /// Whether it is native and in row-major order, with no gaps.
  bool is_contiguous() const;

  /// Whether it would be, with its axes in another order.
  bool is_dense() const;

  bool may_overlap(const array& other) const;

  /// A contiguous one, of the same library.
  array copy(dtype as) const;

  nb::object source;
  const library* from;
  char* data = nullptr;
  dtype type = dtype::other;
  int device = on_cpu;
  bool is_swapped = false;
  int rank = 0;
  int64_t size = 1;
  int64_t extent[max_rank];
  int64_t stride[max_rank];  ///< In bytes.

 private:
  void view_numpy(nb::handle opened);
  void view_dlpack(nb::handle capsule);
  void set_axis(int axis, int64_t length, int64_t bytes);

  nb::object numpy_owner_;
  nb::ndarray<nb::ro> dlpack_owner_;
};

using detail::text_of;

/// Throws unless `other`, which the message calls `what`, can be in one call with `first`.
void check_beside(const array& first, const array& other, const char* what);

/// Throws unless dot can multiply them.
void check_factors(const array& x, const array& y);

}  // namespace gridfold::python
