// An operation as a team runs it: summaries go round and decide the results, or failing that the exact totals do.
#pragma once

#include <cuda/std/tuple>

#include "gridfold/group/accumulators.cuh"
#include "gridfold/group/logsumexp.cuh"
#include "gridfold/group/report.cuh"
#include "gridfold/ops/check.hpp"
#include "gridfold/ops/job.hpp"
#include "gridfold/ops/prod.hpp"
#include "gridfold/ops/truth.hpp"

namespace gridfold::detail {

template <class Operation, class T>
using result_in_kernel = result_of<Operation, T, ::cuda::std::tuple>;

template <class Asked, class Operation, class T>
using result_or = std::conditional_t<std::is_void_v<Asked>, result_in_kernel<Operation, T>, Asked>;

template <class Operation>
concept wants_count = Operation::needs_count;

/// Makes a job of tasks, with a stand-in for each operation that has one.
template <class T, bool OneEach, bool HasIndices>
struct job_maker {
  template <class Operation, class Result>
  GRIDFOLD_INLINE static auto in_kernel(const typed_task<Operation, Result>& typed) {
    check_types<std::conditional_t<std::same_as<Operation, dot>, zipped<const T*, const T*>, const T*>, Operation,
                Result>();
    const output to = typed.untyped.to;
    if constexpr ((std::same_as<Operation, min> || std::same_as<Operation, max>) && !HasIndices) {
      return task<end_by_key<T, std::same_as<Operation, max>>>{{}, to};
    } else if constexpr (std::same_as<Operation, sum> && OneEach && !float_element<T> && sizeof(T) <= 4) {
      return task<sum_of_narrow>{{}, to};
    } else if constexpr (std::same_as<Operation, logsumexp>) {
      return task<logsumexp_in_one_pass>{{}, to};
    } else {
      return typed.untyped;
    }
  }

  template <class... Typed>
  GRIDFOLD_INLINE auto operator()(const Typed&... typed) const {
    return make_job<T>(dtype_of<T>, false, in_kernel(typed)...);
  }
};

/// The facts about an operation's tasks.
template <class Tasks>
struct task_facts;

template <class... Operations, class... Results>
struct task_facts<bundle<typed_task<Operations, Results>...>> {
  static constexpr bool has_indices = (wants_index<Operations> || ...);
  static constexpr bool has_count = (wants_count<Operations> || ...);
  static constexpr bool has_wide_result = (std::same_as<Results, double> || ...);
  static constexpr bool has_pairs = (std::same_as<Operations, dot> || ...);
  static_assert(!has_pairs || (std::same_as<Operations, dot> && ...), "gridfold: dot fuses with no other operation");
};

/// `OneEach` promises one value from each thread.
template <class Operation, class T, class Result, bool OneEach>
struct team_job {
  using facts = task_facts<decltype(tasks_of(std::declval<Operation>(), std::declval<Result*>()))>;

  __device__ __forceinline__ static auto job_for(const Operation& op, Result* to) {
    return unbundle(job_maker<T, OneEach, facts::has_indices>{}, tasks_of(op, to));
  }

  using job_type = decltype(unbundle(job_maker<T, OneEach, facts::has_indices>{},
                                     tasks_of(std::declval<Operation>(), std::declval<Result*>())));
  using accumulators = detail::accumulators<T, typename job_type::statistics>;

  /// What a thread brings.
  using share = std::conditional_t<OneEach, item<T>, const accumulators&>;

  template <to Who, class Team>
  __device__ __forceinline__ static Result run(const Team& team, const Operation& op, share mine, status* faults) {
    uninitialised<outcome> answer;
    answer.value.faults = {};
    job_type job = job_for(op, &answer.value.result);
    job.faults = &answer.value.faults;

    uninitialised<typename accumulators::summaries> summaries;
    if constexpr (OneEach) {
      accumulators::template summarise_one<Who, needs>(team, job, mine, summaries.value);
    } else {
      mine.template summarise<Who, needs>(team, job, summaries.value);
    }

    bool decided = true;
    job.for_each_task([&]<class Part>(const task<Part>& part) {
      if (!is_valid(part.op)) job.faults->seen = fault::bad_correction;
      if constexpr (on_sums<Part>) {
        decided &= decide<encoding>(part.op, summaries.value, count_in(summaries.value), {part.to, job.faults});
      } else {
        part.op.template finish<encoding>(summaries.value, job.settings, {part.to, job.faults});
      }
    });
    if constexpr (accumulators::has_sums) {
      if (__builtin_expect(!decided, 0)) {
        const std::remove_cvref_t<share> copy = mine;  // What a call can see cannot stay in registers.
        answer.value = redo(team, op, copy, answer.value);
      }
    }
    if (answer.value.faults.seen != fault::none && (Who == to::all || team.rank() == 0)) {
      report(faults, answer.value.faults.seen);
    }
    return answer.value.result;
  }

 private:
  using encoding = encoding_of<T>;
  using needs = summary_needs<facts::has_count,
                              facts::has_wide_result || job_type::needs_digits || !float_element<T> || (sizeof(T) > 4)>;

  struct outcome {
    Result result;
    status faults;
  };

  __device__ __forceinline__ static double count_in([[maybe_unused]] const typename accumulators::summaries& all) {
    if constexpr (facts::has_count) return static_cast<double>(get<sum_statistic<encoding>>(all).terms);
    return 0;
  }

  /// Finishes the tasks that rest on sums. All threads come here or none, as all have the same summaries.
  template <class Team>
  __device__ __noinline__ static outcome redo(Team team, Operation op, share mine, outcome answer) {
    job_type job = job_for(op, &answer.result);
    uninitialised<typename job_type::totals> totals;
    if constexpr (OneEach) {
      accumulators gathered(job);
      gathered.add(job, mine);
      gathered.find_totals(team, totals.value);
    } else {
      mine.find_totals(team, totals.value);
    }
    job.for_each_task([&]<class Part>(const task<Part>& part) {
      if constexpr (on_sums<Part>)
        part.op.template finish<encoding>(totals.value, job.settings, {part.to, &answer.faults});
    });
    return answer;
  }
};

}  // namespace gridfold::detail
