#include "values.hpp"

#include "gridfold/core/ieee.hpp"

namespace gridfold::cli {
namespace {

template <class T>
bool are_tied(detail::bits_of<T> a, detail::bits_of<T> b) {
  if constexpr (std::same_as<T, bool>) {
    return (a != 0) == (b != 0);
  } else {
    return a == b || (detail::is_nan(detail::bit_cast<T>(a)) && detail::is_nan(detail::bit_cast<T>(b)));
  }
}

/// Looks through values from front to back, a buffer at a time.
template <class T>
class tie_finder {
  using bits = detail::bits_of<T>;

 public:
  tie_finder(const dynamic::sequence& values, int64_t with) : values_(values) { values.read(with, 1, &wanted_); }

  /// The first tie from `begin`, or `end` if there is none before that. Calls must not go back.
  int64_t find(int64_t begin, int64_t end) {
    for (; begin < end; ++begin) {
      if (begin >= first_ + std::ssize(buffer_)) {
        first_ = begin;
        buffer_.resize(std::min<int64_t>(dynamic::sequence::most_bytes / sizeof(bits), values_.size - first_));
        values_.read(first_, std::ssize(buffer_), buffer_.data());
      }
      if (are_tied<T>(buffer_[begin - first_], wanted_)) break;
    }
    return begin;
  }

 private:
  const dynamic::sequence& values_;
  bits wanted_{};
  std::vector<bits> buffer_;
  int64_t first_ = 0;
};

template <class T>
int64_t first_tie(const dynamic::sequence& values, const std::vector<int64_t>& shape, int64_t found) {
  tie_finder<T> ties(values, found);
  // Each stored run varies only the slowest row-major axis, so only its first tie counts, and none past the best's.
  const int64_t run = shape.front();
  const int64_t runs = values.size / run;
  int64_t best = values.size - 1;
  for (int64_t column = found / run; column < runs && best > 0; ++column) {
    const int64_t begin = column * run;
    const int64_t end = begin + best / runs + 1;
    const int64_t tie = ties.find(std::max(begin, found), end);
    if (tie >= end) continue;
    int64_t index = tie - begin;
    int64_t rest = column;
    for (size_t axis = 1; axis < shape.size(); ++axis) {
      index = index * shape[axis] + rest % shape[axis];
      rest /= shape[axis];
    }
    best = std::min(best, index);
  }
  return best;
}

void swap_bytes(dtype type, int64_t count, void* values) {
  visit(type, [=]<class T>(std::type_identity<T>) {
    using bits = detail::bits_of<T>;
    for (bits& each : std::span(static_cast<bits*>(values), count)) each = detail::from_stored_bytes<bits>(&each, true);
  });
}

}  // namespace

dynamic::sequence values_of(const input_file& file, const stored_array& array) {
  const int width = array.stored_width();
  const auto read = [&file, &array, width](int64_t first, int64_t count, void* to) {
    // Bytes to widen go to the back half, where each is read before it is overwritten.
    uint8_t* const stored = static_cast<uint8_t*>(to) + (array.widening != nullptr ? count : 0);
    file.read(array.offset + first * width, count * width, stored);
    if (const float8_table* table = array.widening) {
      for (int64_t i = 0; i < count; ++i) static_cast<bfloat16*>(to)[i] = (*table)[stored[i]];
    } else if (array.is_byte_swapped) {
      swap_bytes(array.type, count, to);
    }
  };
  return {array.type, static_cast<int64_t>(array.bytes / width), read};
}

int64_t first_in_row_major(const dynamic::sequence& values, const std::vector<int64_t>& shape, int64_t found) {
  if (found < 0) return found;
  return visit(values.type, [&]<class T>(std::type_identity<T>) { return first_tie<T>(values, shape, found); });
}

}  // namespace gridfold::cli
