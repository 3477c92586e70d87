// A whole-array call that device code checks and plans.
#pragma once

#include "gridfold/gpu/nested_workspace.cuh"
#include "gridfold/gpu/strategies/single_pass.cuh"

namespace gridfold::detail {

template <class Reader, class Operation, class Result>
struct nested_reduction {
  using result_type = Result;

  input<Reader> values;
  Operation op;

  struct job_maker {
    template <class... Operations, class... Results>
    GRIDFOLD_INLINE auto operator()(const typed_task<Operations, Results>&... typed) const {
      (check_types<Reader, Operations, Results>(), ...);
      return make_job<value_of<Reader>>(dtype_of<value_of<Reader>>, false, typed.untyped...);
    }
  };

  using job_type = decltype(unbundle(job_maker{}, tasks_of(std::declval<Operation>(), std::declval<Result*>())));
  using pass_type = whole_pass<Reader, job_type>;
  static constexpr int passes = job_type::has_second_pass ? 2 : 1;

  __device__ fault check(bool may_be_empty) const {
    bool reachable = values.size >= 0 && values.size <= max_size;
    const auto check_array = [&](const void* address, size_t alignment) {
      reachable &= values.size == 0 ||
                   (address != nullptr && __isGlobal(address) && reinterpret_cast<uintptr_t>(address) % alignment == 0);
    };
    for_each_array(values.reader, check_array);
    if (values.select.mask != nullptr) check_array(values.select.mask, 1);
    if (!reachable || pass_type::plan_for(values, 1, 1).blocks == 0) return fault::bad_values;
    fault found = fault::none;
    job(nullptr).for_each_task([&]<class Part>(const task<Part>& part) {
      if (!is_valid(part.op)) found = fault::bad_correction;
      if (wants_values<Part> && values.size == 0 && !may_be_empty && !part.to.allow_empty) found = fault::no_values;
    });
    return found;
  }

  /// On as many blocks as suit `processors`, or with 0 on one.
  __device__ pass_type pass(const nested& with, Result* to, second_pass& handover, int which, int processors) const {
    job_type first = job(to);
    first.settings.skip_nan = values.select.skip_nan;
    first.settings.handover = &handover;
    first.faults = &with.state->faults;
    const gpu_plan plan =
        pass_type::plan_for(values, greatest(processors, 1), greatest(processors * pass_type::blocks_per_processor, 1));
    return {values, which == 0 ? first : second_pass_of(first), plan, &with.state->scratch, nullptr, {}};
  }

 private:
  __device__ job_type job(Result* to) const { return unbundle(job_maker{}, tasks_of(op, to)); }
};

}  // namespace gridfold::detail
