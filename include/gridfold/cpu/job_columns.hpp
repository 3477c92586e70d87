// All of a job's statistics for the columns of a panel, and the results that they settle.
#pragma once

#include "gridfold/cpu/columns.hpp"
#include "gridfold/cpu/totals.hpp"
#include "gridfold/ops/summary.hpp"

namespace gridfold::detail {

template <class Job>
void add_stretch(cpu_totals<Job>& all, const stretch& next) {
  using T = typename Job::value;
  const auto* values = static_cast<const T*>(next.values);
  if constexpr (Job::has_pairs) {
    all.add(input<zipped<const T*, const T*>>{{values, static_cast<const T*>(next.second)}, next.size, {next.keep}}, 0,
            next.size, next.first);
  } else {
    all.add(input<const T*>{values, next.size, {next.keep}}, 0, next.size, next.first);
  }
}

template <class Job, class Statistics = typename Job::statistics>
class job_columns;

template <class Job, class... Statistics>
class job_columns<Job, type_list<Statistics...>> final : public columns {
  using T = typename Job::value;
  using encoding = typename Job::encoding;
  using extremes = extremes_statistic<encoding>;
  using counts = counts_statistic<encoding>;
  using product = running_product_statistic<encoding>;
  using summary = group_summary<Job>;

  template <class Statistic>
  static constexpr bool has = Job::statistics::template contains<Statistic>;

  static constexpr bool has_census = (!folded<Statistics> || ...);
  static constexpr bool has_folds = (folded<Statistics> || ...);

 public:
  explicit job_columns(const Job& job)
      : columns({has<sum_statistic<encoding>>, has<products_statistic<encoding>>, Job::has_second_pass, has<extremes>,
                 has<counts>, has<product>}),
        job_(job) {
    job_.faults = &faults;
  }

  void add(const panel& values) override {
    if constexpr (has_census) loops().add(totals(), values, job_.settings);
    for (int row = 0; has_folds && row < values.rows; ++row) {
      for (int c = 0; c < values.width; ++c) {
        const int64_t at = row * values.stride + c;
        if (values.keep != nullptr && values.keep[at] == 0) continue;
        T value = value_at(static_cast<const T*>(values.values), at, at);
        if constexpr (std::same_as<T, uint8_t>) value = job_.settings.type == dtype::boolean ? value != 0 : value;
        if (!job_.settings.skip_nan || !is_nan(value)) (fold_one<Statistics>(get<Statistics>(folds_[c]), value), ...);
      }
    }
  }

  bool conclude(int width, output_places places, uint8_t* in_doubt) override {
    bool any = false;
    job_.for_each_task([&](const auto& task) {
      if (task.to.address != nullptr) any |= conclude_task(task, width, places, in_doubt);
    });
    return any;
  }

  void reduce_alone(const cpu& executor, const lone_group& group) override {
    Job one = job_;
    one.edit_tasks([&](auto& task) {
      if (task.to.address != nullptr) task.to = writer_at(task, group.output, nullptr).to;
    });
    reduce_sequence(executor, group.size, one, [&](cpu_totals<Job>& all, int64_t begin, int64_t end) {
      group.read(begin, end, [&](const stretch& next) { add_stretch(all, next); });
    });
    one.for_each_task([&]<class Operation>(const task<Operation>& task) {
      if constexpr (!folded<Operation>) {
        if (task.to.address == nullptr) return;
        const result_writer out{task.to, nullptr};
        if (group.falls_back && takes_if_empty(Operation::id)) return out.put_bits(task.when_empty);
        if (!wants_index<Operation> || group.rows == nullptr) return;
        if (const auto position = from_bytes<int64_t>(task.to.address); position >= 0)
          out.put_bits(group.rows[position]);
      }
    });
  }

 protected:
  void clear([[maybe_unused]] int width) override {
    if constexpr (has_folds) folds_.assign(width, summary::of(census{}, identity<Statistics>()...));
  }

  void merge_folds(int to, const columns& later, int from) override {
    const auto one = [&]<class Statistic>(type_list<Statistic>) {
      if constexpr (folded<Statistic>) {
        const summary& next = static_cast<const job_columns&>(later).folds_[from];
        merge_on_cpu<Statistic>(job_, get<Statistic>(folds_[to]), get<Statistic>(next));
      }
    };
    (one(type_list<Statistics>{}), ...);
  }

 private:
  template <class Statistic>
  auto identity() const {
    if constexpr (summed<Statistic>) {
      return enclosed{};
    } else {
      return job_.template statistic<Statistic>().identity();
    }
  }

