// The arrays that one call reads, as the library takes them.
#pragma once

#include <vector>

#include "array.hpp"
#include "question.hpp"

namespace gridfold::python {

class operands {
 public:
  /// `y` is dot's second array, and is otherwise null. `where` may be None. They make one group until they are divided.
  operands(nb::handle x, nb::handle y, nb::handle where, const question& asked);

  void divide_by_axes(nb::handle axis);
  void divide_by_offsets(nb::handle offsets);
  void divide_by_keys(nb::handle keys, nb::handle count, bool are_sorted);

  const array& first() const { return arrays_.front(); }
  std::span<const array> all() const { return arrays_; }
  const dynamic::groups& groups() const { return groups_; }
  std::span<const int64_t> shape() const { return groups_.shape.extents(); }

  /// Whether they are one group with nothing to plan.
  bool is_plain() const;

  /// The most values that a group can have.
  int64_t longest() const;

  /// Only its rank and extents are set.
  layout result_shape(bool keeps_axes) const;

 private:
  void take_second(nb::handle y);
  void take_selection(nb::handle y, nb::handle where);
  const array& take_helper(nb::handle value, const char* what);
  integers take_integers(nb::handle value, const char* what);

  std::vector<array> arrays_;
  dynamic::groups groups_;
};

}  // namespace gridfold::python
