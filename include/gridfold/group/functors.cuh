// What the library knows of CCCL's functors.
#pragma once

#include <cuda/functional>

#include "gridfold/ops/fold.hpp"

namespace gridfold::detail {

template <class T>
inline constexpr bool adds<::cuda::std::plus<T>> = true;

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

}  // namespace gridfold::detail
