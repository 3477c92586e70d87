// The two exact sums for a thread that has no table and no warp, and takes one value at a time.
#pragma once

#include "gridfold/exact/estimate.hpp"
#include "gridfold/statistics/products.hpp"
#include "gridfold/statistics/spill.hpp"

namespace gridfold::detail {

/// What threads tell each other first. It settles nearly every result, and the rest need the totals.
struct sum_summary {
  enclosed sum;  ///< Of no use if a term was not finite.
  int64_t terms;
};

GRIDFOLD_INLINE estimate estimate_of(const sum_summary& summary) { return estimate_of(summary.sum); }

/// Σx, or with two factors Σxy, of elements T. It lives in a head and a tail in registers. What those cannot hold goes
/// to a spill in local memory, and widens the summary by its magnitude.
template <class T, int Factors>
class running_sum {
 public:
  using total = total_of_products<encoding_of<T>, Factors>;

  GRIDFOLD_INLINE running_sum() {}  // NOLINT(modernize-use-equals-default): `running_sum{}` would clear the spill

  /// The second factor counts only if there are two.
  GRIDFOLD_INLINE void add(T x, T y) {
    const pieces term = split(x, y);
    registers next = kept_;
    bool exact = term.is_whole;
    GRIDFOLD_UNROLL
    for (int i = 0; i < parts; ++i) {
      enclosed sum{next.held[i].head, next.held[i].tail, next.held[i].tail};
      sum.add(term.piece[i]);
      next.held[i] = {sum.head, sum.low};
      exact &= sum.is_exact();
    }
    if (__builtin_expect(!exact, 0)) next = add_with_spill(kept_, x, y);
    ++next.terms;
    kept_ = next;
  }

  GRIDFOLD_INLINE sum_summary summary() const {
    enclosed sum = widened({kept_.held[0].head, kept_.held[0].tail, kept_.held[0].tail}, kept_.slack);
    GRIDFOLD_UNROLL
    for (int i = 1; i < parts; ++i) sum = with_piece(with_piece(sum, kept_.held[i].head), kept_.held[i].tail);
    return {sum, kept_.terms};
  }

  /// The summary after a single `add`, without the memory.
  GRIDFOLD_INLINE static sum_summary summary_of(T x, T y) {
    const pieces term = split(x, y);
    enclosed sum{term.piece[0]};
    GRIDFOLD_UNROLL
    for (int i = 1; i < parts; ++i) sum = with_piece(sum, term.piece[i]);
    return {term.is_whole ? sum : widened(sum, underflow_slack), 1};
  }

  /// Settled. Call it on a copy, as for a spill.
  GRIDFOLD_INLINE void find_total(total& result) const {
    spilled_.find_total(result);
    GRIDFOLD_UNROLL
    for (const exact_sum& part : kept_.held) {
      result.finite.add(as_scaled_integer(part.head));
      result.finite.add(as_scaled_integer(part.tail));
    }
    result.tallies[terms] = kept_.terms;
    if (to_bits(kept_.held[0].head) != to_bits(-0.0)) result.tallies[zero_is_positive] = 1;
    result.finite.settle();
  }

 private:
  static constexpr int term_bits = Factors * (sizeof(T) == 8 && float_element<T> ? 53
                                              : float_element<T>                 ? 24
                                                                                 : 8 * sizeof(T));
  static constexpr int parts = divide_up(term_bits, 53);

  /// A term as a sum of doubles, the largest first. Unless it `is_whole`, it is tiny and they have lost its last bits.
  struct pieces {
    double piece[parts];
    bool is_whole;
  };

  struct exact_sum {
    double head = -0.0;
    double tail = 0;
  };

  struct registers {
    exact_sum held[parts];
    double slack = 0;
    int64_t terms = 0;
  };

  GRIDFOLD_INLINE static pieces split(T x, [[maybe_unused]] T y) {
    if constexpr (!float_element<T>) {
      using integer = std::conditional_t<std::same_as<T, bool>, uint8_t, T>;
      auto rest = wide_product<integer>(x, Factors == 2 ? y : 1);
      pieces result{{}, true};
      double scale = 1;
      GRIDFOLD_UNROLL
      for (int i = parts - 1; i > 0; --i, scale *= 0x1p48) {
        result.piece[i] = scale * static_cast<double>(static_cast<uint64_t>(rest) & low_bits(48));
        if constexpr (parts > 1) rest >>= 48;
      }
      result.piece[0] = scale * static_cast<double>(static_cast<int64_t>(rest));
      return result;
    } else if constexpr (Factors == 1) {
      return {{to_double(x)}, true};
    } else if constexpr (parts == 1) {
      return {{ieee::multiply(to_double(x), to_double(y))}, true};
    } else {
      const double product = ieee::multiply(x, y);
      return {{product, ieee::fma(x, y, -product)}, product_terms<T>::error_is_a_double(x, y, product)};
    }
  }

  /// The error of a product goes to the tail, which keeps the sign of a zero head.
  GRIDFOLD_INLINE static enclosed with_piece(enclosed sum, double piece) {
    if constexpr (float_element<T>) return {sum.head, ieee::add_down(sum.low, piece), ieee::add_up(sum.high, piece)};
    sum.add(piece);
    return sum;
  }

  /// Spills what the tails lose; or the whole term, if it is tiny or not finite, or the head would overflow.
  GRIDFOLD_INLINE registers add_with_spill(registers now, T x, T y) {
    const pieces term = split(x, y);
    const double head = ieee::add(now.held[0].head, term.piece[0]);
    scaled_integer rest[parts] = {};
    auto tallies = spill<total>::no_tallies();
    bool is_tallied = false;
    if (term.is_whole && is_finite(ieee::error_of_sum(now.held[0].head, term.piece[0], head))) {
      GRIDFOLD_UNROLL
      for (int i = 0; i < parts; ++i) rest[i] = add_rounding(now.held[i], now.slack, term.piece[i]);
    } else if constexpr (float_element<T>) {
      now.slack = term.is_whole ? unknown() : ieee::add_up(now.slack, underflow_slack);
      if (Factors == 1) y = detail::bit_cast<T>(static_cast<bits_of<T>>(format_of<T>().one()));
      is_tallied = !is_finite(x) || !is_finite(y);
      if (is_tallied) {
        tally_nonfinite_product(x, y, [&](tally which) { spill<total>::count(tallies, which); });
      } else if constexpr (Factors == 1) {
        rest[0] = as_scaled_integer(x);
      } else {
        int count = 0;
        split_product(x, y, [&](scaled_integer piece) { rest[count++] = piece; });
      }
    }
    GRIDFOLD_UNROLL
    for (int i = 0; i < parts; ++i) {
      const bool counts = is_tallied && i == 0;
      if (counts || rest[i].value != 0) spilled_.add(counts ? tallies : spill<total>::of(rest[i]));
    }
    return now;
  }

  /// Returns what the tail lost.
  GRIDFOLD_INLINE static scaled_integer add_rounding(exact_sum& held, double& slack, double piece) {
    const double head = ieee::add(held.head, piece);
    const double error = ieee::error_of_sum(held.head, piece, head);
    const double tail = ieee::add(held.tail, error);
    const double lost = ieee::error_of_sum(held.tail, error, tail);
    held = {head, tail};
    slack = ieee::add_up(slack, magnitude_of(lost));
    return as_scaled_integer(lost);
  }

  registers kept_;
  spill<total> spilled_;
};

}  // namespace gridfold::detail
