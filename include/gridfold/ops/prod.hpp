// prod.
#pragma once

#include "gridfold/ops/operation.hpp"
#include "gridfold/statistics/running_product.hpp"

namespace gridfold {

/// Exact for integers, and then only as an integer. For floats it is repeatable, and multiplies in double precision.
struct prod {
  static constexpr operation id = operation::prod;
  static constexpr const char* name = "prod";
  static constexpr auto yields = detail::result_kind::total;
  template <class T>
  using statistics = detail::type_list<detail::running_product_statistic<T>>;

  static double bound(double largest, double n) { return __builtin_pow(largest, n); }

  template <class T, class Totals>
  GRIDFOLD_INLINE void finish(const Totals& totals, const detail::settings& /*settings*/,
                              detail::result_writer out) const {
    using namespace detail;
    const auto& total = get<running_product_statistic<T>>(totals);
    if constexpr (float_element<T>) {
      constexpr int64_t beyond_any_float = 1 << 12;
      const auto scale = static_cast<int>(least(greatest(total.exponent, -beyond_any_float), +beyond_any_float));
      out.put_bits(convert(out.format(), format_of<double>(), to_bits(total.mantissa), scale));
    } else if (total.has_zero) {
      out.put_bits(0);
    } else if (total.too_large) {
      out.put_overflow(1);
    } else {
      out.put_integer(total.magnitude, total.negative, 1);
    }
  }
};

}  // namespace gridfold
