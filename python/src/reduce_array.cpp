#include "operands.hpp"
#include "reduce.hpp"
#include "results.hpp"

namespace gridfold::python {
namespace {

using detail::refuse;

/// The ellipsis stands for an axis that dot was not given.
void divide(operands& values, const division& by) {
  const bool lacks_axis = by.axis.ptr() == Py_Ellipsis;
  if (by.keys.is_none() && (!by.num_keys.is_none() || by.are_sorted)) refuse("num_keys and sorted go with keys");
  if (by.offsets.is_none() && by.keys.is_none()) {
    if (!lacks_axis) return values.divide_by_axes(by.axis);
    if (values.shape().size() <= 1) return;
    refuse("dot of the shape " + text_of(values.shape()) +
           " needs an axis, or axis=None for all; it is the sum of x * y, not a matrix product");
  }
  if (!by.offsets.is_none() && !by.keys.is_none()) refuse("give offsets or keys, not both");
  if (!lacks_axis && !by.axis.is_none() && axes_of(by.axis, values.shape()) != 1) {
    refuse("offsets and keys divide the first axis, not axis " + repr_of(by.axis));
  }
  by.keys.is_none() ? values.divide_by_offsets(by.offsets) : values.divide_by_keys(by.keys, by.num_keys, by.are_sorted);
}

}  // namespace

nb::object reduce_array(const question& asked, nb::handle x, nb::handle y, nb::handle where, const division& by,
                        nb::handle out, bool checks) {
  if (by.axis.ptr() == Py_Ellipsis && !asked.is_dot()) refuse_type("an axis must be an integer, not Ellipsis");
  operands values(x, y, where, asked);
  divide(values, by);
  const dynamic::groups& groups = values.groups();
  const layout shape = values.result_shape(by.keeps_axes);
  const results answers(asked, groups.values.type, shape.extents(), values.all(), values.longest(), out);

  const bool can_fault =
      detail::is_by_rows(groups.by) || can_overflow(answers.requests(), groups.values.type, values.longest());
  with_runner(values.first(), groups.values.size + answers.size(), can_fault, checks, [&](auto& runner) {
    values.is_plain() ? runner.reduce(groups.values, answers.requests()) : runner.reduce(groups, answers.requests());
  });
  return answers.finish();
}

}  // namespace gridfold::python
