// The sum behind logsumexp: Σ e^(x - reference), with each term rounded in the library's one way and their sum exact.
#pragma once

#include "gridfold/exact/exp_log.hpp"
#include "gridfold/statistics/extremes.hpp"
#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

/// Zero on the first pass, and the greatest value on the second.
template <class T>
GRIDFOLD_INLINE T reference_of(const settings& settings) {
  return detail::bit_cast<T>(static_cast<bits_of<T>>(settings.is_second_pass ? settings.handover->peak : 0));
}

/// The term for `value`. Integers are subtracted as integers, which is exact.
template <int Precision, class T>
GRIDFOLD_INLINE exponential<Precision> term_of(T value, T reference, [[maybe_unused]] ordering<T> order,
                                               bool wanted = true) {
  using term = exponential<Precision>;
  if constexpr (!float_element<T>) {
    const bool below = order.key(value) < order.key(reference);
    const word_of<T> distance = static_cast<T>(below ? reference - value : value - reference);
    const auto clamped = static_cast<int>(least<word_of<T>>(distance, term::reach));
    return term::of(below ? -clamped : clamped, 0, wanted);
  } else if constexpr (Precision == 53) {
    return term::of(to_double(value), to_double(reference), wanted);
  } else {
    return term::of(ieee::widen(value), ieee::widen(reference), wanted);
  }
}

/// Calls `use` with the least precision, as a constant, that serves both T and the results.
template <class T, class Use>
GRIDFOLD_INLINE void with_term_precision(const settings& settings, Use use) {
  if constexpr (float_element<T> && sizeof(T) == 2) {
    if (settings.term_precision <= 15) return use(std::integral_constant<int, 15>{});
  }
  if constexpr (float_element<T> && sizeof(T) <= 4) {
    if (settings.term_precision <= 24) return use(std::integral_constant<int, 24>{});
  }
  use(std::integral_constant<int, 53>{});
}

/// It keeps no tallies: a NaN is a term of zero.
template <class T>
struct exponentials_statistic {
  /// Holds every bit of e^-reach and e^exp_window, and 1 is the lowest bit of a limb.
  using total = sum_total<-49 * limb_bits, 370>;

  /// Terms span too many binades for registers, so all go straight to the table.
  class lane {
   public:
    template <class Batch, class Column>
    GRIDFOLD_INLINE static bool try_add(const Batch& values, Column& column, const settings& settings) {
      add<false>(values, column, settings);
      return true;
    }

    template <bool HasGaps = true, class Batch, class Column>
    GRIDFOLD_INLINE static void add(Batch values, Column& column, const settings& settings) {
      column.reserve(Batch::size);
      const T reference = reference_of<T>(settings);
      const ordering<T> order(settings.type);

      with_term_precision<T>(settings, [&](auto precision) {
        values.for_each_pack([&](const auto& one) {
          GRIDFOLD_UNROLL
          for (int i = 0; i < Batch::per_pack; ++i) {
            constexpr int bits = decltype(precision)::value;
            const auto term = term_of<bits>(one[i], reference, order, !HasGaps || one.keeps(i));
            column.template add<bits + 1>({term.whole_mantissa(), term.exponent});
          }
        });
      });
    }

    template <class Column>
    GRIDFOLD_INLINE static void flush(Column& /*column*/) {}
  };
};

}  // namespace gridfold::detail
