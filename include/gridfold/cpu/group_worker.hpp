// One thread's part in the CPU's traversal of groups: filling panels, and reducing alone the groups that are too long
// for one or that it leaves in doubt.
#pragma once

#include <algorithm>
#include <span>

#include "gridfold/cpu/panel_reader.hpp"

namespace gridfold::detail {

template <class Reader>
class group_worker {
  using T = value_of<Reader>;
  using site = typename panel_reader<Reader>::site;
  using column = typename panel_reader<Reader>::column;

 public:
  group_worker(const cpu_source<Reader>& source, const panel_plan& plan, std::unique_ptr<columns> of_job,
               watcher* watching)
      : source_(source),
        map_(source.map),
        plan_(plan),
        reader_(source, plan),
        columns_(std::move(of_job)),
        watcher_(watching),
        result_offsets_(bundle_offsets(map_, plan, of_output)) {
    // They are all different, so if they rise to this they are adjacent.
    if (plan.is_bundled && std::ranges::is_sorted(result_offsets_) &&
        result_offsets_.back() == std::ssize(result_offsets_) - 1)
      result_offsets_.clear();
  }

  status faults() const { return columns_->faults; }

  /// Those that it set aside, for many threads to share.
  const std::vector<int64_t>& large_groups() const { return large_groups_; }

  void reduce_panel(int64_t index) {
    if (plan_.is_alone) return reduce_or_set_aside(index);
    if (!plan_.is_regular) return reduce_irregular(index * plan_.width);
    add_piece(index, 0);
    conclude_regular(index);
  }

  /// Of a regular panel.
  void add_piece(int64_t index, int piece) {
    const site at = site_of(index);
    const int64_t first = source_.parts.begin(at.part);
    const int64_t length = source_.parts.end(at.part) - first;
    const int64_t each = plan_.pieces == 1 ? length : divide_up<int64_t>(length, plan_.pieces);
    const int64_t begin = first + least(piece * each, length);
    const int64_t end = first + least((piece + 1) * each, length);
    if (plan_.folds > 1 && reader_.lies_in_rows()) return add_folded(at.width, begin, end);
    columns_->fill(at.width, length, [&] {
      for (int64_t position = begin; position < end;) position += add(reader_.rows_of(at, position, end));
    });
    if (source_.parts.rows() == nullptr) return;
    columns_->renumber(at.width, [&](int /*c*/, int64_t position) { return source_.index_of(position); });
  }

  void merge_piece(int64_t index, const group_worker& later) {
    for (int c = 0, width = site_of(index).width; c < width; ++c) columns_->merge(c, *later.columns_, c);
  }

  void conclude_regular(int64_t index) {
    const site at = site_of(index);
    conclude(at.width,
             {source_.output_of(at.part, at.feature), map_.across.stride[of_output],
              result_offsets_.empty() ? nullptr : result_offsets_.data()},
             [&](int c) { return at.part * map_.features.value + at.feature + c; });
  }

  void reduce_alone(const cpu& executor, int64_t group) const {
    const int64_t part = group / map_.features;
    const struct {
      int64_t feature;
      int64_t first;
    } at{group - part * map_.features.value, source_.parts.begin(part)};
    const int64_t last = source_.parts.end(part);
    const auto read = [this, &at](int64_t begin, int64_t end, const lone_group::sink& take) {
      source_.read(at.feature, at.first + begin, at.first + end, take);
    };
    columns_->reduce_alone(executor, {source_.output_of(part, at.feature), last - at.first, read, source_.parts.rows(),
                                      source_.has_fallback && !source_.has_values(at.feature, at.first, last)});
  }

 private:
  site site_of(int64_t index) const {
    const int64_t line = plan_.line;
    const int64_t within = index % plan_.panels_in_line * plan_.width;
    const int64_t group = index / plan_.panels_in_line * line + within;
    const int64_t part = group / map_.features;
    return {part, group - part * map_.features.value, static_cast<int>(least<int64_t>(line - within, plan_.width))};
  }

  /// Returns the number of rows.
  int add(const panel& values) {
    until_poll_ -= int64_t{values.rows} * values.width;
    if (until_poll_ < 0 && watcher_ != nullptr) {
      watcher_->poll();
      until_poll_ = values_between_polls;
    }
    columns_->add(values);
    return values.rows;
  }

