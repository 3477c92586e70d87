// How the CPU reads a group's values, wherever they lie.
#pragma once

#include <memory>

#include "gridfold/cpu/columns.hpp"
#include "gridfold/cpu/parts.hpp"
#include "gridfold/cpu/totals.hpp"

namespace gridfold::detail {

/// Values, second factors and flags that have been copied, because they must be computed or do not lie as wanted.
template <class Reader>
class value_buffer {
  using T = value_of<Reader>;

 public:
  explicit value_buffer(int size)
      : x_(new uninitialised<T>[size]),
        y_(new uninitialised<T>[is_zipped<Reader> ? size : 0]),
        keep_(new uint8_t[size]) {}

  T* x() const { return reinterpret_cast<T*>(x_.get()); }
  T* y() const { return is_zipped<Reader> ? reinterpret_cast<T*>(y_.get()) : nullptr; }
  uint8_t* keep() const { return keep_.get(); }

 private:
  std::unique_ptr<uninitialised<T>[]> x_;
  std::unique_ptr<uninitialised<T>[]> y_;
  std::unique_ptr<uint8_t[]> keep_;
};

template <class Reader>
struct cpu_source {
  using T = value_of<Reader>;

  const Reader& reader;
  const uint8_t* mask;
  storage stored;
  const group_map& map;
  const cpu_parts& parts;
  bool skip_nan;
  bool has_fallback;

  int64_t offset(operand which, int64_t feature, int64_t position) const {
    return map.feature_offset(which, feature) + map.position_offset(which, position);
  }

  int64_t output_of(int64_t part, int64_t feature) const {
    return part * map.features.value + map.feature_offset(of_output, feature);
  }

  /// What argmin and argmax answer for a position.
  int64_t index_of(int64_t position) const { return parts.rows() != nullptr ? parts.rows()[position] : position; }

  /// Whether the values are in memory as they are wanted, and unmasked.
  bool is_plain() const { return is_in_memory<Reader> && stored.is_plain() && mask == nullptr; }

  /// Whether they also step through a dimension one by one.
  bool is_contiguous_in(const dimension& along) const {
    const bool second_agrees = !is_zipped<Reader> || along.stride[of_second] == 1;
    return is_plain() && along.stride[of_values] == 1 && second_agrees;
  }

  /// For values in memory: the addresses of one and of its second factor.
  std::pair<const T*, const T*> address(int64_t feature, int64_t position) const {
    if constexpr (!is_in_memory<Reader>) {
      return {};
    } else if constexpr (is_zipped<Reader>) {
      return {reader.first + offset(of_values, feature, position),
              reinterpret_cast<const T*>(reader.second) + offset(of_second, feature, position)};
    } else {
      return {reader + offset(of_values, feature, position), nullptr};
    }
  }

  /// Copies `count` positions to the buffer's places `at`, `at + step` and so on. It writes flags only for a mask.
  void copy(int64_t feature, int64_t position, int64_t count, const value_buffer<Reader>& to, int at, int step) const {
    const auto in_turn = [](int i) { return int64_t{i}; };
    for (const int64_t end = position + count; position < end;) {
      auto length = static_cast<int>(map.rest_of_run(position, end));
      if (const int32_t* rows = parts.rows()) {
        copy_line(feature, 0, map.run, length, to, at, step, [=](int i) { return int64_t{rows[position + i]}; });
      } else if (const int runs = short_runs_from(position, end); runs > length) {
        // Crosswise, a place of each at a time.
        for (int i = 0; i < length; ++i)
          copy_line(feature, position + i, map.outer[0], runs, to, at + i * step, step * length, in_turn);
        length *= runs;
      } else {
        copy_line(feature, position, map.run, length, to, at, step, in_turn);
      }
      position += length;
      at += length * step;
    }
  }

