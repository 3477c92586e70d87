#include "operands.hpp"

#include "gridfold/ops/check_groups.hpp"

namespace gridfold::python {
namespace {

using detail::refuse;

/// Sets the strides, in `unit` bytes, that repeat an array over a shape as NumPy would. False if none do.
bool broadcast(const array& values, const layout& shape, int64_t unit, int64_t* strides) {
  const int missing = shape.rank - values.rank;
  for (int axis = 0; missing >= 0 && axis < values.rank; ++axis) {
    if (values.extent[axis] != 1 && values.extent[axis] != shape.extent[missing + axis]) return false;
    strides[missing + axis] = values.stride[axis] / unit;
  }
  return missing >= 0;
}

}  // namespace

operands::operands(nb::handle x, nb::handle y, nb::handle where, const question& asked) {
  arrays_.reserve(y.is_valid() ? 2 : 1);
  arrays_.emplace_back(x);
  groups_.values = {first().type, first().data, first().size, nullptr, {.skip_nan = asked.skip_nan}};
  groups_.by.if_empty = asked.if_empty;
  groups_.shape.rank = first().rank;
  std::ranges::copy(first().shape(), groups_.shape.extent);
  if (y.is_valid()) take_second(y);

  storage& stored = groups_.stored;
  stored.has_byte_strides = !std::ranges::all_of(arrays_, &array::is_native);
  stored.is_swapped = stored.has_byte_strides && first().is_swapped;
  stored.is_second_swapped = stored.has_byte_strides && y.is_valid() && arrays_[1].is_swapped;
  const int64_t unit = stored.has_byte_strides ? 1 : size_of(first().type);
  if (!broadcast(first(), groups_.shape, unit, groups_.shape.stride) ||
      (y.is_valid() && !broadcast(arrays_[1], groups_.shape, unit, groups_.shape.second_stride))) {
    refuse("dot cannot broadcast the shapes " + text_of(first().shape()) + " and " + text_of(arrays_[1].shape()));
  }
  if (!where.is_none() || first().from->has_masks || arrays_.back().from->has_masks) take_selection(y, where);
}

void operands::take_second(nb::handle y) {
  const array& second = arrays_.emplace_back(y);
  check_beside(first(), second, "y");
  check_factors(first(), second);
  layout& both = groups_.shape;
  both.rank = std::max(first().rank, second.rank);
  std::fill_n(both.extent, both.rank, 1);
  for (const array& each : arrays_) {
    for (int axis = 0; axis < each.rank; ++axis) {
      if (each.extent[axis] != 1) both.extent[both.rank - each.rank + axis] = each.extent[axis];
    }
  }
  groups_.values.second = second.data;
  groups_.values.size = detail::checked_size(both);
}

void operands::take_selection(nb::handle y, nb::handle where) {
  nb::object flags = nb::borrow(where);
  if (first().device == on_cpu) {
    static const nb::handle combine =
        nb::object(nb::module_::import_("gridfold._libraries.numpy").attr("selection")).release();
    const nb::object combined = combine(first().source, y.is_valid() ? y : nb::none(), where);
    flags = combined[0];
    groups_.stored.mask_excludes = nb::cast<bool>(combined[1]);
    if (flags.is_none()) return;
  }
  const array& mask = take_helper(flags, "where");
  if (mask.type != dtype::boolean) refuse_type(std::string("where must be of bool, not ") + name_of(mask.type));
  if (!broadcast(mask, groups_.shape, 1, groups_.shape.mask_stride)) {
    refuse("where has the shape " + text_of(mask.shape()) + ", which cannot be broadcast to " + text_of(shape()));
  }
  groups_.values.select.mask = reinterpret_cast<const uint8_t*>(mask.data);
  groups_.values.select.mask_is_scalar = mask.size == 1 && !groups_.stored.mask_excludes;
}

/// Unlike values, a mask, offsets or keys are brought to the GPU from wherever they are.
const array& operands::take_helper(nb::handle value, const char* what) {
  const bool may_move = first().device != on_cpu;
  if (may_move && library::of(value).has_masks) refuse_type(what + std::string(" cannot be a masked array on a GPU"));
  arrays_.emplace_back(may_move ? first().from->self.attr("adopt")(value, first().source) : nb::borrow(value));
  check_beside(first(), arrays_.back(), what);
  return arrays_.back();
}

integers operands::take_integers(nb::handle value, const char* what) {
  take_helper(value, what);
  array& found = arrays_.back();
  // NumPy makes floats of an empty list.
  if (!is_integer(found.type) && found.size > 0)
    refuse_type(what + (" must be integers, not " + std::string(name_of(found.type))));
  if (found.from->has_masks) refuse_type(what + std::string(" cannot be a masked array"));
  if (found.rank != 1) refuse(what + (" must have one dimension, not the shape " + text_of(found.shape())));
  const dtype wanted = is_integer(found.type) && size_of(found.type) >= 4 ? found.type : dtype::int32;
  if (found.type != wanted || !found.is_contiguous()) found = found.copy(wanted);
  return {found.data, found.type, found.size};
}

void operands::divide_by_axes(nb::handle axis) {
  if (axis.is_none()) return;
  groups_.by.kind = grouped_by::axes;
  groups_.by.axes = axes_of(axis, shape());
  detail::checked_size(groups_.shape);  // Before the results are allocated.
}

void operands::divide_by_offsets(nb::handle offsets) {
  groups_.by.kind = grouped_by::offsets;
  groups_.by.first = take_integers(offsets, "offsets");
  groups_.by.count = groups_.by.first.size - 1;
  detail::check_grouping(groups_.shape, groups_.by);
}

void operands::divide_by_keys(nb::handle keys, nb::handle count, bool are_sorted) {
  if (count.is_none()) refuse_type("keys need num_keys, which is the length of the result");
  groups_.by.kind = are_sorted ? grouped_by::sorted_keys : grouped_by::keys;
  groups_.by.count = integer_of(count, "num_keys");
  groups_.by.first = take_integers(keys, "keys");
  detail::check_grouping(groups_.shape, groups_.by);
}

bool operands::is_plain() const {
  const auto is_whole = [this](const array& each) { return each.size == groups_.values.size && each.is_contiguous(); };
  const grouping& by = groups_.by;
  const bool is_one_group =
      by.kind == grouped_by::nothing || (by.kind == grouped_by::axes && by.axes == (1U << groups_.shape.rank) - 1);
  return is_one_group && !by.if_empty && groups_.stored.is_plain() && std::ranges::all_of(arrays_, is_whole);
}

int64_t operands::longest() const {
  int64_t length = 1;
  for (int axis = 0; axis < groups_.shape.rank; ++axis) length *= detail::reduces(groups_.by, axis) ? shape()[axis] : 1;
  return length;
}

layout operands::result_shape(bool keeps_axes) const {
  const bool is_by_rows = detail::is_by_rows(groups_.by);
  layout result;
  for (int axis = 0; axis < groups_.shape.rank; ++axis) {
    if (!detail::reduces(groups_.by, axis)) {
      result.extent[result.rank++] = shape()[axis];
    } else if (is_by_rows || keeps_axes) {
      result.extent[result.rank++] = is_by_rows ? groups_.by.count : 1;
    }
  }
  return result;
}

}  // namespace gridfold::python
