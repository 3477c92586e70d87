// Contiguous shapes and the axes to reduce, for both executors.
#pragma once

#include <string>
#include <vector>

#include "gridfold/dynamic.hpp"

namespace bench {

struct axes_of {
  std::vector<int64_t> shape;
  std::vector<int> axes;

  std::string name() const {
    std::string text = gridfold::detail::text_of(gridfold::detail::row_major(shape)) + " over";
    for (const int axis : axes) text.append(" ").append(std::to_string(axis));
    return text;
  }

  gridfold::dynamic::groups in(gridfold::dtype type, const void* memory) const {
    const gridfold::layout rows = gridfold::detail::row_major(shape);
    uint32_t bits = 0;
    for (const int axis : axes) bits |= 1U << axis;
    return {{type, memory, gridfold::detail::checked_size(rows)}, rows, {gridfold::grouped_by::axes, bits}};
  }

  int64_t groups() const {
    int64_t count = 1;
    for (int axis = 0; axis < std::ssize(shape); ++axis) count *= std::ranges::count(axes, axis) == 0 ? shape[axis] : 1;
    return count;
  }
};

}  // namespace bench
