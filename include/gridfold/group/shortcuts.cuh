// Operations that stand in for built-in ones inside a kernel, where less needs to go round the team.
#pragma once

#include "gridfold/group/accumulator.cuh"
#include "gridfold/ops/extremum.hpp"

namespace gridfold::detail {

/// One end, with no index, as a key of which the greatest wins. For floats, a NaN's key is the greatest of all.
template <class T, bool Highest>
struct end_statistic : greatest_key<word_of<T>> {
  using key = word_of<T>;
  static constexpr key flip = Highest ? 0 : packed<T>::element_mask;

  __device__ __forceinline__ static key of(T value, int64_t /*index*/, dtype type) {
    return is_nan(value) ? packed<T>::element_mask : ordering<T>(type).key(to_bits(value)) ^ flip;
  }

  /// Of no values, a NaN or the integer at the other end.
  __device__ __forceinline__ static bits_of<T> bits(key best, dtype type) {
    return ordering<T>(type).value(best ^ flip);
  }
};

/// min or max.
template <bool Highest>
struct end_by_key {
  template <class T>
  using statistics = type_list<end_statistic<T, Highest>>;

  template <class T, class Totals>
  __device__ __forceinline__ void finish(const Totals& totals, const settings& settings, result_writer out) const {
    using end = end_statistic<T, Highest>;
    const auto bits = end::bits(get<end>(totals), settings.type);
    extreme_value<Highest>::template put<T>(settings.type == dtype::boolean ? bits & 1 : bits, settings.type, out);
  }
};

template <class U>
struct narrow_sum_statistic : narrow_sum {
  __device__ __forceinline__ static int64_t of(U value, int64_t /*index*/, dtype type) {
    return is_signed_integer(type) ? int64_t{static_cast<std::make_signed_t<U>>(value)} : int64_t{value};
  }
};

/// sum, of one integer of up to 32 bits from each thread.
struct sum_of_narrow {
  template <class T>
  using statistics = type_list<narrow_sum_statistic<T>>;

  template <class T, class Totals>
  __device__ __forceinline__ void finish(const Totals& totals, const settings& /*settings*/, result_writer out) const {
    out.put_signed(get<narrow_sum_statistic<T>>(totals));
  }
};

}  // namespace gridfold::detail
