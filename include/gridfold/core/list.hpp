// Many arrays of floats in one call.
#pragma once

#include "gridfold/core/grouping.hpp"

namespace gridfold {

/// Views of contiguous arrays, each of any length and float type. A call has read the list by the time it returns.
class list {
 public:
  struct entry {
    dtype type;
    const void* data;
    int64_t size;
    const void* second = nullptr;  ///< For dot, and only for dot: the other factors.
  };

  list() = default;

  template <class Arrays>
    requires requires(const Arrays& arrays) { std::begin(arrays); }
  explicit list(const Arrays& arrays) {
    for (const auto& array : arrays) add(array);
  }

  void add(const entry& array) { entries_.push_back(array); }

  /// An array, or for dot a zip of two.
  template <class Values>
    requires(!std::same_as<Values, entry>)
  void add(const Values& values) {
    const auto flat = detail::as_input(values);
    using reader = decltype(flat.reader);
    static_assert(detail::is_in_memory<reader> && float_element<detail::value_of<reader>>,
                  "gridfold: a list holds contiguous arrays of floats");
    if (flat.select.mask != nullptr || flat.select.skip_nan) {
      detail::refuse("a list takes no masks, and skip_nan goes around each or together");
    }
    constexpr dtype type = dtype_of<detail::value_of<reader>>;
    if constexpr (detail::is_zipped<reader>) {
      static_assert(type == dtype_of<detail::value_of<decltype(reader::second)>>,
                    "gridfold: dot needs two arrays of one type");
      add(entry{type, flat.reader.first, flat.size, flat.reader.second});
    } else {
      add(entry{type, flat.reader, flat.size});
    }
  }

  const std::vector<entry>& entries() const { return entries_; }

 private:
  std::vector<entry> entries_;
};

/// A list, and how to reduce it.
struct list_of_arrays {
  list arrays;
  bool are_together = false;
  bool skip_nan = false;
  std::optional<fallback> if_empty = {};
};

/// What `each` and `together` return. Results have the usual types for values of T.
template <bool Together, class T>
struct listed : list_of_arrays {};

namespace detail {

template <class Arrays>
struct list_value {
  using type = value_of<decltype(as_input(*std::begin(std::declval<const Arrays&>())).reader)>;
};

template <>
struct list_value<list> {
  using type = double;
};

template <class Values>
inline constexpr bool is_listed = false;
template <bool Together, class T>
inline constexpr bool is_listed<listed<Together, T>> = true;

}  // namespace detail

/// A result for each array of a `list`, or of any range of arrays.
template <class Arrays>
auto each(const Arrays& arrays) {
  return listed<false, typename detail::list_value<Arrays>::type>{{list(arrays)}};
}

/// One result, as for the arrays end to end, widened to float or if any is double to that.
template <class Arrays>
auto together(const Arrays& arrays) {
  using T = typename detail::list_value<Arrays>::type;
  return listed<true, std::conditional_t<sizeof(T) == 8, double, float>>{{list(arrays), true}};
}

template <bool Together, class T>
listed<Together, T> skip_nan(const listed<Together, T>& values) {
  return {{values.arrays, Together, true, values.if_empty}};
}

template <class T, class Number>
listed<false, T> if_empty(const listed<false, T>& values, Number result) {
  return {{values.arrays, false, values.skip_nan, detail::fallback_of(result)}};
}

}  // namespace gridfold
