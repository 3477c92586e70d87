// A thread's accumulators for all of a job's statistics.
#pragma once

#include "gridfold/group/accumulator.cuh"

namespace gridfold::detail {

template <class T, class Statistics>
struct accumulators;

/// An accumulator for each of a job's statistics.
template <class T, class... Statistics>
struct accumulators<T, type_list<Statistics...>> {
  using summaries = record<entry<Statistics, typename accumulator<Statistics, T>::summary>...>;
  static constexpr bool has_sums = (summed<Statistics> || ...);

  record<entry<Statistics, accumulator<Statistics, T>>...> members;

  template <class Job>
  __device__ __forceinline__ explicit accumulators(const Job& job) {
    (get<Statistics>(members).start(job.template statistic<Statistics>()), ...);
  }

  template <class Job>
  __device__ __forceinline__ void add(const Job& job, const item<T>& next) {
    (get<Statistics>(members).add(job.template statistic<Statistics>(), next), ...);
  }

  template <to Who, class Needs, class Team, class Job>
  __device__ __forceinline__ void summarise(const Team& team, const Job& job, summaries& into) const {
    ((get<Statistics>(into) =
          get<Statistics>(members).template summarise<Who, Needs>(team, job.template statistic<Statistics>())),
     ...);
  }

  template <to Who, class Needs, class Team, class Job>
  __device__ __forceinline__ static void summarise_one(const Team& team, const Job& job, const item<T>& only,
                                                       summaries& into) {
    ((get<Statistics>(into) = accumulator<Statistics, T>::template summarise_one<Who, Needs>(
          team, job.template statistic<Statistics>(), only)),
     ...);
  }

  /// Of the exact sums only.
  template <class Team, class Totals>
  __device__ __forceinline__ void find_totals(const Team& team, Totals& into) const {
    const auto one = [&]<class Statistic>(type_list<Statistic>) {
      if constexpr (summed<Statistic>) get<Statistic>(members).find_total(team, get<Statistic>(into));
    };
    (one(type_list<Statistics>{}), ...);
  }
};

}  // namespace gridfold::detail
