// The two exact sums for a thread that has no table and no warp, and takes one value at a time.
#pragma once

#include "gridfold/exact/enclosed_arithmetic.hpp"
#include "gridfold/statistics/products.hpp"

namespace gridfold::detail {

/// What threads tell each other first. It settles nearly every result, and the rest need the totals.
struct sum_summary {
  enclosed sum;  ///< Of no use if a term was not finite.
  int64_t terms;
};

/// Σx, or with two factors Σxy, of elements T. It lives in a head and a tail in registers. What those cannot hold goes
/// to a long sum in local memory, which is not touched until then, and widens the summary by its magnitude.
template <class T, int Factors>
class running_sum {
 public:
  using total = total_of_products<encoding_of<T>, Factors>;

  GRIDFOLD_INLINE running_sum() {}  // NOLINT(modernize-use-equals-default): `running_sum{}` would clear the long sum

  /// The second factor counts only if there are two.
  GRIDFOLD_INLINE void add(T x, T y) {
    registers now = kept_;
    ++now.terms;
    const pieces term = split(x, y);
    if (term.is_whole && try_add(now, 0, term.piece[0])) {
      GRIDFOLD_UNROLL
      for (int i = 1; i < parts; ++i) try_add(now, i, term.piece[i]);  // Too small to overflow.
    } else if constexpr (float_element<T>) {
      add_unusual(x, y, !term.is_whole);
    }
    kept_ = now;  // Last, so that the compiler need not load it again after a write to the long sum.
  }

  GRIDFOLD_INLINE sum_summary summary() const {
    enclosed sum = widened({kept_.held[0].head, kept_.held[0].tail, kept_.held[0].tail}, slack_);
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

  /// Settled.
  GRIDFOLD_INLINE void find_total(total& result) const {
    for (int i = 0; i < tally_count; ++i) result.tallies[i] = spills_ == 0 ? 0 : spilled_.tallies[i];
    GRIDFOLD_NO_UNROLL
    for (int i = 0; i < total::finite_sum::limbs; ++i)
      result.finite.limb[i] = spills_ == 0 ? 0 : spilled_.finite.limb[i];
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

  /// False, with nothing changed, if the term or the sum is not finite.
  GRIDFOLD_INLINE bool try_add(registers& now, int part, double term) {
    exact_sum& held = now.held[part];
    enclosed next{held.head, held.tail, held.tail};
    next.add(term);
    if (__builtin_expect(!next.is_exact(), 0)) {
      if (!is_finite(next.low)) return false;
      next.low = add_to_tail(held.tail, ieee::error_of_sum(held.head, term, next.head));
    }
    held = {next.head, next.low};
    return true;
  }

  /// The rounded sum. What that lost is spilled.
  GRIDFOLD_RARE double add_to_tail(double tail, double error) {
    const double sum = ieee::add(tail, error);
    const double lost = ieee::error_of_sum(tail, error, sum);
    spill(as_scaled_integer(lost));
    slack_ = ieee::add_up(slack_, magnitude_of(lost));
    return sum;
  }

  GRIDFOLD_RARE void add_unusual(T x, T y, bool is_tiny) {
    slack_ = is_tiny ? ieee::add_up(slack_, underflow_slack) : unknown();
    const auto count = [this](tally which) { ++ready_long_sum().tallies[which]; };
    if (Factors == 1) y = detail::bit_cast<T>(static_cast<bits_of<T>>(format_of<T>().one()));
    if (!is_finite(x) || !is_finite(y)) {
      tally_nonfinite_product(x, y, count);
    } else if constexpr (Factors == 1) {
      spill(as_scaled_integer(x));
    } else {
      split_product(x, y, [this](scaled_integer piece) { spill(piece); });
    }
  }

  GRIDFOLD_INLINE void spill(scaled_integer piece) {
    ready_long_sum().finite.add(piece);
    spilled_.tallies[zero_is_positive] = 1;
  }

  /// Clears it at first use, and carries often enough for any number of terms.
  GRIDFOLD_INLINE total& ready_long_sum() {
    if (spills_ == 0) {
      GRIDFOLD_NO_UNROLL
      for (int64_t& limb : spilled_.finite.limb) limb = 0;
      for (int64_t& count : spilled_.tallies) count = 0;
    } else if (spills_ == 1 << 29) {
      spilled_.finite.settle();
      spills_ = 0;
    }
    ++spills_;
    return spilled_;
  }

  registers kept_;
  double slack_ = 0;
  int spills_ = 0;
  total spilled_;
};

}  // namespace gridfold::detail
