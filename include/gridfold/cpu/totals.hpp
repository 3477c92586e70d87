// Exact totals on the CPU: threads total the parts of a long sequence, and the caller merges those in order.
#pragma once

#include <vector>

#include "gridfold/core/input.hpp"
#include "gridfold/cpu/decide.hpp"
#include "gridfold/cpu/loops.hpp"
#include "gridfold/ops/job.hpp"
#include "gridfold/plan/whole.hpp"
#include "gridfold/statistics/counts.hpp"
#include "gridfold/statistics/running_product.hpp"

namespace gridfold::detail {

/// The second array of a zip has an index of its own.
template <class Reader>
value_of<Reader> value_at(const Reader& reader, int64_t index, int64_t second) {
  if constexpr (std::same_as<Reader, const bool*>) {
    return reinterpret_cast<const uint8_t*>(reader)[index] != 0;
  } else if constexpr (!is_mapped<Reader>) {
    return reader[index];
  } else if constexpr (is_zipped<decltype(reader.from)>) {
    return reader.function(value_at(reader.from.first, index, index), value_at(reader.from.second, second, second));
  } else {
    return reader.function(value_at(reader.from, index, second));
  }
}

/// b comes after a.
template <class Statistic, class Job>
void merge_on_cpu(const Job& job, typename Statistic::total& a, const typename Statistic::total& b) {
  if constexpr (summed<Statistic>) {
    a.merge(b);
  } else if constexpr (folded<Statistic>) {
    a = job.template statistic<Statistic>().combine(a, b);
  } else {
    a = Statistic::merge(a, b);
  }
}

template <class Job, class Statistics = typename Job::statistics>
class cpu_totals;

template <class Job, class... Statistics>
class cpu_totals<Job, type_list<Statistics...>> {
  using T = typename Job::value;
  using encoding = typename Job::encoding;
  static constexpr bool has_fold = (folded<Statistics> || ...);
  static constexpr bool has_built_in = (!folded<Statistics> || ...);

 public:
  /// Values that must be computed or selected first pass through a buffer of this many, which stays in cache.
  static constexpr int buffer_size = 2048;

  cpu_totals(const Job& job, bool may_round) : job_(&job), of_(job.no_totals()), may_round_(may_round) {}

  /// Takes the values from `begin` up to `end`, whose indices are `shift` more. They must follow those taken so far.
  template <class Reader>
  void add(const input<Reader>& values, int64_t begin, int64_t end, int64_t shift = 0) {
    const selection& select = values.select;
    if (select.mask_is_scalar && begin < end && *select.mask == 0) return;
    const uint8_t* mask = select.mask_is_scalar ? nullptr : select.mask;
    while (begin < end) {
      const int64_t stop = least(begin + chunk::max_size - unsettled_, end);
      if (mask != nullptr || !add_in_place(values.reader, begin, stop, shift)) {
        for (int64_t first = begin; first < stop; first += buffer_size) {
          add_through_buffer(values.reader, {first, static_cast<int>(least<int64_t>(stop - first, buffer_size)), mask},
                             shift);
        }
      }
      unsettled_ += stop - begin;
      if (unsettled_ == chunk::max_size) settle();
      begin = stop;
    }
  }

  void settle() {
    const auto one = [&]<class Statistic>(type_list<Statistic>) {
      if constexpr (summed<Statistic>) get<Statistic>(of_).finite.settle();
    };
    (one(type_list<Statistics>{}), ...);
    unsettled_ = 0;
  }

  /// Of settled totals.
  void merge(const cpu_totals& later) {
    (merge_on_cpu<Statistics>(*job_, get<Statistics>(of_), get<Statistics>(later.of_)), ...);
    rounding_.merge(later.rounding_);
  }

  const typename Job::totals& so_far() const { return of_; }

  /// False, with nothing written, if it rounded and that left a result in doubt.
  bool try_finish() {
    settle();
    if (!rounding_.is_exact() && !is_decided(*job_, of_, rounding_)) return false;
    job_->finish(of_);
    return true;
  }

 private:
  /// False if the values do not lie in memory as the vector loops want them.
  template <class Reader>
  bool add_in_place(const Reader& reader, int64_t begin, int64_t end, int64_t shift) {
    if constexpr (has_fold || !is_in_memory<Reader>) {
      return false;
    } else if constexpr (is_zipped<Reader>) {
      add_built_in({reader.first + begin, reader.second + begin, end - begin, begin + shift, nullptr});
      return true;
    } else {
      add_built_in({reader + begin, nullptr, end - begin, begin + shift, nullptr});
      return true;
    }
  }

