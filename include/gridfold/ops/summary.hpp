// What a quick traversal knows of a group, and the results that follow from it.
#pragma once

#include "gridfold/core/grouping.hpp"
#include "gridfold/ops/job.hpp"
#include "gridfold/statistics/quick_lanes.hpp"

namespace gridfold::detail {

template <class Statistic>
struct summary_for {
  using type = typename Statistic::total;
};

template <summed Statistic>
struct summary_for<Statistic> {
  using type = enclosed;
};

template <class... Statistics>
record<entry<census, census>, entry<Statistics, typename summary_for<Statistics>::type>...> summary_of_all(
    type_list<Statistics...>);

/// The census, an enclosure of each exact sum, and each other statistic's total.
template <class Job>
using group_summary = decltype(summary_of_all(typename Job::statistics{}));

/// The job's tasks must have been through `ready_for_groups`.
template <class Operation>
GRIDFOLD_INLINE result_writer writer_at(const task<Operation>& task, int64_t index, status* faults) {
  return {{static_cast<char*>(task.to.address) + index * static_cast<uint32_t>(task.to.stride), task.to.type}, faults};
}

/// Writes a result that the census alone settles, or returns false.
template <class Operation>
GRIDFOLD_INLINE bool put_from_census(const task<Operation>& task, census counted, bool skip_nan, result_writer out) {
  const bool has_nan = counted.nans != 0 && !skip_nan;
  if constexpr (std::same_as<Operation, count> || std::same_as<Operation, nans>) {
    out.put_index(std::same_as<Operation, nans> ? counted.nans : counted.numbers + (has_nan ? counted.nans : 0));
    return true;
  } else if constexpr (folded<Operation>) {
    return false;
  } else {
    bool is_nan = on_sums<Operation> && !std::same_as<Operation, infs> && has_nan;
    if constexpr (requires { task.op.is_undefined(0); }) {
      is_nan |= task.op.is_undefined(static_cast<double>(counted.numbers));
    }
    const bool is_empty = counted.numbers == 0 && !has_nan;
    if (!is_empty && !is_nan) return false;
    if constexpr (Operation::yields == result_kind::index) {
      out.put_index(static_cast<int64_t>(task.when_empty));
    } else {
      is_empty ? out.put_bits(task.when_empty) : out.put_nan();
    }
    return true;
  }
}

/// Writes the result for a group that has an infinity, or returns false. Sums of floats narrower than a double cannot
/// overflow one, so a head that is not finite is what IEEE 754 makes of the infinities alone.
template <class T, class Operation, class Summary>
GRIDFOLD_INLINE bool put_from_infinities(const Summary& summary, result_writer out) {
  if constexpr (float_element<T> && sizeof(T) < 8) {
    constexpr bool is_dot = std::same_as<Operation, dot>;
    using statistic =
        std::conditional_t<is_dot || std::same_as<Operation, norm>, products_statistic<T>, sum_statistic<T>>;
    const double head = get<statistic>(summary).head;
    // Zero times infinity is a NaN that may be skipped.
    if (is_finite(head) || (is_dot && is_nan(head))) return false;
    const bool is_spread = Operation::id == operation::var || Operation::id == operation::stddev;
    is_spread || is_nan(head) ? out.put_nan() : out.put_infinity(head < 0);
    return true;
  } else {
    return false;
  }
}

/// Writes a task's result for one group. False if it is in doubt, and only exact totals will do.
template <class Job, class Operation>
GRIDFOLD_INLINE bool conclude(const Job& job, const task<Operation>& task, const group_summary<Job>& summary,
                              int64_t index) {
  using T = typename Job::encoding;
  const census counted = get<census>(summary);
  const result_writer out = writer_at(task, index, job.faults);
  if (put_from_census(task, counted, job.settings.skip_nan, out)) return true;
  if constexpr (std::same_as<Operation, infs>) {
    out.put_index(0);
    return is_finite(get<sum_statistic<T>>(summary).head);
  } else if constexpr (on_sums<Operation>) {
    return decide<T>(task.op, summary, static_cast<double>(counted.numbers), out) ||
           put_from_infinities<T, Operation>(summary, out);
  } else if constexpr (std::same_as<Operation, logsumexp>) {
    return task.op.template decide<T>(summary, job.settings, out);
  } else {
    task.op.template finish<T>(summary, job.settings, out);
    return true;
  }
}

/// The bits of a fallback as a result of this type.
inline uint64_t bits_of_fallback(const fallback& result, dtype type) {
  uint64_t bits = 0;
  status faults;
  const result_writer out{{&bits, type}, &faults};
  if (const auto* real = std::get_if<double>(&result)) {
    if (is_float(type)) return convert(format_of(type), format_of<double>(), to_bits(*real));
    const bool is_whole = is_finite(*real) && magnitude_of(*real) < 0x1p64 && __builtin_trunc(*real) == *real;
    is_whole ? out.put_integer(static_cast<uint64_t>(magnitude_of(*real)), *real < 0, 0) : out.put_overflow(0);
  } else if (const auto* with_sign = std::get_if<int64_t>(&result)) {
    const unpacked parts = unpack_integer(static_cast<uint64_t>(*with_sign), dtype::int64);
    out.put_integer(parts.mantissa, parts.negative, 0);
  } else {
    out.put_integer(std::get<uint64_t>(result), false, 0);
  }
  if (faults.seen != fault::none)
    refuse(std::string("the result for an empty group is not a value of ") + name_of(type));
  return bits;
}

/// Gives each task its stride, and its result for no values.
template <class Job>
Job ready_for_groups(Job job, const std::optional<fallback>& if_empty) {
  second_pass unused{};
  settings for_nothing = job.settings;
  for_nothing.handover = &unused;
  const auto nothing = job.no_totals();
  job.edit_tasks([&]<class Operation>(task<Operation>& task) {
    if (task.to.address == nullptr) return;
    if (task.to.stride == 0) task.to.stride = result_bytes(task);
    if constexpr (!folded<Operation>) {
      job.settings.finds_lowest |= Operation::id == operation::argmin;
      job.settings.finds_highest |= Operation::id == operation::argmax;
      job.settings.has_wide_result |= task.to.type == dtype::float64;
      task.op.template finish<typename Job::encoding>(nothing, for_nothing,
                                                      {{&task.when_empty, task.to.type}, nullptr});
      if (if_empty && takes_if_empty(Operation::id)) task.when_empty = bits_of_fallback(*if_empty, task.to.type);
    }
  });
  return job;
}

}  // namespace gridfold::detail
