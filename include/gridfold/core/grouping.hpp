// Which values go to which result: by axes, segments or keys. Like the values, offsets and keys are only viewed.
#pragma once

#include <optional>
#include <variant>

#include "gridfold/core/view.hpp"

namespace gridfold {

/// An array of offsets or keys.
struct integers {
  const void* data = nullptr;
  dtype type = dtype::int64;  ///< Of 32 or 64 bits.
  int64_t size = 0;

  GRIDFOLD_INLINE bool is_wide() const { return type == dtype::int64 || type == dtype::uint64; }

  GRIDFOLD_INLINE int64_t operator[](int64_t i) const {
    if (is_wide()) return static_cast<const int64_t*>(data)[i];
    const int32_t narrow = static_cast<const int32_t*>(data)[i];
    return type == dtype::int32 ? int64_t{narrow} : int64_t{static_cast<uint32_t>(narrow)};
  }
};

enum class grouped_by : uint8_t {
  nothing,  ///< All the values make one group.
  axes,
  offsets,
  bounds,
  keys,
  sorted_keys,
  runs,
};

/// The result for a group that has no values. Each output's type must hold it, or for a float, round it.
using fallback = std::variant<int64_t, uint64_t, double>;

/// But for axes, a grouping divides the first axis. Each of its parts has a result for every index of the other axes.
struct grouping {
  grouped_by kind = grouped_by::nothing;
  uint32_t axes = 0;     ///< A bit for each axis that is reduced.
  int64_t count = 0;     ///< Of segments or keys; or the most runs.
  integers first = {};   ///< The offsets, the begins or the keys.
  integers second = {};  ///< The ends.
  void* run_keys = nullptr;
  int64_t* run_count = nullptr;
  std::optional<fallback> if_empty = {};
};

template <class Reader, grouped_by Kind>
struct grouped {
  shaped<Reader> of;
  grouping by;
};

namespace detail {

inline bool is_by_rows(const grouping& by) { return by.kind > grouped_by::axes; }

inline bool reduces(const grouping& by, int axis) {
  return is_by_rows(by) ? axis == 0 : by.kind == grouped_by::nothing || (by.axes >> axis & 1) != 0;
}

/// Sets an axis's bit. A negative one counts from the end.
inline uint32_t with_axis(uint32_t chosen, int64_t axis, std::span<const int64_t> shape) {
  const int64_t rank = std::ssize(shape);
  if (axis < -rank || axis >= rank) refuse("the shape " + text_of(shape) + " has no axis " + std::to_string(axis));
  const uint32_t bit = 1U << (axis + rank) % rank;
  if ((chosen & bit) != 0) refuse("axis " + std::to_string(axis) + " is named twice");
  return chosen | bit;
}

template <class Array>
integers as_integers(const Array& array) {
  const auto flat = as_input(array);
  using integer = value_of<decltype(flat.reader)>;
  static_assert(std::is_pointer_v<decltype(flat.reader)> && std::integral<integer> && sizeof(integer) >= 4,
                "gridfold: offsets and keys must be contiguous integers of 32 or 64 bits");
  return {flat.reader, dtype_of<integer>, flat.size};
}

template <grouped_by Kind, class Reader>
grouped<Reader, Kind> group(const shaped<Reader>& values, grouping by) {
  by.kind = Kind;
  return {values, by};
}

template <class Values>
inline constexpr bool is_grouped = false;
template <class Reader, grouped_by Kind>
inline constexpr bool is_grouped<grouped<Reader, Kind>> = true;

template <class Values>
auto as_grouped(const Values& values) {
  if constexpr (is_grouped<Values>) {
    return values;
  } else {
    return group<grouped_by::nothing>(as_shaped(values), {});
  }
}

}  // namespace detail

/// Reduces these axes of a view or mdspan; a negative one counts from the end. Results are row-major in the others.
template <class Values>
auto over_axes(const Values& values, const integer_list& axes) {
  const auto from = detail::as_shaped(values);
  uint32_t chosen = 0;
  for (const int64_t axis : axes.values) chosen = detail::with_axis(chosen, axis, from.shape.extents());
  return detail::group<grouped_by::axes>(from, {.axes = chosen});
}

/// Segment i is the rows from offsets[i] up to offsets[i + 1].
template <class Values, class Offsets>
auto over_segments(const Values& values, const Offsets& offsets) {
  const integers all = detail::as_integers(offsets);
  return detail::group<grouped_by::offsets>(detail::as_shaped(values), {.count = all.size - 1, .first = all});
}

/// Segment i is the rows from begins[i] up to ends[i]. Segments may overlap, and come in any order.
template <class Values, class Begins, class Ends>
auto over_segments(const Values& values, const Begins& begins, const Ends& ends) {
  const integers first = detail::as_integers(begins);
  return detail::group<grouped_by::bounds>(detail::as_shaped(values),
                                           {.count = first.size, .first = first, .second = detail::as_integers(ends)});
}

/// Each row has a key from 0 to `count` - 1, and each key a result.
template <class Values, class Keys>
auto over_keys(const Values& values, const Keys& keys, int64_t count) {
  return detail::group<grouped_by::keys>(detail::as_shaped(values),
                                         {.count = count, .first = detail::as_integers(keys)});
}

/// The same, and faster, for keys that never fall.
template <class Values, class Keys>
auto over_sorted_keys(const Values& values, const Keys& keys, int64_t count) {
  return detail::group<grouped_by::sorted_keys>(detail::as_shaped(values),
                                                {.count = count, .first = detail::as_integers(keys)});
}

/// A result for each run of equal adjacent keys. `run_keys` gets each run's key, and its size is the most runs that
/// the outputs have room for. `run_count` gets their number. Outputs beyond that are left as they were.
template <class Values, class Keys, class RunKeys, class Pointer>
auto over_runs(const Values& values, const Keys& keys, RunKeys&& run_keys, Pointer run_count) {
  auto* to = detail::raw_pointer(run_keys.data());
  static_assert(std::same_as<decltype(to), detail::value_of<decltype(detail::as_input(keys).reader)>*>,
                "gridfold: run_keys must be writable, and of the keys' type");
  return detail::group<grouped_by::runs>(detail::as_shaped(values), {.count = static_cast<int64_t>(run_keys.size()),
                                                                     .first = detail::as_integers(keys),
                                                                     .run_keys = to,
                                                                     .run_count = detail::raw_pointer(run_count)});
}

namespace detail {

template <class Number>
fallback fallback_of(Number result) {
  static_assert(std::is_arithmetic_v<Number>, "gridfold: if_empty takes an integer, a float or a double");
  return static_cast<std::conditional_t<std::floating_point<Number>, double,
                                        std::conditional_t<std::is_signed_v<Number>, int64_t, uint64_t>>>(result);
}

}  // namespace detail

template <class Reader, grouped_by Kind>
grouped<Reader, Kind> skip_nan(const grouped<Reader, Kind>& groups) {
  return {gridfold::skip_nan(groups.of), groups.by};
}

/// Gives this result for each group that has no values, or none left. Folds and describe's counts keep their own.
template <class Values, class Number>
auto if_empty(const Values& values, Number result) {
  auto groups = detail::as_grouped(values);
  groups.by.if_empty = detail::fallback_of(result);
  return groups;
}

}  // namespace gridfold
