// gridfold for nvcc. Link gridfold::device, and for calls on gf::cpu also gridfold::gridfold.
//
// Calls on gf::gpu are compiled here, into one kernel for the very map, iterator and operations that they name.
#pragma once

#include <cuda/functional>

#include "gridfold/gpu/whole.cuh"
#include "gridfold/gridfold.hpp"

namespace gridfold {
namespace detail {

template <class T>
inline constexpr bool commutes_on_numbers<::cuda::std::plus<T>> = true;
template <class T>
inline constexpr bool commutes_on_numbers<::cuda::std::multiplies<T>> = true;
template <class T>
inline constexpr bool commutes_on_numbers<::cuda::std::bit_and<T>> = true;
template <class T>
inline constexpr bool commutes_on_numbers<::cuda::std::bit_or<T>> = true;
template <class T>
inline constexpr bool commutes_on_numbers<::cuda::std::bit_xor<T>> = true;
template <class T>
inline constexpr bool commutes_on_numbers<::cuda::std::logical_and<T>> = true;
template <class T>
inline constexpr bool commutes_on_numbers<::cuda::std::logical_or<T>> = true;
template <class T>
inline constexpr bool commutes_on_numbers<::cuda::minimum<T>> = true;
template <class T>
inline constexpr bool commutes_on_numbers<::cuda::maximum<T>> = true;

struct template_route {
  template <class Reader, class... Operations>
  static void run(const gpu& executor, const input<Reader>& values, delivery how, const task<Operations>&... tasks) {
    run_tasks<gpu_call>(executor, values, how, tasks...);
  }
};

}  // namespace detail

// These are overloads, rather than other bodies for those in gridfold.hpp, so that one program can use both headers.

template <class Result = void, class Values, class Operation>
auto reduce(const gpu& on, const Values& values, const Operation& op) {
  return detail::reduce<detail::template_route, Result>(on, values, op);
}

template <class Values, class Operation, class... Outputs>
void reduce_into(const gpu& on, const Values& values, const Operation& op, Outputs&&... outputs) {
  detail::reduce_into<detail::template_route>(on, values, op, outputs...);
}

}  // namespace gridfold
