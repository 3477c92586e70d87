#include "summary.hpp"

#include <algorithm>

#include "device_copy.hpp"
#include "gridfold/gridfold.hpp"

namespace gridfold::cli {
namespace {

template <class T>
number as_number(T value) {
  if constexpr (float_element<T>) {
    return real{to_double(value), dtype_of<T>};
  } else if constexpr (std::same_as<T, bool>) {
    return value;
  } else {
    return std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>{value};
  }
}

/// The values as this machine reads them: in place if they are so already, and otherwise in `copy`.
template <class Bits>
std::span<const Bits> native_values(const stored_array& array, std::vector<Bits>& copy) {
  const auto size = static_cast<size_t>(array.size());
  if (!array.is_byte_swapped && reinterpret_cast<uintptr_t>(array.bytes.data()) % alignof(Bits) == 0) {
    return {reinterpret_cast<const Bits*>(array.bytes.data()), size};
  }
  copy.resize(size);
  for (size_t i = 0; i < size; ++i) {
    const auto value = detail::from_bytes<Bits>(array.bytes.data() + i * sizeof(Bits));
    copy[i] = array.is_byte_swapped ? static_cast<Bits>(__builtin_bswap64(value) >> (64 - 8 * sizeof(Bits))) : value;
  }
  return copy;
}

/// The least row-major index of a value that is the same as the one stored at `found`, in a column-major array.
template <class T>
int64_t first_in_row_major(std::span<const detail::bits_of<T>> values, const std::vector<int64_t>& shape,
                           int64_t found) {
  if (found < 0) return found;
  const auto wanted = values[found];
  const auto is_same = [=](auto bits) {
    if constexpr (std::same_as<T, bool>) {
      return (bits != 0) == (wanted != 0);
    } else {
      return bits == wanted ||
             (detail::is_nan(detail::bit_cast<T>(bits)) && detail::is_nan(detail::bit_cast<T>(wanted)));
    }
  };

  // Each stored run varies only the slowest row-major axis, so only its first match counts, and none past the best's.
  const int64_t run = shape.front();
  const int64_t runs = std::ssize(values) / run;
  int64_t best = std::ssize(values) - 1;
  for (int64_t column = found / run; column < runs; ++column) {
    const auto candidates = values.subspan(column * run, best / runs + 1);
    const auto match = std::ranges::find_if(candidates, is_same);
    if (match == candidates.end()) continue;
    int64_t index = match - candidates.begin();
    int64_t rest = column;
    for (size_t axis = 1; axis < shape.size(); ++axis) {
      index = index * shape[axis] + rest % shape[axis];
      rest /= shape[axis];
    }
    best = std::min(best, index);
  }
  return best;
}

template <class T>
summary summarise_as(const stored_array& array, const summary_options& options) {
  std::vector<detail::bits_of<T>> copy;
  const auto values = native_values(array, copy);
  const std::shared_ptr<void> on_gpu = options.on_gpu ? device_copy(values.data(), values.size_bytes()) : nullptr;
  const auto* first = static_cast<const T*>(options.on_gpu ? on_gpu.get() : static_cast<const void*>(values.data()));
  const input<const T*> selected{first, std::ssize(values), {.skip_nan = options.skip_nan}};

  const auto summarise_with = [&]<class Description>(std::type_identity<Description>) {
    const describe op{options.correction};
    Description found =
        options.on_gpu ? reduce<Description>(gpu{}, selected, op) : reduce<Description>(cpu{}, selected, op);
    if (array.is_column_major && array.shape.size() > 1) {
      found.argmin = first_in_row_major<T>(values, array.shape, found.argmin);
      found.argmax = first_in_row_major<T>(values, array.shape, found.argmax);
    }
    return summary{
        {found.count, found.nans, found.infs, as_number(found.sum), as_number(found.mean), as_number(found.var),
         as_number(found.std), as_number(found.min), as_number(found.max), found.argmin, found.argmax},
        found.nans + found.infs > 0,
        false};
  };
  try {
    return summarise_with(std::type_identity<description<T>>{});
  } catch (const std::overflow_error&) {
    // Only the sum can overflow, and the other fields are still worth having.
    summary rest = summarise_with(std::type_identity<description<T, double>>{});
    std::get<3>(rest.fields) = overflowed{};
    rest.has_overflow = true;
    return rest;
  }
}

}  // namespace

summary summarise(const stored_array& array, const summary_options& options) {
  return visit(array.type, [&]<class T>(std::type_identity<T>) { return summarise_as<T>(array, options); });
}

}  // namespace gridfold::cli
