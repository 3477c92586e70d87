// A chunk's exact totals on the CPU. Threads take blocks of a few neighbouring groups and a piece of their values.
#include "accumulator/accumulation.hpp"
#include "families.hpp"
#include "gridfold/cpu/groups.hpp"

namespace gridfold::detail {
namespace {

/// A block's columns take turns at so many rows, which stay in the cache meanwhile. They are not a power of two, whose
/// multiples would compete for its sets.
constexpr int block_width = 64;
constexpr int64_t rows_in_turn = 7 * 64;

struct block {
  int64_t feature;
  int width;
  int64_t begin;
  int64_t end;
  int64_t* words;  ///< Of the piece, for all groups.
};

template <class Reader>
class block_reader {
  using T = value_of<Reader>;

 public:
  block_reader(const cpu_source<Reader>& source, const state_layout& layout, const block& mine, watcher* watching)
      : source_(source), layout_(layout), block_(mine), watcher_(watching) {}

  template <class Job>
  void total(Job job) const {
    if constexpr (Job::has_second_pass) {
      total_around_peaks(job);
    } else {
      put(read<Job>([&](int /*column*/) -> const Job& { return job; }), typename Job::statistics{});
    }
  }

 private:
  template <class Job, class JobOf>
  std::vector<cpu_totals<Job>> read(JobOf job_of) const {
    std::vector<cpu_totals<Job>> totals;
    totals.reserve(block_.width);
    for (int c = 0; c < block_.width; ++c) totals.emplace_back(job_of(c), false);
    for_each_stretch([&](int c, const stretch& next) { add_stretch(totals[c], next); });
    for (cpu_totals<Job>& each : totals) each.settle();
    return totals;
  }

  void for_each_stretch(const std::function<void(int, const stretch&)>& take) const {
    const group_map& map = source_.map;
    const bool takes_turns = block_.width > 1 && map.run.stride[of_values] != 1;
    const int64_t step = takes_turns ? rows_in_turn : values_between_polls / block_.width;
    const bool lies_in_rows = takes_turns && map.outer_kept == 0 && source_.is_contiguous_in(map.across);
    const value_buffer<Reader> columns(lies_in_rows ? block_.width * least(step, block_.end - block_.begin) : 0);
    for (int64_t begin = block_.begin; begin < block_.end; begin += step) {
      if (watcher_ != nullptr) watcher_->poll();
      const int64_t rows = least(step, block_.end - begin);
      if (lies_in_rows) transpose(begin, static_cast<int>(rows), columns);
      for (int c = 0; c < block_.width; ++c) {
        if (lies_in_rows) {
          take(c, {columns.x() + c * rows, is_zipped<Reader> ? columns.y() + c * rows : nullptr, nullptr, rows, begin});
        } else {
          source_.read(block_.feature + c, begin, begin + rows, [&](const stretch& next) { take(c, next); });
        }
      }
    }
  }

  void transpose(int64_t first_row, int rows, const value_buffer<Reader>& to) const {
    const auto [x, y] = source_.address(block_.feature, first_row);
    const int64_t* const stride = source_.map.run.stride;
    best_panel_loops().transpose(sizeof(T), x, stride[of_values], rows, block_.width, to.x());
    if (y != nullptr) best_panel_loops().transpose(sizeof(T), y, stride[of_second], rows, block_.width, to.y());
  }

  state_sink sink(int column) const {
    return {block_.words + source_.output_of(0, block_.feature + column) * layout_.words, layout_};
  }

  template <class Job, class... Statistics>
  void put(const std::vector<cpu_totals<Job>>& totals, type_list<Statistics...> /*statistics*/) const {
    for (int c = 0; c < block_.width; ++c) (sink(c).template put<Statistics>(get<Statistics>(totals[c].so_far())), ...);
  }

  template <class Job>
  void total_around_peaks(Job job) const {
    using extremes = extremes_statistic<T>;
    using finder = detail::job<T, max>;
    const finder finds_peak = make_job<T>(layout_.type, layout_.skip_nan, task<max>{});
    const auto ends = read<finder>([&](int /*column*/) -> const finder& { return finds_peak; });
    put(ends, type_list<extremes>{});

    job.settings.is_second_pass = true;
    std::vector jobs(block_.width, job);
    second_pass peaks[block_width];
    const auto sums = read<Job>([&](int c) -> const Job& {
      peaks[c] = {ordering<T>(layout_.type).value(get<extremes>(ends[c].so_far()).highest), true};
      jobs[c].settings.handover = &peaks[c];
      return jobs[c];
    });
    for (int c = 0; c < block_.width; ++c) sink(c).put_exponentials(get<exponentials_statistic<T>>(sums[c].so_far()));
  }

  const cpu_source<Reader>& source_;
  const state_layout& layout_;
  const block& block_;
  watcher* watcher_;
};

}  // namespace

std::vector<int64_t> total_on_cpu(const cpu& executor, const state_layout& layout, const dynamic::groups& chunk) {
  cpu_call call(executor, {true, nullptr}, chunk.stored);
  const dynamic::array& values = chunk.values;
  const group_map map =
      map_groups(chunk.shape, chunk.by, {layout.has_pairs, values.select.has_flag_per_value(), layout.has_indices});
  const cpu_parts parts(chunk.by, map, call.faults());

  // Nothing here depends on the number of threads, so a product's bits do not either.
  const int64_t blocks = divide_up<int64_t>(map.groups(), block_width);
  const int64_t tasks = plan_on_cpu(values.size, size_of(values.type)).parts;
  const int64_t piece_length =
      divide_up(divide_up(map.length, greatest<int64_t>(tasks / blocks, 1)), rows_in_turn) * rows_in_turn;
  const int64_t pieces = divide_up(map.length, piece_length);
  const int64_t words = map.groups() * layout.words;
  std::vector<int64_t> totals(pieces * words);

  visit_encoding(values.type, [&]<class T>(std::type_identity<T>) {
    for_each_job<T>(values.type, layout.skip_nan, requests_for(layout),
                    [&]<bool Paired>(const auto& job, std::bool_constant<Paired>) {
                      const auto typed = input_of<T, Paired>(values);
                      call.check_input(typed);
                      const cpu_source<decltype(typed.reader)> source{
                          typed.reader, typed.select.mask, chunk.stored, map, parts, layout.skip_nan, false};
                      const int64_t each = divide_up(blocks * pieces, tasks);
                      for_each_part(executor, static_cast<int>(divide_up(blocks * pieces, each)), [&](int task) {
                        for (int64_t i = task * each; i < least((task + 1) * each, blocks * pieces); ++i) {
                          const int64_t feature = i % blocks * block_width;
                          const int64_t begin = i / blocks * piece_length;
                          const block mine{feature,
                                           static_cast<int>(least<int64_t>(map.groups() - feature, block_width)), begin,
                                           least(begin + piece_length, map.length), &totals[i / blocks * words]};
                          block_reader(source, layout, mine, executor.watcher).total(job);
                        }
                      });
                    });
  });

  for (int64_t piece = 1; piece < pieces; ++piece)
    merge_words(layout, std::span(totals).first(words), &totals[piece * words], 0);
  totals.resize(words);
  if (pieces > 1) make_canonical(layout, totals);
  return totals;
}

}  // namespace gridfold::detail