  template <class GroupOf>
  void conclude(int width, output_places places, GroupOf group_of) {
    uint8_t in_doubt[panel_totals::max_width];
    std::fill_n(in_doubt, width, 0);
    if (!columns_->conclude(width, places, in_doubt)) return;
    for (int c = 0; c < width; ++c) {
      if (in_doubt[c] != 0) reduce_or_set_aside(group_of(c));
    }
  }

  void reduce_or_set_aside(int64_t group) {
    const int64_t part = group / map_.features;
    const int64_t bytes = (source_.parts.end(part) - source_.parts.begin(part)) * sizeof(T);
    bytes >= 4 << 20 ? large_groups_.push_back(group) : reduce_alone({1, watcher_}, group);
  }

  void add_folded(int line, int64_t begin, int64_t end) {
    const int folds = plan_.folds;
    const int width = line * folds;
    columns_->fill(width, end - begin, [&] {
      for (int64_t position = begin; position < end;) {
        const auto rows = static_cast<int>(least<int64_t>((end - position) / folds, 32));
        const auto [x, y] = source_.address(0, position);
        const int used = rows > 0 ? width : static_cast<int>(end - position) * line;
        add({x, y, nullptr, width, greatest(rows, 1), used, (position - begin) / folds, 16 * width * value_bytes});
        position += greatest(rows, 1) * int64_t{folds};
      }
    });
    columns_->renumber(width, [&](int c, int64_t row) { return begin + row * folds + c / line; });
    for (int c = line; c < width; ++c) columns_->merge(c % line, *columns_, c);
  }

  /// A panel has as many rows as its longest column. So those of over twice the mean wait for another.
  void reduce_irregular(int64_t first) {
    const int64_t last = least(first + plan_.width, source_.parts.count() * map_.features.value);
    chosen_.clear();
    for (int64_t group = first; group < last; ++group) {
      const int64_t part = group / map_.features;
      const int64_t begin = source_.parts.begin(part);
      const int64_t length = source_.parts.end(part) - begin;
      if (length > longest_among_unequal) {
        reduce_or_set_aside(group);
      } else {
        chosen_.push_back({part, group - part * map_.features.value, begin, static_cast<int>(length)});
      }
    }
    for (std::span<column> left = chosen_; !left.empty();) {
      int64_t values = 0;
      for (const column& each : left) values += each.length;
      const int64_t most = 2 * values / std::ssize(left) + 8;
      const auto waiting = std::ranges::partition(left, [=](const column& each) { return each.length <= most; });
      const std::span<const column> now = left.first(left.size() - waiting.size());
      reduce_ragged(now, std::ssize(now) == last - first && map_.outer_kept == 0);
      left = left.last(waiting.size());
    }
  }

  void reduce_ragged(std::span<const column> all, bool are_adjacent) {
    const auto width = static_cast<int>(all.size());
    const int longest = std::ranges::max(all, {}, &column::length).length;
    columns_->fill(width, longest, [&] {
      for (int row = 0; row < longest;) row += add(reader_.rows_of(all, row, longest));
    });
    columns_->renumber(width, [&](int c, int64_t row) { return source_.index_of(all[c].begin + row); });
    int64_t places[panel_totals::max_width];
    for (int c = 0; c < width; ++c) places[c] = source_.output_of(all[c].part, all[c].feature);
    conclude(width, are_adjacent ? output_places{places[0], 1} : output_places{0, 1, places},
             [&](int c) { return all[c].part * map_.features.value + all[c].feature; });
  }

  static constexpr int64_t value_bytes = sizeof(T);

  const cpu_source<Reader>& source_;
  const group_map& map_;
  const panel_plan& plan_;
  panel_reader<Reader> reader_;
  std::unique_ptr<columns> columns_;
  watcher* watcher_;
  int64_t until_poll_ = 0;
  std::vector<int64_t> result_offsets_;  ///< Of a bundle, unless its results are adjacent.
  std::vector<column> chosen_;
  std::vector<int64_t> large_groups_;
};

}  // namespace gridfold::detail
