#include "question.hpp"

#include "array.hpp"

namespace gridfold::python {
namespace {

using enum operation;
using detail::refuse;

constexpr std::pair<std::string_view, operation> operations[] = {{"sum", sum},
                                                                 {"mean", mean},
                                                                 {"var", var},
                                                                 {"std", stddev},
                                                                 {"norm", norm},
                                                                 {"dot", dot},
                                                                 {"min", min},
                                                                 {"max", max},
                                                                 {"argmin", argmin},
                                                                 {"argmax", argmax},
                                                                 {"prod", prod},
                                                                 {"any", any},
                                                                 {"all", all},
                                                                 {"count_nonzero", count_nonzero},
                                                                 {"logsumexp", logsumexp}};

std::span<const operation> fields_of(std::string_view name) {
  for (const auto& each : operations) {
    if (each.first == name) return {&each.second, 1};
  }
  if (name != "describe") refuse("there is no operation '" + std::string(name) + "'");
  return dynamic::description_fields;
}

std::string_view name_of(uint32_t set) {
  for (const auto& [name, op] : operations) {
    if (set == bit_of(op)) return name;
  }
  if (set != dynamic::description_operations) refuse("the saved accumulator fuses operations, which only C++ can open");
  return "describe";
}

bool skips(nb::handle nan) {
  const auto is = [&](const char* word) {
    return PyUnicode_Check(nan.ptr()) && PyUnicode_CompareWithASCIIString(nan.ptr(), word) == 0;
  };
  if (is("propagate")) return false;
  if (!is("skip")) refuse("nan must be 'propagate' or 'skip', not " + repr_of(nan));
  return true;
}

fallback fallback_of(nb::handle empty) {
  if (int64_t number = 0; nb::isinstance<nb::int_>(empty) || nb::hasattr(empty, "denominator")) {
    if (nb::try_cast(empty, number)) return number;
    if (uint64_t large = 0; nb::try_cast(empty, large)) return large;
  }
  double number = 0;
  if (!nb::try_cast(empty, number)) refuse_type("empty must be a number, not " + repr_of(empty));
  return number;
}

}  // namespace

question::question(std::string_view name, nb::handle named_type, nb::handle nan, double correction, nb::handle empty)
    : skip_nan(skips(nan)), correction(correction), fields_(fields_of(name)) {
  if (!named_type.is_none()) named_type_ = type_named(named_type);
  if (!empty.is_none()) if_empty = fallback_of(empty);
}

question::question(const dynamic::accumulator_kind& kind)
    : skip_nan(kind.skip_nan), correction(kind.correction), fields_(fields_of(name_of(kind.operations))) {
  if (kind.result != dtype::other) named_type_ = kind.result;
}

dynamic::accumulator_kind question::kind_for(dtype values, bool by_columns) const {
  return {is_describe() ? dynamic::description_operations : bit_of(fields_.front()),
          values,
          by_columns,
          skip_nan,
          named_type_.value_or(dtype::other),
          correction};
}

std::string_view question::name() const { return name_of(kind_for(dtype::other, false).operations); }

bool question::wants_indices() const { return fields_.back() == argmin || fields_.back() == argmax; }

std::optional<dtype> question::named_type(operation field) const {
  return !is_describe() || dynamic::is_moment(field) ? named_type_ : std::nullopt;
}

dtype question::result_type(operation field, dtype values) const {
  return named_type(field).value_or(dynamic::usual_result(field, values, is_describe()));
}

int64_t integer_of(nb::handle value, const char* what) {
  const auto index = nb::steal(PyBool_Check(value.ptr()) ? nullptr : PyNumber_Index(value.ptr()));
  PyErr_Clear();
  if (!index.is_valid()) refuse_type(what + (" must be an integer, not " + repr_of(value)));
  int64_t result = 0;
  if (!nb::try_cast(index, result)) refuse(what + (" is out of range: " + repr_of(value)));
  return result;
}

uint32_t axes_of(nb::handle axis, std::span<const int64_t> shape) {
  const auto rank = static_cast<int>(shape.size());
  if (axis.is_none()) return (1U << rank) - 1;
  uint32_t chosen = 0;
  const auto choose = [&](nb::handle one) { chosen = detail::with_axis(chosen, integer_of(one, "an axis"), shape); };
  if (PyTuple_Check(axis.ptr()) || PyList_Check(axis.ptr())) {
    for (const nb::handle one : axis) choose(one);
  } else {
    choose(axis);
  }
  return chosen;
}

dtype type_named(nb::handle name) {
  static const nb::handle lookup = nb::object(nb::module_::import_("gridfold._types").attr("code_of")).release();
  return static_cast<dtype>(nb::cast<int>(lookup(name)));
}

}  // namespace gridfold::python
