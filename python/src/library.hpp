// An array library, as gridfold/_libraries describes it in Python.
#pragma once

#include <nanobind/nanobind.h>

#include <string>

namespace gridfold::python {

namespace nb = nanobind;

[[noreturn]] inline void refuse_type(const std::string& cause) { throw nb::type_error(("gridfold: " + cause).c_str()); }

inline std::string repr_of(nb::handle value) { return nb::repr(value).c_str(); }

/// The methods that every call needs are looked up once. `Library` in Python says what each is for.
struct library {
  /// Of a value's type. It throws for a type that is refused.
  static const library& of(nb::handle value);

  nb::object self;
  nb::object open;
  nb::object stream;
  nb::object empty;
  nb::object address;
  nb::object finish;
  nb::object split;
  std::string name;
  bool has_masks;
  bool has_streams;
  bool has_gpu_results;
  bool allocates_in_graphs;
  bool narrows_indices;
};

}  // namespace gridfold::python
