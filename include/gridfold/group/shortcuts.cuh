// Operations that stand in for built-in ones inside a kernel, where less needs to go round the team.
#pragma once

#include "gridfold/group/accumulator.cuh"
#include "gridfold/ops/extremum.hpp"

namespace gridfold::detail {

/// A signed integer that orders as a float does, or an integer itself.
template <class T>
using key_of = std::conditional_t<float_element<T> || std::is_signed_v<T>, std::make_signed_t<word_of<T>>, word_of<T>>;

/// One end of values of T, with no index. A NaN's key beats every other.
template <class T, bool Highest>
struct end_statistic : best_key<key_of<T>, Highest> {
  using key = key_of<T>;
  using narrow_key = std::conditional_t<std::is_signed_v<key>, std::make_signed_t<bits_of<T>>, bits_of<T>>;

  /// Its value is a NaN, or the integer at the other end.
  __device__ __forceinline__ static key identity() { return Highest ? lowest : highest; }

  __device__ __forceinline__ static key of(encoding_of<T> value, int64_t /*index*/, dtype /*type*/) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): the sign is wanted
    const key plain = static_cast<narrow_key>(to_bits(value));
    if constexpr (float_element<T>) return is_nan(value) ? (Highest ? highest : lowest) : reflected(plain);
    return plain;
  }

  __device__ __forceinline__ static bits_of<T> bits(key best) {
    return static_cast<bits_of<T>>(float_element<T> ? reflected(best) : best);
  }

 private:
  static constexpr auto highest =
      static_cast<key>(std::same_as<T, bool> ? 1 : low_bits(8 * sizeof(T) - std::is_signed_v<key>));
  static constexpr key lowest = std::is_signed_v<key> ? ~highest : 0;

  __device__ __forceinline__ static key reflected(key bits) { return bits ^ (bits >> (8 * sizeof(key) - 1) & highest); }
};

/// min or max.
template <class T, bool Highest>
struct end_by_key {
  using end = end_statistic<T, Highest>;
  template <class>
  using statistics = type_list<end>;

  template <class Encoding, class Totals>
  __device__ __forceinline__ void finish(const Totals& totals, const settings& settings, result_writer out) const {
    extreme_value<Highest>::template put<Encoding>(end::bits(get<end>(totals)), settings.type, out);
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