  /// Hands over positions of a group: in place if runs are long, and otherwise through a buffer.
  void read(int64_t feature, int64_t begin, int64_t end, const lone_group::sink& take) const {
    constexpr int size = 2048;
    const bool is_direct = is_contiguous_in(map.run) && parts.rows() == nullptr &&
                           (map.outer_reduced == 0 || map.run.extent.value >= size / 2);
    for (int64_t length = 0; is_direct && begin < end; begin += length) {
      length = map.rest_of_run(begin, end);
      const auto [x, y] = address(feature, begin);
      take({x, y, nullptr, length, begin});
    }
    if (begin == end) return;
    const value_buffer<Reader> buffer(static_cast<int>(least<int64_t>(end - begin, size)));
    for (; begin < end; begin += size) {
      const int64_t length = least<int64_t>(end - begin, size);
      copy(feature, begin, length, buffer, 0, 1);
      take({buffer.x(), buffer.y(), mask != nullptr ? buffer.keep() : nullptr, length, begin});
    }
  }

  /// Whether any of these positions takes part.
  bool has_values(int64_t feature, int64_t begin, int64_t end) const {
    constexpr int size = 64;
    const value_buffer<Reader> some(size);
    for (; begin < end; begin += size) {
      const int64_t length = least<int64_t>(end - begin, size);
      copy(feature, begin, length, some, 0, 1);
      for (int i = 0; i < length; ++i) {
        const bool has_nan = is_nan(some.x()[i]) || (is_zipped<Reader> && is_nan(some.y()[i]));
        if ((mask == nullptr || some.keep()[i] != 0) && !(skip_nan && has_nan)) return true;
      }
    }
    return false;
  }

 private:
  std::pair<const char*, const char*> address_in_bytes(int64_t first, [[maybe_unused]] int64_t second) const {
    if constexpr (is_zipped<Reader>) {
      return {reinterpret_cast<const char*>(reader.first) + first,
              reinterpret_cast<const char*>(reader.second) + second};
    } else {
      return {reinterpret_cast<const char*>(reader) + first, nullptr};
    }
  }

  /// How many short runs, from `position` up to `end`, lie whole along the next reduced dimension.
  int short_runs_from(int64_t position, int64_t end) const {
    if (map.outer_reduced == 0 || map.run.extent.value >= 16) return 0;
    const int64_t run = position / map.run.extent;
    if (run * map.run.extent.value != position) return 0;
    const divisor& extent = map.outer[0].extent;
    return static_cast<int>(least((end - position) / map.run.extent, (run / extent + 1) * extent.value - run));
  }

  template <class Row>
  void copy_line(int64_t feature, int64_t origin, const dimension along, int length, const value_buffer<Reader>& to,
                 int at, int step, Row row) const {
    const int64_t first = offset(of_values, feature, origin);
    const int64_t second = has_second<Reader> ? offset(of_second, feature, origin) : 0;
    T* const x = to.x() + at;
    const auto decode = [&](const void* origin, int64_t stride, bool is_swapped, T* into) {
      if constexpr (element<T>) {
        for (int i = 0; i < length; ++i) {
          into[i * step] = from_stored_bytes<T>(static_cast<const char*>(origin) + row(i) * stride, is_swapped);
        }
      }
    };
    if constexpr (is_in_memory<Reader>) {
      if (stored.has_byte_strides) {
        const auto [values, factors] = address_in_bytes(first, second);
        decode(values, along.stride[of_values], stored.is_swapped, x);
        if (is_zipped<Reader>) decode(factors, along.stride[of_second], stored.is_second_swapped, to.y() + at);
      }
    }
    for (int i = 0, left = stored.has_byte_strides ? 0 : length; i < left; ++i) {
      const int64_t here = first + row(i) * along.stride[of_values];
      const int64_t beside = second + row(i) * along.stride[of_second];
      if constexpr (is_zipped<Reader>) {
        std::construct_at(x + i * step, value_at(reader.first, here, here));
        std::construct_at(to.y() + at + i * step, detail::bit_cast<T>(value_at(reader.second, beside, beside)));
      } else {
        std::construct_at(x + i * step, value_at(reader, here, beside));
      }
    }
    if (mask == nullptr) return;
    const uint8_t* flags = mask + offset(of_mask, feature, origin);
    uint8_t* const keep = to.keep() + at;
    const bool excludes = stored.mask_excludes;
    for (int i = 0; i < length; ++i) keep[i * step] = (flags[row(i) * along.stride[of_mask]] != 0) != excludes ? 1 : 0;
  }
};

}  // namespace gridfold::detail
