// What a call reads: an array or iterator range, and the adaptors map, zip, where and skip_nan.
// None of them owns or copies the values, so those must outlive the call.
#pragma once

#include <iterator>
#include <string>
#include <utility>

#include "gridfold/core/dtype.hpp"
#include "gridfold/core/error.hpp"

namespace gridfold {

/// The most values that one call takes. It keeps every counter inside a kernel within 32 bits.
inline constexpr int64_t max_size = int64_t{1} << 43;

namespace detail {

// A reader is a pointer, a random-access iterator, or one of these two.
template <class Reader, class Function>
struct mapped {
  Reader from;
  Function function;
};

template <class First, class Second>
struct zipped {
  First first;
  Second second;
};

template <class Reader>
inline constexpr bool is_zipped = false;
template <class First, class Second>
inline constexpr bool is_zipped<zipped<First, Second>> = true;

template <class Reader>
inline constexpr bool is_mapped = false;
template <class Reader, class Function>
inline constexpr bool is_mapped<mapped<Reader, Function>> = true;

template <class Reader>
inline constexpr bool is_in_memory = std::is_pointer_v<Reader>;
template <class First, class Second>
inline constexpr bool is_in_memory<zipped<First*, Second*>> = true;

/// Whether a reader is a zip, or a map of one.
template <class Reader>
inline constexpr bool has_second = is_zipped<Reader>;
template <class Reader, class Function>
inline constexpr bool has_second<mapped<Reader, Function>> = has_second<Reader>;

template <class Reader>
struct reader_value {
  using type = std::remove_cvref_t<decltype(std::declval<Reader>()[0])>;
};

// An iterator's reference may be a proxy.
template <class Reader>
  requires requires { typename Reader::value_type; }
struct reader_value<Reader> {
  using type = std::remove_cv_t<typename Reader::value_type>;
};

/// The type of a reader's values; for a zip, of each pair's first.
template <class Reader>
using value_of = typename reader_value<Reader>::type;

template <class First, class Second>
struct reader_value<zipped<First, Second>> : reader_value<First> {};

template <class Reader, class Function>
struct reader_value<mapped<Reader, Function>> {
  using type = std::remove_cvref_t<std::invoke_result_t<Function&, value_of<Reader>>>;
};

template <class First, class Second, class Function>
struct reader_value<mapped<zipped<First, Second>, Function>> {
  using type = std::remove_cvref_t<std::invoke_result_t<Function&, value_of<First>, value_of<Second>>>;
};

/// Calls `visit(address, alignment)` for each array that a reader is known to read.
GRIDFOLD_EITHER_SIDE
template <class Reader, class Visit>
GRIDFOLD_INLINE void for_each_array(const Reader& reader, const Visit& visit) {
  if constexpr (std::is_pointer_v<Reader>) {
    visit(static_cast<const void*>(reader), alignof(value_of<Reader>));
  } else if constexpr (is_mapped<Reader>) {
    for_each_array(reader.from, visit);
  } else if constexpr (is_zipped<Reader>) {
    for_each_array(reader.first, visit);
    for_each_array(reader.second, visit);
  }
}

/// The reader whose first value is `count` further on.
GRIDFOLD_EITHER_SIDE
template <class Reader>
GRIDFOLD_INLINE Reader advanced(const Reader& reader, int64_t count) {
  if constexpr (is_mapped<Reader>) {
    return {advanced(reader.from, count), reader.function};
  } else if constexpr (is_zipped<Reader>) {
    return {advanced(reader.first, count), advanced(reader.second, count)};
  } else {
    return reader + count;
  }
}

/// The address in a pointer, or in a wrapper of one such as thrust::device_ptr.
template <class Pointer>
auto raw_pointer(const Pointer& pointer) {
  if constexpr (std::is_pointer_v<Pointer>) {
    return pointer;
  } else {
    return pointer.get();
  }
}

}  // namespace detail

/// Which values take part.
struct selection {
  const uint8_t* mask = nullptr;  ///< A byte per value, zero to leave it out.
  bool mask_is_scalar = false;    ///< The mask's one byte stands for every value.
  bool skip_nan = false;

