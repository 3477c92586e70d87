// A panel's rows, as the vector loops want them: in place if memory holds them so, and otherwise through a buffer.
#pragma once

#include <algorithm>
#include <span>

#include "gridfold/cpu/source.hpp"
#include "gridfold/plan/panels.hpp"

namespace gridfold::detail {

/// How far each column of a bundle lies from its first. Empty if the plan has no bundles.
inline std::vector<int64_t> bundle_offsets(const group_map& map, const panel_plan& plan, operand which) {
  std::vector<int64_t> offsets(plan.is_bundled ? least<int64_t>(plan.width, plan.line) : 0);
  for (int c = 0; c < std::ssize(offsets); ++c) offsets[c] = map.feature_offset(which, c);
  return offsets;
}

/// The rows that it returns last until it is asked for more.
template <class Reader>
class panel_reader {
  using T = value_of<Reader>;

 public:
  /// A regular panel's first column.
  struct site {
    int64_t part;
    int64_t feature;
    int width;
  };

  struct column {
    int64_t part;
    int64_t feature;
    int64_t begin;
    int length;
  };

  panel_reader(const cpu_source<Reader>& source, const panel_plan& plan)
      : source_(source),
        map_(source.map),
        is_bundled_(plan.is_bundled),
        value_offsets_(bundle_offsets(map_, plan, of_values)) {
    if constexpr (is_zipped<Reader>) second_offsets_ = bundle_offsets(map_, plan, of_second);
  }

  /// Whether memory holds a panel's rows as they are.
  bool lies_in_rows() const {
    return !is_bundled_ && source_.is_contiguous_in(map_.across) &&
           (!is_zipped<Reader> || map_.run.stride[of_second] == map_.run.stride[of_values]);
  }

  /// Of a regular panel: one or more of the positions up to `end`.
  panel rows_of(const site& at, int64_t position, int64_t end) const {
    const bool is_gathered = source_.parts.rows() != nullptr;
    if (lies_in_rows() && !is_gathered) {
      const int most = at.width >= 512 && value_bytes >= 8 ? 8 : 16;
      const auto rows = static_cast<int>(least<int64_t>(map_.rest_of_run(position, end), most));
      const auto [x, y] = source_.address(at.feature, position);
      const int64_t stride = map_.run.stride[of_values];
      return {x, y, nullptr, stride, rows, at.width, position, 16 * stride * value_bytes};
    }
    const int most = buffer_size / at.width;
    auto rows = static_cast<int>(least<int64_t>(end - position, most));
    int64_t ahead = 0;
    if (lies_in_rows()) {
      for (int row = 0; row < rows; ++row) copy_row(at, position + row, row * at.width);
    } else if (is_bundled_ && source_.is_plain()) {
      for (int row = 0; row < rows; ++row) copy_bundle(at, position + row, row * at.width);
    } else if (element<T> && !is_gathered && source_.is_contiguous_in(map_.run)) {
      // Short runs share the buffer.
      rows = 0;
      do {
        const auto length = static_cast<int>(least<int64_t>(map_.rest_of_run(position + rows, end), most - rows));
        ahead = transpose(at, position + rows, length, rows * at.width);
        rows += length;
      } while (rows + map_.run.extent.value <= most && position + rows < end);
    } else {
      for (int c = 0; c < at.width; ++c) source_.copy(at.feature + c, position, rows, buffer_, c, at.width);
    }
    return {buffer_.x(), buffer_.y(), source_.mask != nullptr ? buffer_.keep() : nullptr, at.width, rows, at.width,
            position,    ahead};
  }

  /// Of columns of any lengths: one or more rows, from `first_row` up to `end`.
  panel rows_of(std::span<const column> all, int first_row, int end) const {
    const auto width = static_cast<int>(all.size());
    const int rows = least(buffer_size / width, end - first_row);
    uint8_t* const keep = buffer_.keep();
    std::fill_n(keep, rows * width, 0);
    const bool is_plain = !is_zipped<Reader> && source_.is_contiguous_in(map_.run) && map_.outer_reduced == 0 &&
                          source_.parts.rows() == nullptr;
    for (int c = 0; c < width; ++c) {
      const int count = greatest(least(all[c].length - first_row, rows), 0);
      for (int row = 0; row < count; ++row) keep[row * width + c] = 1;
      if (!is_plain) {
        source_.copy(all[c].feature, all[c].begin + first_row, count, buffer_, c, width);
      } else if (count > 0) {
        const T* const from = source_.address(all[c].feature, all[c].begin + first_row).first;
        T* const to = buffer_.x() + c;
        for (int row = 0; row < count; ++row) std::memcpy(to + row * width, from + row, sizeof(T));
      }
    }
    return {buffer_.x(), buffer_.y(), keep, width, rows, width, first_row};
  }

 private:
  /// Copies a row that keys have put out of order to the buffer, from `place` on, and asks for a later one.
  void copy_row(const site& at, int64_t position, int place) const {
    const auto copy = [bytes = at.width * value_bytes](const T* from, const T* later, T* to) {
      for (int64_t byte = 0; byte < bytes; byte += 64) __builtin_prefetch(reinterpret_cast<const char*>(later) + byte);
      std::memcpy(to, from, bytes);
    };
    const auto [x, y] = source_.address(at.feature, source_.index_of(position));
    const auto later = source_.address(at.feature, source_.index_of(least(position + 8, map_.length - 1)));
    copy(x, later.first, buffer_.x() + place);
    if (y != nullptr) copy(y, later.second, buffer_.y() + place);
  }

  /// Copies a row of a bundle to the buffer, from `place` on.
  void copy_bundle(const site& at, int64_t position, int place) const {
    const auto copy = [width = at.width](const T* from, const int64_t* offsets, T* to) {
      for (int c = 0; c < width; ++c) std::memcpy(to + c, from + offsets[c], sizeof(T));
    };
    const auto [x, y] = source_.address(at.feature, position);
    copy(x, value_offsets_.data(), buffer_.x() + place);
    if (y != nullptr) copy(y, second_offsets_.data(), buffer_.y() + place);
  }

  /// Makes part of a run the buffer's rows from `place` on. Returns how far from the buffer to fetch ahead.
  int64_t transpose(const site& at, int64_t position, int rows, int place) const {
    const auto [x, y] = source_.address(at.feature, position);
    loops_.transpose(sizeof(T), x, map_.across.stride[of_values], at.width, rows, buffer_.x() + place);
    if (y != nullptr)
      loops_.transpose(sizeof(T), y, map_.across.stride[of_second], at.width, rows, buffer_.y() + place);
    // If the runs lie end to end, so do the panels: this much of the next is fetched while these rows are added.
    const int64_t run = map_.run.extent.value;
    if (map_.across.stride[of_values] != run || place > 0) return 0;
    return reinterpret_cast<intptr_t>(x) - reinterpret_cast<intptr_t>(buffer_.x()) +
           (run * at.width + position % run * (at.width - 1)) * value_bytes;
  }

  static constexpr int64_t value_bytes = sizeof(T);
  static constexpr int buffer_size = sizeof(T) <= 64 ? panel_values : panel_totals::max_width;

  const cpu_source<Reader>& source_;
  const group_map& map_;
  const panel_loops& loops_ = best_panel_loops();
  bool is_bundled_;
  std::vector<int64_t> value_offsets_;
  std::vector<int64_t> second_offsets_;
  value_buffer<Reader> buffer_{buffer_size};
};

}  // namespace gridfold::detail
