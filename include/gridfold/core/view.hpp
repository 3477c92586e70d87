// Values with a shape and strides, and the adaptors of input.hpp for them.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "gridfold/core/input.hpp"

namespace gridfold {

inline constexpr int max_rank = 16;

/// Strides count elements, and may be negative or zero. Each array's pointer is to its element at index 0, 0, ...
struct layout {
  int rank = 0;
  int64_t extent[max_rank] = {};
  int64_t stride[max_rank] = {};
  int64_t second_stride[max_rank] = {};  ///< Of a zip's second array.
  int64_t mask_stride[max_rank] = {};

  std::span<const int64_t> extents() const { return {extent, static_cast<size_t>(rank)}; }
};

/// Ways of storing an input that only the CPU reads, a few thousand values at a time.
struct storage {
  bool has_byte_strides = false;  ///< The strides of the values and second factors count bytes, with no alignment.
  bool is_swapped = false;        ///< The values have the other byte order. This and the next need byte strides.
  bool is_second_swapped = false;
  bool mask_excludes = false;  ///< A true flag leaves its value out. The mask must not be scalar.

  bool is_plain() const { return !has_byte_strides && !mask_excludes; }
};

/// What `view` returns, and every adaptor of a view.
template <class Reader>
struct shaped {
  input<Reader> values;
  layout shape;
};

/// Extents, strides or axes: in braces, where they may be of mixed types, or as any range.
struct integer_list {
  template <std::integral... Integers>
  integer_list(Integers... each) : values{static_cast<int64_t>(each)...} {}

  template <class Range>
    requires requires(const Range& all) { std::begin(all); }
  integer_list(const Range& all) : values(std::begin(all), std::end(all)) {}

