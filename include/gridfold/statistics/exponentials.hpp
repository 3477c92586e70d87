// The sum behind logsumexp: Σ e^(x - peak), with each term rounded in the library's one way and their sum exact.
#pragma once

#include "gridfold/exact/exp_log.hpp"
#include "gridfold/statistics/batch.hpp"
#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

/// The term for `value`. Two integers of one type are subtracted as integers, which is exact whatever their sign.
template <int Precision, class T>
GRIDFOLD_INLINE exponential<Precision> term_of(T value, T peak) {
  using term = exponential<Precision>;
  if constexpr (!float_element<T>) {
    const uint64_t distance = static_cast<T>(peak - value);
    return term::of(-static_cast<typename term::type>(static_cast<int>(least<uint64_t>(distance, term::reach))), 0);
  } else if constexpr (Precision == 53) {
    return term::of(to_double(value), to_double(peak));
  } else {
    return term::of(ieee::widen(value), ieee::widen(peak));
  }
}

/// Calls `use` with the least precision, as a constant, that serves both T and the results.
template <class T, class Use>
GRIDFOLD_INLINE void with_term_precision(const settings& settings, Use use) {
  if constexpr (float_element<T> && sizeof(T) == 2) {
    if (settings.term_precision <= 16) return use(std::integral_constant<int, 16>{});
  }
  if constexpr (float_element<T> && sizeof(T) <= 4) {
    if (settings.term_precision <= 24) return use(std::integral_constant<int, 24>{});
  }
  use(std::integral_constant<int, 53>{});
}

template <class T>
struct exponentials_statistic {
  /// 1 is the lowest bit of a limb.
  using total = sum_total<-37 * limb_bits, 1>;

  /// Terms span too many binades for registers, so all go straight to the table.
  class lane {
   public:
    template <class Batch, class Column>
    GRIDFOLD_INLINE void add(Batch values, Column& column, const settings& settings) {
      terms_ += count_ones(values.keep);
      const auto nans = values.drop_nans();
      if (nans != 0) column.count(nan_terms, count_ones(nans));
      column.reserve(Batch::size);
      const T peak = *static_cast<const T*>(settings.peak);

      // Packs take turns in the first place, which keeps the code to one pack's length.
      with_term_precision<T>(settings, [&](auto precision) {
        constexpr int packs = Batch::size / Batch::per_pack;
        GRIDFOLD_NO_UNROLL
        for (int turn = 0; turn < packs; ++turn) {
          GRIDFOLD_UNROLL
          for (int i = 0; i < Batch::per_pack; ++i) {
            add_term(term_of<decltype(precision)::value>(values[i], peak), values.keeps(i), column);
          }
          GRIDFOLD_UNROLL
          for (int i = 0; i < packs - 1; ++i) values.packs[i] = values.packs[i + 1];
          values.keep >>= Batch::per_pack;
        }
      });
    }

    template <class Column>
    GRIDFOLD_INLINE void flush(Column& column, const settings& /*settings*/) {
      column.count(terms, terms_);
      terms_ = 0;
    }

   private:
    /// A term that does not count is added as zero.
    template <int Precision, class Column>
    GRIDFOLD_INLINE static void add_term(exponential<Precision> term, bool kept, Column& column) {
      constexpr float_format format = format_of<decltype(term.mantissa)>();
      using bits = bits_of<decltype(term.mantissa)>;
      const bits raw = to_bits(term.mantissa);
      const bool counts = kept && raw != 0;
      const bits fraction = (raw & static_cast<bits>(format.hidden_bit() - 1)) | static_cast<bits>(format.hidden_bit());
      const int exponent =
          term.exponent + static_cast<int>(raw >> (format.precision - 1)) - format.bias() + 1 - Precision;
      column.template add<Precision>(
          {counts ? static_cast<int64_t>(fraction >> (format.precision - Precision)) : 0, counts ? exponent : 0});
    }

    int terms_ = 0;
  };
};

}  // namespace gridfold::detail
