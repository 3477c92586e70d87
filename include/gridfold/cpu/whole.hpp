// The CPU's traversal of a whole array: threads total its parts, and the caller merges those in order.
#pragma once

#include <vector>

#include "gridfold/cpu/decide.hpp"
#include "gridfold/cpu/loops.hpp"
#include "gridfold/ops/check.hpp"
#include "gridfold/ops/job.hpp"
#include "gridfold/plan/whole.hpp"
#include "gridfold/statistics/counts.hpp"
#include "gridfold/statistics/running_product.hpp"

namespace gridfold::detail {

template <class Reader>
value_of<Reader> value_at(const Reader& reader, int64_t index) {
  if constexpr (std::same_as<Reader, const bool*>) {
    return reinterpret_cast<const uint8_t*>(reader)[index] != 0;
  } else if constexpr (!is_mapped<Reader>) {
    return reader[index];
  } else if constexpr (is_zipped<decltype(reader.from)>) {
    return reader.function(value_at(reader.from.first, index), value_at(reader.from.second, index));
  } else {
    return reader.function(value_at(reader.from, index));
  }
}

template <class Reader, class Job, class Statistics = typename Job::statistics>
class cpu_pass;

template <class Reader, class Job, class... Statistics>
class cpu_pass<Reader, Job, type_list<Statistics...>> {
  using T = typename Job::value;
  using encoding = typename Job::encoding;
  using totals = typename Job::totals;
  static constexpr bool has_fold = (folded<Statistics> || ...);
  static constexpr bool has_built_in = (!folded<Statistics> || ...);

 public:
  cpu_pass(const input<Reader>& values, const Job& job, bool may_round)
      : values_(values), job_(job), may_round_(may_round) {}

  /// False, with nothing written, if it rounded and that left a result in doubt.
  bool run(const cpu& executor) const {
    const cpu_plan plan = plan_on_cpu(values_.size, sizeof(T));
    std::vector<part_state> parts(plan.parts, {totals::of(identity<Statistics>()...), {}});
    for_each_part(executor, plan.parts, [&](int part) {
      part_state mine = parts[part];
      add_range(mine, part * plan.part_size, least((part + 1) * plan.part_size, values_.size));
      parts[part] = mine;
    });
    auto& [result, rounding] = parts[0];
    for (int part = 1; part < plan.parts; ++part) {
      (merge<Statistics>(result, parts[part].of), ...);
      rounding.merge(parts[part].rounding);
    }
    if (plan.parts > 1) settle(result);
    if (!rounding.is_exact() && !is_decided(job_, result, rounding)) return false;
    job_.finish(result);
    return true;
  }

 private:
  struct part_state {
    totals of;
    error_bound rounding;
  };

  /// Values that must be computed or selected first pass through a buffer of this many, which stays in cache.
  static constexpr int buffer_size = 2048;

  void add_range(part_state& mine, int64_t begin, int64_t end) const {
    const selection& select = values_.select;
    if (select.mask_is_scalar && *select.mask == 0) end = begin;
    const uint8_t* mask = select.mask_is_scalar ? nullptr : select.mask;
    do {
      const int64_t stop = least(begin + chunk::max_size, end);
      if (!add_in_place(mine, begin, stop, mask)) {
        for (int64_t first = begin; first < stop; first += buffer_size) {
          add_through_buffer(mine, {first, static_cast<int>(least<int64_t>(stop - first, buffer_size)), mask});
        }
      }
      settle(mine.of);
      begin = stop;
    } while (begin < end);
  }