  std::vector<int64_t> values;
};

namespace detail {

inline std::string text_of(std::span<const int64_t> extents) {
  std::string text = "(";
  for (const int64_t extent : extents) text.append(text.size() == 1 ? "" : ", ").append(std::to_string(extent));
  return text + ")";
}

inline std::string text_of(const layout& shape) { return text_of(shape.extents()); }

inline void check_rank(int64_t rank) {
  if (rank < 0 || rank > max_rank) refuse("a view has at most 16 dimensions, not " + std::to_string(rank));
}

/// The number of elements. It throws unless every index and offset is within 64 bits.
inline int64_t checked_size(const layout& shape) {
  check_rank(shape.rank);
  int64_t size = 1;
  bool is_empty = false;
  for (int axis = 0; axis < shape.rank; ++axis) {
    const int64_t extent = shape.extent[axis];
    if (extent < 0) refuse("the shape " + text_of(shape) + " has a negative extent");
    is_empty |= extent == 0;
    if (extent > max_size / size) refuse("the shape " + text_of(shape) + " has more than 2^43 elements");
    size *= greatest<int64_t>(extent, 1);
    for (const int64_t stride : {shape.stride[axis], shape.second_stride[axis], shape.mask_stride[axis]}) {
      const int64_t most = (int64_t{1} << 56) / greatest<int64_t>(extent - 1, 1);
      if (extent > 1 && (stride > most || stride < -most)) {
        refuse("the stride " + std::to_string(stride) + " of axis " + std::to_string(axis) + " leaves any memory");
      }
    }
  }
  return is_empty ? 0 : size;
}

inline layout row_major(const std::vector<int64_t>& extents) {
  check_rank(std::ssize(extents));
  layout shape{static_cast<int>(extents.size())};
  std::ranges::copy(extents, shape.extent);
  checked_size(shape);
  int64_t stride = 1;
  for (int axis = shape.rank; axis-- > 0; stride *= shape.extent[axis]) {
    shape.stride[axis] = shape.second_stride[axis] = shape.mask_stride[axis] = stride;
  }
  return shape;
}

template <class Values>
concept mdspan = requires(const Values& values) { values.data_handle(); };

template <class Values>
inline constexpr bool is_shaped = mdspan<Values>;
template <class Reader>
inline constexpr bool is_shaped<shaped<Reader>> = true;

}  // namespace detail

/// Contiguous values, or an adaptor of them, as a row-major array.
template <class Values>
auto view(const Values& values, const integer_list& extents) {
  const auto flat = detail::as_input(values);
  const layout shape = detail::row_major(extents.values);
  if (detail::checked_size(shape) != flat.size) {
    detail::refuse(std::to_string(flat.size) + " values do not have the shape " + detail::text_of(shape));
  }
  return shaped<decltype(flat.reader)>{flat, shape};
}

/// The array whose element i, j, ... is `first[i * strides[0] + j * strides[1] + ...]`.
template <class T>
shaped<const T*> view(const T* first, const integer_list& extents, const integer_list& strides) {
  layout shape = detail::row_major(extents.values);
  if (strides.values.size() != extents.values.size()) {
    detail::refuse("the shape " + detail::text_of(shape) + " cannot have " + std::to_string(strides.values.size()) +
                   " strides");
  }
  std::ranges::copy(strides.values, shape.stride);
  std::ranges::copy(strides.values, shape.second_stride);
  return {{first, detail::checked_size(shape), {}}, shape};
}

namespace detail {

/// Values with no shape have one dimension.
template <class Values>
auto as_shaped(const Values& values) {
  if constexpr (mdspan<Values>) {
    static_assert(std::is_reference_v<typename Values::reference>, "gridfold: an mdspan must have a plain accessor");
    std::vector<int64_t> extents;
    std::vector<int64_t> strides;
    if constexpr (Values::rank() > 0) {
      for (size_t axis = 0; axis < Values::rank(); ++axis) {
        extents.push_back(static_cast<int64_t>(values.extent(axis)));
        strides.push_back(static_cast<int64_t>(values.stride(axis)));
      }
    }
    return gridfold::view(values.data_handle(), extents, strides);
  } else if constexpr (is_shaped<Values>) {
    return values;
  } else {
    const auto flat = as_input(values);
    return gridfold::view(flat, {flat.size});
  }
}

template <class Reader>
shaped<Reader> with_shape(const input<Reader>& values, const layout& shape) {
  return {values, shape};
}

}  // namespace detail

template <class Values, class Function>
  requires detail::is_shaped<Values>
auto map(const Values& values, Function function) {
  const auto from = detail::as_shaped(values);
  return detail::with_shape(gridfold::map(from.values, function), from.shape);
}

template <class Values>
  requires detail::is_shaped<Values>
auto skip_nan(const Values& values) {
  const auto from = detail::as_shaped(values);
  return detail::with_shape(gridfold::skip_nan(from.values), from.shape);
}

/// The two must have one shape, but may have their own strides.
template <class First, class Second>
  requires(detail::is_shaped<First> || detail::is_shaped<Second>)
auto zip(const First& first, const Second& second) {
  const auto x = detail::as_shaped(first);
  const auto y = detail::as_shaped(second);
  if (x.shape.rank != y.shape.rank || !std::ranges::equal(x.shape.extent, y.shape.extent)) {
    detail::refuse("zip needs equal shapes, not " + detail::text_of(x.shape) + " and " + detail::text_of(y.shape));
  }
  const auto has_one_stride = [](const layout& of) { return std::ranges::equal(of.stride, of.second_stride); };
  if (!has_one_stride(x.shape) || !has_one_stride(y.shape)) {
    detail::refuse("a zip inside a zip needs arrays with equal strides");
  }
  layout shape = x.shape;
  std::ranges::copy(y.shape.stride, shape.second_stride);
  return detail::with_shape(gridfold::zip(x.values, y.values), shape);
}

/// The mask is broadcast as in NumPy: its last axes go with the values' last, and one of extent 1 is repeated.
template <class Values, class Mask>
  requires(detail::is_shaped<Values> || detail::is_shaped<Mask>)
auto where(const Values& values, const Mask& mask) {
  auto result = detail::as_shaped(values);
  auto flags = detail::as_shaped(mask);
  const int missing = result.shape.rank - flags.shape.rank;
  bool fits = missing >= 0;
  for (int axis = 0; fits && axis < result.shape.rank; ++axis) {
    const int64_t extent = axis < missing ? 1 : flags.shape.extent[axis - missing];
    fits = extent == 1 || extent == result.shape.extent[axis];
    result.shape.mask_stride[axis] = extent == 1 ? 0 : flags.shape.stride[axis - missing];
  }
  if (!fits) {
    detail::refuse("a mask of shape " + detail::text_of(flags.shape) + " cannot be broadcast to " +
                   detail::text_of(result.shape));
  }
  flags.values.size = result.values.size;
  result.values = gridfold::where(result.values, flags.values);
  return result;
}

}  // namespace gridfold
