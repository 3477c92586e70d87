// min, max, argmin and argmax.
#pragma once

#include "gridfold/ops/operation.hpp"
#include "gridfold/statistics/extremes.hpp"

namespace gridfold {
namespace detail {

template <bool Highest>
struct extreme_value {
  static constexpr operation id = Highest ? operation::max : operation::min;
  static constexpr const char* name = Highest ? "max" : "min";
  static constexpr auto yields = result_kind::element;
  static constexpr bool needs_values = true;
  template <class T>
  using statistics = type_list<extremes_statistic<T>>;

  static double bound(double largest, double /*n*/) { return largest; }

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const settings& settings, result_writer out) const {
    const auto& total = get<extremes_statistic<T>>(totals);
    if (total.has_nan(settings.skip_nan) || total.is_empty()) return out.put_bits(when_empty(out.to.type));

    put<T>(ordering<T>(settings.type).value(Highest ? total.highest : total.lowest), settings.type, out);
  }

  template <class T>
  GRIDFOLD_INLINE static void put(bits_of<T> bits, dtype type, result_writer out) {
    if (out.to.type == type) {
      out.store(is_nan(detail::bit_cast<T>(bits)) ? static_cast<bits_of<T>>(when_empty(dtype_of<T>)) : bits);
    } else if constexpr (float_element<T>) {
      out.put_bits(convert(out.format(), format_of<T>(), bits));
    } else {
      const unpacked value = unpack_integer(bits, type);
      out.put_integer(value.mantissa, value.negative, when_empty(out.to.type));
    }
  }

 private:
  GRIDFOLD_INLINE static uint64_t when_empty(dtype type) {
    if (is_float(type)) return format_of(type).quiet_nan();
    if (!Highest) return highest_of(type);
    return is_signed_integer(type) ? ~highest_of(type) : 0;
  }
};

template <bool Highest>
struct extreme_index {
  static constexpr operation id = Highest ? operation::argmax : operation::argmin;
  static constexpr const char* name = Highest ? "argmax" : "argmin";
  static constexpr auto yields = result_kind::index;
  static constexpr bool needs_values = true;
  template <class T>
  using statistics = type_list<extremes_statistic<T>>;

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const settings& settings, result_writer out) const {
    const auto& total = get<extremes_statistic<T>>(totals);
    if (total.has_nan(settings.skip_nan)) return out.put_index(total.nan_index);
    out.put_index(total.is_empty() ? -1 : Highest ? total.highest_index : total.lowest_index);
  }
};

}  // namespace detail

using min = detail::extreme_value<false>;
using max = detail::extreme_value<true>;
using argmin = detail::extreme_index<false>;
using argmax = detail::extreme_index<true>;

}  // namespace gridfold