  /// False if the values do not lie in memory as the vector loops want them.
  bool add_in_place(part_state& mine, int64_t begin, int64_t end, const uint8_t* mask) const {
    if (mask != nullptr || has_fold) return false;
    const Reader& reader = values_.reader;
    if constexpr (std::is_pointer_v<Reader>) {
      add_built_in(mine, {reader + begin, nullptr, end - begin, begin, nullptr});
      return true;
    } else if constexpr (std::same_as<Reader, zipped<const T*, const T*>>) {
      add_built_in(mine, {reader.first + begin, reader.second + begin, end - begin, begin, nullptr});
      return true;
    } else {
      return false;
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
        for (int i = 0; i < count; ++i) use(i, value_at(reader, first + offsets[i]));
      } else {
        for (int i = 0; i < count; ++i) use(i, value_at(reader, first + i));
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

  void add_through_buffer(part_state& mine, const kept_values& kept) const {
    const auto fold = [&](int /*i*/, const T& value) { (fold_in<Statistics>(mine.of, value), ...); };
    if constexpr (has_built_in) {
      encoding x[buffer_size];
      [[maybe_unused]] encoding y[is_zipped<Reader> ? buffer_size : 1];
      if constexpr (is_zipped<Reader>) {
        kept.copy(values_.reader.first, x);
        kept.copy(values_.reader.second, y);
      } else {
        kept.copy(values_.reader, x);
      }
      add_built_in(
          mine, {x, is_zipped<Reader> ? y : nullptr, kept.count, kept.first, kept.is_masked ? kept.offsets : nullptr});
      for (int i = 0; has_fold && i < kept.count; ++i) fold(i, detail::bit_cast<T>(x[i]));
    } else {
      kept.for_each(values_.reader, fold);
    }
  }

  void add_built_in(part_state& mine, const chunk& values) const {
    add_chunk(values, job_.settings,
              {total_if_wanted<sum_statistic>(mine.of), total_if_wanted<products_statistic>(mine.of),
               total_if_wanted<extremes_statistic>(mine.of), total_if_wanted<counts_statistic>(mine.of),
               total_if_wanted<running_product_statistic>(mine.of), total_if_wanted<exponentials_statistic>(mine.of),
               may_round_ ? &mine.rounding : nullptr});
  }

  template <template <class> class Statistic>
  static void* total_if_wanted(totals& mine) {
    if constexpr (Job::statistics::template contains<Statistic<encoding>>) {
      return &get<Statistic<encoding>>(mine);
    } else {
      return nullptr;
    }
  }

  template <class Statistic>
  void fold_in(totals& mine, const T& value) const {
    if constexpr (folded<Statistic>) {
      if (job_.settings.skip_nan && is_nan(value)) return;
      auto& total = get<Statistic>(mine);
      total = job_.template statistic<Statistic>().combine(total, static_cast<typename Statistic::total>(value));
    }
  }

  template <class Statistic>
  typename Statistic::total identity() const {
    if constexpr (summed<Statistic>) {
      return {};
    } else {
      return job_.template statistic<Statistic>().identity();
    }
  }

  template <class Statistic>
  void merge(totals& into, const totals& later) const {
    auto& a = get<Statistic>(into);
    const auto& b = get<Statistic>(later);
    if constexpr (summed<Statistic>) {
      a.merge(b);
    } else if constexpr (folded<Statistic>) {
      a = job_.template statistic<Statistic>().combine(a, b);
    } else {
      a = Statistic::merge(a, b);
    }
  }

  static void settle(totals& all) {
    const auto one = [&]<class Statistic>(std::type_identity<Statistic>) {
      if constexpr (summed<Statistic>) get<Statistic>(all).finite.settle();
    };
    (one(std::type_identity<Statistics>{}), ...);
  }

  const input<Reader>& values_;
  const Job& job_;
  bool may_round_;
};

/// One call on the CPU. It has the same steps as a `gpu_call`.
class cpu_call {
 public:
  cpu_call(const cpu& executor, delivery how) : executor_(executor), how_(how) {
    if (executor.threads < 0) refuse("the number of threads cannot be " + std::to_string(executor.threads));
    if (how.faults != nullptr) check_on_host(how.faults, "the status");
  }

  template <class Reader>
  void check_input(const input<Reader>& values) const {
    if (values.size == 0) return;
    for_each_array(values.reader, [](const void* address, size_t) { check_on_host(address, "the values"); });
    if (values.select.mask != nullptr) check_on_host(values.select.mask, "the mask");
  }

  static void check_output(const output& to) { check_on_host(to.address, "the output"); }

  template <class Reader, class Job>
  friend void enqueue_whole(cpu_call& call, const input<Reader>& values, Job job) {
    second_pass handover{};
    job.settings.handover = &handover;
    job.faults = call.how_.faults != nullptr ? call.how_.faults : &call.own_faults_;
    call.run(values, job);
    if (handover.is_needed) call.run(values, second_pass_of(job));
  }

  void finish() const { own_faults_.check(); }

 private:
  template <class Reader, class Job>
  void run(const input<Reader>& values, const Job& job) const {
    for (const bool may_round : {true, false}) {
      if (cpu_pass<Reader, Job>(values, job, may_round).run(executor_)) return;
    }
  }

  cpu executor_;
  delivery how_;
  status own_faults_;
  default_float_environment environment_;
};

}  // namespace gridfold::detail