  template <class Statistic, class Total>
  void fold_one(Total& total, const T& value) const {
    if constexpr (folded<Statistic>) {
      merge_on_cpu<Statistic>(job_, total, static_cast<Total>(value));
    }
  }

  /// The total of a statistic that needs no rounding.
  template <class Statistic>
  auto totals_of(type_list<Statistic> /*statistic*/, int c) const {
    using result = record<entry<Statistic, typename Statistic::total>>;
    [[maybe_unused]] const int64_t nans = job_.settings.skip_nan ? 0 : static_cast<int64_t>(totals().nans[c]);
    if constexpr (std::same_as<Statistic, extremes>) {
      return result{extremes_of<encoding>(c)};
    } else if constexpr (std::same_as<Statistic, counts>) {
      return result{
          {static_cast<int64_t>(totals().numbers[c]) + nans, static_cast<int64_t>(totals().nonzero[c]) + nans}};
    } else if constexpr (float_element<encoding>) {
      return result{nans != 0 ? float_product{__builtin_nan(""), 0} : totals().real_product[c]};
    } else {
      return result{totals().whole_product[c]};
    }
  }

  template <class Operation>
  bool try_census(const task<Operation>& task, int c, const result_writer& out) const {
    const census counted{static_cast<int64_t>(totals().numbers[c]), static_cast<int64_t>(totals().nans[c])};
    return put_from_census(task, counted, job_.settings.skip_nan, out);
  }

  template <class Operation>
  bool conclude_task(const task<Operation>& task, int width, output_places places, uint8_t* in_doubt) const {
    if constexpr (on_sums<Operation> && !std::same_as<Operation, count> && !std::same_as<Operation, nans>) {
      return conclude_sums(task, width, places, in_doubt);
    }
    // With the type of a result known here, the loop loses its branches on that.
    if constexpr (!folded<Operation>) {
      constexpr dtype usual = dtype_of<default_result<Operation::yields, encoding>>;
      if (task.to.type == usual) return conclude_each(task, usual, width, places, in_doubt);
    }
    return conclude_each(task, task.to.type, width, places, in_doubt);
  }

  /// The task is a copy, which no store to a result can change.
  template <class Operation>
  [[gnu::always_inline]] bool conclude_each(task<Operation> task, dtype type, int width, output_places places,
                                            uint8_t* in_doubt) const {
    task.to.type = type;
    bool any = false;
    for (int c = 0; c < width; ++c) {
      const result_writer out = writer_at(task, places[c], job_.faults);
      if (try_census(task, c, out)) continue;
      if constexpr (std::same_as<Operation, logsumexp>) {
        if (!loops().decide_logsumexp(totals(), c, job_.settings, out.to)) any = (in_doubt[c] = 1) != 0;
      } else if constexpr (folded<Operation>) {
        task.op.template finish<encoding>(folds_[c], job_.settings, out);
      } else if constexpr (!on_sums<Operation>) {
        task.op.template finish<encoding>(totals_of(typename Operation::template statistics<encoding>{}, c),
                                          job_.settings, out);
      }
    }
    return any;
  }

  template <class Operation>
  bool conclude_sums(const task<Operation>& task, int width, output_places places, uint8_t* in_doubt) const {
    const int bytes = size_of(task.to.type);
    const bool is_direct = places.are_adjacent() && task.to.stride == bytes;
    alignas(64) char results[panel_totals::max_width * sizeof(uint64_t)];
    uint8_t failed[panel_totals::max_width];
    std::fill_n(failed, width, 0);
    double correction = 0;
    if constexpr (requires { task.op.correction; }) correction = task.op.correction;
    const output to{is_direct ? writer_at(task, places[0], nullptr).to.address : results, task.to.type};
    const bool any_failed = loops().decide(totals(), width, Operation::id, correction, job_.settings.type, to, failed);
    for (int c = 0; !is_direct && c < width; ++c) {
      writer_at(task, places[c], nullptr).put_bits(from_bytes<uint64_t>(results + c * bytes));
    }
    bool any = false;
    for (int c = 0; (any_failed || totals().looks_for_nans) && c < width; ++c) {
      if (failed[c] == 0 && totals().nans[c] == 0) continue;
      if (try_census(task, c, writer_at(task, places[c], nullptr)) || failed[c] == 0) continue;
      in_doubt[c] = 1;
      any = true;
    }
    return any;
  }

  Job job_;
  std::vector<summary> folds_;
};

}  // namespace gridfold::detail
