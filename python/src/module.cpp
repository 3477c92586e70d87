// gridfold._core. Its functions are private: gridfold/_operations.py gives them their names and defaults.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "accumulator.hpp"
#include "gridfold/system.hpp"
#include "reduce.hpp"

namespace gridfold::python {
namespace {

using nb::handle;

/// Stricter than `bool`, as NumPy has a dtype where these functions have keepdims.
bool truth_of(handle value, const char* what) {
  if (!value.is_none() && PyNumber_Check(value.ptr()) == 0)
    refuse_type(what + (" must be true or false, not " + repr_of(value)));
  return static_cast<bool>(nb::bool_(value));
}

nb::object reduce(std::string_view name, handle x, handle y, handle axis, handle keepdims, handle type, handle nan,
                  handle where, handle out, handle offsets, handle keys, handle num_keys, handle sorted, handle empty,
                  handle check, double correction) {
  const question asked(name, type, nan, correction, empty);
  const division by{axis, truth_of(keepdims, "keepdims"), offsets, keys, num_keys, truth_of(sorted, "sorted")};
  const bool checks = truth_of(check, "check");
  static const handle listed = nb::object(nb::module_::import_("gridfold._lists").attr("ArrayList")).release();
  if (!x.type().is(listed) && !y.type().is(listed)) {
    return reduce_array(asked, x, asked.is_dot() ? y : handle(), where, by, out, checks);
  }

  const auto are_together = [](handle arrays) { return nb::cast<bool>(arrays.attr("together")); };
  if (asked.is_dot() && (!x.type().is(y.type()) || are_together(x) != are_together(y))) {
    refuse_type("dot needs each around both of its lists, or together around both");
  }
  if ((!axis.is_none() && axis.ptr() != Py_Ellipsis) || by.keeps_axes || !where.is_none() || !offsets.is_none() ||
      !keys.is_none() || !num_keys.is_none()) {
    detail::refuse("each and together take no axis, keepdims, where, offsets or keys");
  }
  const nb::object ys = asked.is_dot() ? nb::object(y.attr("arrays")) : nb::object();
  return reduce_list(asked, nb::object(x.attr("arrays")), ys, are_together(x), out, checks);
}

std::vector<int> result_types(std::string_view name, handle values, handle type) {
  const question asked(name, type, nb::str("skip"), 0, nb::none());
  std::vector<int> types;
  for (const operation field : asked.fields())
    types.push_back(static_cast<int>(asked.result_type(field, type_named(values))));
  return types;
}

std::vector<std::string> type_names() {
  std::vector<std::string> names(static_cast<int>(dtype::other));
  for (size_t code = 0; code < names.size(); ++code) names[code] = name_of(static_cast<dtype>(code));
  return names;
}

void bind_accumulator(nb::module_& module) {
  const auto make = [](accumulator* self, std::string_view name, handle values, bool by_columns, handle nan,
                       handle type, double correction) {
    const question asked(name, type, nan, correction, nb::none());
    if (values.is_none()) refuse_type("an accumulator needs the type of its values");
    new (self) accumulator(dynamic::accumulator(asked.kind_for(type_named(values), by_columns)));
  };
  const auto open = [](const nb::bytes& saved) {
    return new accumulator(
        dynamic::accumulator::from_bytes({static_cast<const std::byte*>(saved.data()), saved.size()}));
  };
  const auto any = nb::arg().none();
  nb::class_<accumulator>(module, "Accumulator")
      .def("__init__", make, nb::arg(), any, nb::arg(), any, any, nb::arg())
      .def_static("from_bytes", open, nb::rv_policy::take_ownership)
      .def_prop_ro("name", &accumulator::name)
      .def_prop_ro("values", [](const accumulator& self) { return name_of(self.kind().values); })
      .def("add", &accumulator::add, any, any, any, any)
      .def("feed", &accumulator::feed, any, any, any, nb::arg())
      .def("merge", &accumulator::merge)
      .def("all_reduce", &accumulator::all_reduce)
      .def("result", &accumulator::result, any, nb::arg())
      .def("reset", &accumulator::reset)
      .def("to_bytes", &accumulator::to_bytes);
}

}  // namespace
}  // namespace gridfold::python

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace gridfold::python;
  const auto any = nb::arg().none();
  module.def("reduce", reduce, nb::arg(), any, any, any, any, any, any, any, any, any, any, any, any, any, any,
             nb::arg());
  module.def("result_types", result_types, nb::arg(), any, any);
  module.def("wait", wait_and_check);
  bind_accumulator(module);
  nb::set_leak_warnings(false);  // An accumulator that outlives the interpreter is no reason to print.
  module.attr("type_names") = type_names();
  module.attr("version") = gridfold::version();
}
