// The templates as a user's file gets them when it is built with --use_fast_math, and -ffast-math for the host.
#include "families.hpp"
#include "gridfold/gridfold.cuh"
#include "support/contract.hpp"

#ifndef __FAST_MATH__
#error "this file must be built with fast math"
#endif

namespace {

using namespace gridfold;
using namespace gridfold::detail;

template <class Call, class Executor>
void reduce_floats(const dynamic::array& values, std::span<const dynamic::request> requests) {
  Call call(Executor{}, {true, nullptr});
  visit_encoding(values.type, [&]<class T>(std::type_identity<T>) {
    if constexpr (float_element<T>) run_requests<T>(call, values, requests);
  });
}

}  // namespace

std::vector<support::backend> support::backends() {
  return {{"cpu_fast_math", false, reduce_floats<cpu_call, cpu>, true},
          {"gpu_fast_math", true, reduce_floats<gpu_call, gpu>, true}};
}