  /// The values of a stretch that a mask keeps.
  struct kept_values {
    kept_values(int64_t first_index, int size, const uint8_t* mask)
        : first(first_index), count(size), is_masked(mask != nullptr) {
      if (!is_masked) return;
      count = 0;
      for (int i = 0; i < size; ++i) {
        offsets[count] = static_cast<uint16_t>(i);
        count += mask[first + i] != 0 ? 1 : 0;
      }
    }

    template <class From, class Use>
    void for_each(const From& reader, Use use) const {
      if (is_masked) {
        for (int i = 0; i < count; ++i) use(i, value_at(reader, first + offsets[i], first + offsets[i]));
      } else {
        for (int i = 0; i < count; ++i) use(i, value_at(reader, first + i, first + i));
      }
    }

    template <class From>
    void copy(const From& reader, encoding* to) const {
      for_each(reader, [=](int i, auto value) { to[i] = detail::bit_cast<encoding>(value); });
    }

    int64_t first;
    int count;
    bool is_masked;
    uint16_t offsets[buffer_size];
  };

  template <class Reader>
  void add_through_buffer(const Reader& reader, const kept_values& kept, int64_t shift) {
    const auto fold = [&](int /*i*/, const T& value) { (fold_in<Statistics>(value), ...); };
    if constexpr (has_built_in) {
      encoding x[buffer_size];
      [[maybe_unused]] encoding y[is_zipped<Reader> ? buffer_size : 1];
      if constexpr (is_zipped<Reader>) {
        kept.copy(reader.first, x);
        kept.copy(reader.second, y);
      } else {
        kept.copy(reader, x);
      }
      add_built_in({x, is_zipped<Reader> ? y : nullptr, kept.count, kept.first + shift,
                    kept.is_masked ? kept.offsets : nullptr});
      for (int i = 0; has_fold && i < kept.count; ++i) fold(i, detail::bit_cast<T>(x[i]));
    } else {
      kept.for_each(reader, fold);
    }
  }

  void add_built_in(const chunk& values) {
    add_chunk(
        values, job_->settings,
        {total_if_wanted<sum_statistic>(), total_if_wanted<products_statistic>(), total_if_wanted<extremes_statistic>(),
         total_if_wanted<counts_statistic>(), total_if_wanted<running_product_statistic>(),
         total_if_wanted<exponentials_statistic>(), may_round_ ? &rounding_ : nullptr});
  }

  template <template <class> class Statistic>
  void* total_if_wanted() {
    if constexpr (Job::statistics::template contains<Statistic<encoding>>) {
      return &get<Statistic<encoding>>(of_);
    } else {
      return nullptr;
    }
  }

  template <class Statistic>
  void fold_in(const T& value) {
    if constexpr (folded<Statistic>) {
      if (job_->settings.skip_nan && is_nan(value)) return;
      merge_on_cpu<Statistic>(*job_, get<Statistic>(of_), static_cast<typename Statistic::total>(value));
    }
  }

  const Job* job_;
  typename Job::totals of_;
  error_bound rounding_;
  int64_t unsettled_ = 0;
  bool may_round_;
};

/// Writes a job's results for a sequence of `size` values. `add(totals, begin, end)` gives some of them to a
/// `cpu_totals`, and may be called by many threads, and again.
template <class Job>
void reduce_sequence(const cpu& executor, int64_t size, Job job,
                     const std::type_identity_t<std::function<void(cpu_totals<Job>&, int64_t, int64_t)>>& add) {
  const cpu_plan plan = plan_on_cpu(size, sizeof(typename Job::value));
  const auto add_watched = [&](cpu_totals<Job>& totals, int64_t begin, int64_t end) {
    for (; begin < end; begin += values_between_polls) {
      if (executor.watcher != nullptr) executor.watcher->poll();
      add(totals, begin, least(begin + values_between_polls, end));
    }
  };
  const auto attempt = [&](bool rounds) {
    cpu_totals<Job> all(job, rounds);
    if (plan.parts == 1) {
      add_watched(all, 0, size);
      return all.try_finish();
    }
    std::vector<cpu_totals<Job>> parts(plan.parts, all);
    for_each_part(executor, plan.parts, [&](int part) {
      cpu_totals<Job> mine = all;
      add_watched(mine, part * plan.part_size, least((part + 1) * plan.part_size, size));
      mine.settle();
      parts[part] = mine;
    });
    for (int part = 1; part < plan.parts; ++part) parts[0].merge(parts[part]);
    return parts[0].try_finish();
  };

  second_pass handover{};
  job.settings.handover = &handover;
  // For a short sum, checking that rounding did no harm would take longer than not rounding.
  const bool may_round = size > 512 || Job::statistics::template contains<products_statistic<typename Job::encoding>>;
  if (!attempt(may_round)) attempt(false);
  if (!handover.is_needed) return;
  job = second_pass_of(job);
  attempt(false);
}

}  // namespace gridfold::detail
