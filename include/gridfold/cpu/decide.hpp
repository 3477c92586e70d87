// Whether totals that are a little off still give the exact results.
#pragma once

#include <array>

#include "gridfold/exact/error_bound.hpp"
#include "gridfold/ops/job.hpp"

namespace gridfold::detail {

/// The bits of the built-in results at the upper (`side` is 1) or lower (-1) end of what the totals may be.
/// Only the numbers count as terms, since the ends of a variance hold only for the n that it divides by.
template <class Job>
auto results_at_end(Job job, typename Job::totals totals, error_bound rounding, int side) {
  using sum = sum_statistic<typename Job::encoding>;
  using products = products_statistic<typename Job::encoding>;
  constexpr bool has_sum = Job::statistics::template contains<sum>;
  if constexpr (Job::statistics::template contains<products>) {
    long_view factors{};
    if constexpr (has_sum) factors = get<sum>(totals).finite.view();
    rounding.move_products(get<products>(totals).finite, factors, get<products>(totals).count(true), side);
  }
  if constexpr (has_sum) rounding.move_sum(get<sum>(totals).finite, get<sum>(totals).count(true), side);

  std::array<uint64_t, Job::task_count> results{};
  uint64_t* next = results.data();
  job.edit_tasks([&]<class Operation>(task<Operation>& task) {
    task.to.address = folded<Operation> || task.to.address == nullptr ? nullptr : next++;
  });
  job.finish(totals);
  return results;
}

/// Rounding never reverses an order, so where both ends give one result, everything between them does.
template <class Job>
bool is_decided(const Job& job, const typename Job::totals& totals, error_bound rounding) {
  return results_at_end(job, totals, rounding, -1) == results_at_end(job, totals, rounding, 1);
}

}  // namespace gridfold::detail