  GRIDFOLD_INLINE bool has_flag_per_value() const { return mask != nullptr && !mask_is_scalar; }
};

/// What every adaptor returns.
template <class Reader>
struct input {
  Reader reader;
  int64_t size;
  selection select;
};

namespace detail {

/// A pointer in place of a contiguous iterator, so that it can be checked and read with wide loads.
template <class Iterator>
auto unwrapped(Iterator at) {
  if constexpr (std::contiguous_iterator<Iterator>) {
    return std::to_address(at);
  } else if constexpr (requires { try_unwrap_contiguous_iterator(at); }) {
    return try_unwrap_contiguous_iterator(at);  // Thrust's, for Thrust's iterators.
  } else {
    return at;
  }
}

}  // namespace detail

/// The values between two random-access iterators or pointers.
template <class Iterator>
auto range(Iterator first, Iterator last) {
  using start = decltype(detail::unwrapped(first));
  using reader = std::conditional_t<std::is_pointer_v<start>, const std::remove_pointer_t<start>*, start>;
  return input<reader>{detail::unwrapped(first), static_cast<int64_t>(last - first), {}};
}

/// Between two pointers, which a kernel too may call.
template <class T>
GRIDFOLD_INLINE input<const T*> range(T* first, T* last) {
  return {first, last - first, {}};
}

/// Up to `count` of the values, from index `first` on: fewer if they end sooner. Indices start again at 0. A kernel may
/// call it. A negative argument gives a negative size, which any call refuses.
template <class Reader>
GRIDFOLD_INLINE input<Reader> slice(const input<Reader>& values, int64_t first, int64_t count) {
  if (first < 0 || count < 0 || values.size < 0)
    return {values.reader, detail::least(detail::least(first, count), values.size), {}};
  first = detail::least(first, values.size);
  selection select = values.select;
  if (select.has_flag_per_value()) select.mask += first;
  return {detail::advanced(values.reader, first), detail::least(count, values.size - first), select};
}

namespace detail {

template <class Reader>
input<Reader> as_input(const input<Reader>& values) {
  return values;
}

template <class Span>
void require_row_major(const Span& span) {
  int64_t expected = 1;
  if constexpr (Span::rank() > 0) {
    for (size_t axis = Span::rank(); axis-- > 0 && span.size() > 0;) {
      if (span.extent(axis) != 1 && static_cast<int64_t>(span.stride(axis)) != expected) {
        refuse("here an mdspan must be contiguous and row-major, but axis " + std::to_string(axis) + " has stride " +
               std::to_string(span.stride(axis)));
      }
      expected *= static_cast<int64_t>(span.extent(axis));
    }
  }
}

template <class Values>
auto as_input(const Values& values) {
  if constexpr (std::is_array_v<Values>) {
    return range(values + 0, values + std::extent_v<Values>);
  } else if constexpr (requires { values.data_handle(); }) {
    static_assert(std::is_reference_v<typename Values::reference>, "gridfold: an mdspan must have a plain accessor");
    require_row_major(values);
    return range(values.data_handle(), values.data_handle() + values.size());
  } else if constexpr (requires { values.data(); }) {
    return range(raw_pointer(values.data()), raw_pointer(values.data()) + values.size());
  } else {
    static_assert(
        requires { values.end() - values.begin(); },
        "gridfold: values must be a span, mdspan, vector or random-access range; for pointers use gf::range");
    return range(values.begin(), values.end());
  }
}

}  // namespace detail

/// `function(value)` in place of each value; over a zip, `function(first, second)`. It may be called more than once for
/// a value, in any order, and for values that `where` leaves out.
template <class Values, class Function>
auto map(const Values& values, Function function) {
#ifdef __CUDACC_EXTENDED_LAMBDA__
  static_assert(!__nv_is_extended_device_lambda_closure_type(Function) ||
                    __nv_is_extended_device_lambda_with_preserved_return_type(Function),
                "gridfold: a __device__ lambda needs a trailing return type, or the host cannot know it");
#endif
  const auto from = detail::as_input(values);
  if (from.select.skip_nan) detail::refuse("skip_nan looks at a map's results, so apply it after the map");
  using reader = detail::mapped<decltype(from.reader), Function>;
  return input<reader>{{from.reader, function}, from.size, from.select};
}

/// Pairs from two arrays of one length, for `dot` or a `map` of two arguments.
template <class First, class Second>
auto zip(const First& first, const Second& second) {
  const auto x = detail::as_input(first);
  const auto y = detail::as_input(second);
  if (x.size != y.size) {
    detail::refuse("zip needs equal lengths, not " + std::to_string(x.size) + " and " + std::to_string(y.size));
  }
  if (x.select.mask || y.select.mask || x.select.skip_nan || y.select.skip_nan) {
    detail::refuse("apply where and skip_nan to the zip, not to its arrays");
  }
  using reader = detail::zipped<decltype(x.reader), decltype(y.reader)>;
  return input<reader>{{x.reader, y.reader}, x.size, {}};
}

/// Only the values whose byte in `mask` is true. Indices still count the others.
template <class Values, class Mask>
auto where(const Values& values, const Mask& mask) {
  auto result = detail::as_input(values);
  const auto flags = detail::as_input(mask);
  using flag = detail::value_of<decltype(flags.reader)>;
  static_assert(std::is_pointer_v<decltype(flags.reader)> && std::is_integral_v<flag> && sizeof(flag) == 1,
                "gridfold: a mask must be a contiguous array of bool or bytes");
  if (result.select.mask || flags.select.mask) detail::refuse("a call takes one mask; combine them first");
  if (flags.size != result.size && flags.size != 1) {
    detail::refuse("a mask of " + std::to_string(flags.size) + " flags does not fit " + std::to_string(result.size) +
                   " values");
  }
  result.select.mask = reinterpret_cast<const uint8_t*>(flags.reader);
  result.select.mask_is_scalar = flags.size == 1;
  return result;
}

/// Only the values, or pairs, that hold no NaN. Indices still count the others.
template <class Values>
auto skip_nan(const Values& values) {
  auto result = detail::as_input(values);
  result.select.skip_nan = true;
  return result;
}

}  // namespace gridfold
