#include "array.hpp"

#include <nanobind/stl/string.h>

#include <numeric>

namespace gridfold::python {
namespace {

/// What `__array_struct__` points to: https://numpy.org/doc/stable/reference/arrays.interface.html
/// Unlike DLPack it can express any byte order and stride, and unlike the buffer protocol any type.
struct numpy_interface {
  static constexpr int not_swapped = 0x200;

  int two;
  int rank;
  char kind;
  int item_size;
  int flags;
  Py_intptr_t* shape;
  Py_intptr_t* strides;
  void* data;
};

/// By NumPy's letter for its kind.
dtype type_of(char kind, int bytes) {
  for (auto type = dtype::boolean; type < dtype::other; type = static_cast<dtype>(static_cast<int>(type) + 1)) {
    if (type != dtype::bfloat16 && *name_of(type) == kind && size_of(type) == bytes) return type;
  }
  return dtype::other;
}

dtype type_of(nb::dlpack::dtype given) {
  using enum nb::dlpack::dtype_code;
  const int bytes = given.lanes == 1 && given.bits % 8 == 0 ? given.bits / 8 : 0;
  switch (static_cast<nb::dlpack::dtype_code>(given.code)) {
    case Bool: return type_of('b', bytes);
    case Int: return type_of('i', bytes);
    case UInt: return type_of('u', bytes);
    case Float: return type_of('f', bytes);
    case Bfloat: return bytes == 2 ? dtype::bfloat16 : dtype::other;
    default: return dtype::other;
  }
}

std::string place_of(const array& values) {
  return values.device == on_cpu ? "the CPU" : "GPU " + std::to_string(values.device);
}

/// The first byte, and the one after the last.
std::pair<const char*, const char*> reach_of(const array& values) {
  std::pair<const char*, const char*> reach{values.data, values.data + size_of(values.type)};
  for (int axis = 0; axis < values.rank; ++axis) {
    (values.stride[axis] < 0 ? reach.first : reach.second) += (values.extent[axis] - 1) * values.stride[axis];
  }
  return reach;
}

}  // namespace

array::array(nb::handle value, const library& its_library) : source(nb::borrow(value)), from(&its_library) {
  const nb::object opened = from->open(value);
  const bool is_dlpack = PyCapsule_CheckExact(opened.ptr());
  is_dlpack ? view_dlpack(opened) : view_numpy(opened);
  if (type == dtype::other) {
    refuse_type(std::string("only floats of 16 to 64 bits, integers and bool can be reduced, and this ") +
                nb::inst_name(value).c_str() + " holds " +
                nb::cast<std::string>(from->self.attr("name_contents")(is_dlpack ? source : opened)));
  }
}

void array::view_numpy(nb::handle opened) {
  numpy_owner_ = opened.attr("__array_struct__");
  const auto& given = *static_cast<const numpy_interface*>(PyCapsule_GetPointer(numpy_owner_.ptr(), nullptr));
  data = static_cast<char*>(given.data);
  type = type_of(given.kind, given.item_size);
  if (type == dtype::other && nb::cast<std::string>(opened.attr("dtype").attr("name")) == "bfloat16") {
    type = dtype::bfloat16;
  }
  is_swapped = (given.flags & numpy_interface::not_swapped) == 0 && given.item_size > 1;
  detail::check_rank(rank = given.rank);
  for (int axis = 0; axis < rank; ++axis) set_axis(axis, given.shape[axis], given.strides[axis]);
}

void array::view_dlpack(nb::handle capsule) {
  if (!nb::try_cast(capsule, dlpack_owner_, false)) refuse_type("__dlpack__ gave a capsule that cannot be read");
  const nb::ndarray<nb::ro>& given = dlpack_owner_;
  const int place = given.device_type();
  if (place == nb::device::cuda::value || place == nb::device::cuda_managed::value) {
    device = given.device_id();
  } else if (place != nb::device::cpu::value && place != nb::device::cuda_host::value) {
    refuse_type("arrays must be on the CPU or an NVIDIA GPU, not DLPack's device type " + std::to_string(place));
  }
  data = static_cast<char*>(const_cast<void*>(given.data()));
  type = type_of(given.dtype());
  detail::check_rank(rank = static_cast<int>(given.ndim()));
  for (int axis = 0; axis < rank; ++axis) {
    set_axis(axis, static_cast<int64_t>(given.shape(axis)), given.stride(axis) * size_of(type));
  }
}

void array::set_axis(int axis, int64_t length, int64_t bytes) {
  extent[axis] = length;
  stride[axis] = length > 1 ? bytes : 0;
  size *= length;
}

bool array::is_native() const {
  const int64_t all_bits = std::accumulate(stride, stride + rank, reinterpret_cast<intptr_t>(data), std::bit_or{});
  return size == 0 || (!is_swapped && (all_bits & (size_of(type) - 1)) == 0);
}

bool array::is_contiguous() const {
  int64_t step = size_of(type);
  for (int axis = rank; size > 0 && axis-- > 0; step *= extent[axis]) {
    if (extent[axis] > 1 && stride[axis] != step) return false;
  }
  return is_native();
}

bool array::is_dense() const {
  int64_t step = size_of(type);
  while (step < size * size_of(type)) {
    const int64_t axis = std::find(stride, stride + rank, step) - stride;
    if (axis == rank) return false;
    step *= extent[axis];
  }
  return is_native();
}

bool array::may_overlap(const array& other) const {
  const auto [begin, end] = reach_of(*this);
  const auto [other_begin, other_end] = reach_of(other);
  return size > 0 && other.size > 0 && std::less{}(begin, other_end) && std::less{}(other_begin, end);
}

array array::copy(dtype as) const { return array(from->self.attr("copy")(source, static_cast<int>(as))); }

void check_beside(const array& first, const array& other, const char* what) {
  if (other.device != first.device) {
    detail::refuse(what + (" is on " + place_of(other)) + ", but the first array is on " + place_of(first));
  }
  // Each library orders its work on a stream of its own.
  if (first.device != on_cpu && other.from->name != first.from->name) {
    refuse_type("on a GPU, " + (what + (" must be from " + first.from->name)) + " as the first array is, not from " +
                other.from->name);
  }
}

void check_factors(const array& x, const array& y) {
  if (x.type == y.type) return;
  refuse_type(std::string("dot needs two arrays of one type, not ") + name_of(x.type) + " and " + name_of(y.type));
}

}  // namespace gridfold::python
