// The state that every exact sum reaches, on any executor: a long sum of the finite terms, and tallies of the rest.
#pragma once

#include "gridfold/exact/digit_table.hpp"

namespace gridfold::detail {

enum tally : uint8_t {
  terms,      ///< All that were offered, NaNs included.
  nan_terms,  ///< Those that skip_nan leaves out.
  positive_infinities,
  negative_infinities,
  zero_is_positive,  ///< Not zero once a finite term was other than -0.
  tally_count,
};

/// Two totals merge by adding their words.
template <int Lowest, int Highest>
struct sum_total {
  using finite_sum = long_sum<Lowest, Highest>;
  static constexpr int words = tally_count + finite_sum::limbs;

  int64_t tallies[tally_count];
  finite_sum finite;

  GRIDFOLD_INLINE int64_t& word(int i) { return i < tally_count ? tallies[i] : finite.limb[i - tally_count]; }

  GRIDFOLD_INLINE void merge(const sum_total& other) {
    for (int i = 0; i < tally_count; ++i) tallies[i] += other.tallies[i];
    for (int i = 0; i < finite_sum::limbs; ++i) finite.limb[i] += other.finite.limb[i];
  }

  /// How many terms count.
  GRIDFOLD_INLINE int64_t count(bool skip_nan) const { return tallies[terms] - (skip_nan ? tallies[nan_terms] : 0); }
  GRIDFOLD_INLINE bool has_nan(bool skip_nan) const { return tallies[nan_terms] != 0 && !skip_nan; }
  GRIDFOLD_INLINE int64_t infinities() const { return tallies[positive_infinities] + tallies[negative_infinities]; }
};

/// Calls `count(tally)` for a product that is not finite. Infinity times zero is NaN even under skip_nan, as neither
/// factor is, so it counts as both infinities.
template <float_element T, class Count>
GRIDFOLD_INLINE void tally_nonfinite_product(T a, T b, Count count) {
  constexpr float_format format = format_of<T>();
  const bool undefined = format.magnitude(to_bits(a)) == 0 || format.magnitude(to_bits(b)) == 0;
  const bool negative = ((to_bits(a) ^ to_bits(b)) & format.sign_bit()) != 0;
  if (is_nan(a) || is_nan(b)) {
    count(nan_terms);
  } else {
    if (undefined || !negative) count(positive_infinities);
    if (undefined || negative) count(negative_infinities);
  }
}

/// Whether a·b, of finite factors, is -0.
template <float_element T>
GRIDFOLD_INLINE bool product_is_negative_zero(T a, T b) {
  constexpr float_format format = format_of<T>();
  return ((to_bits(a) ^ to_bits(b)) & format.sign_bit()) != 0 &&
         (format.magnitude(to_bits(a)) == 0 || format.magnitude(to_bits(b)) == 0);
}

/// The total of products of `Factors` values of T. The 16-bit floats share float's, and the integers share one.
template <class T, int Factors>
using total_of_products = sum_total<Factors * (!float_element<T> ? 0
                                               : sizeof(T) == 8  ? -1075
                                                                 : -150),
                                    Factors * (!float_element<T> ? 64
                                               : sizeof(T) == 8  ? 1024
                                                                 : 128)>;

/// A block's running `Total`, in shared memory: for each of its words a row of low digits and a row of high ones.
/// The widest has half the columns, so that it fits beside another in the 48 KiB that every GPU allows.
template <class Total, int Columns = (Total::words > 100 ? 16 : 32)>
struct alignas(16) sum_table {
  static constexpr int columns = Columns;

  int32_t cell[Total::words][2][columns];

  class column : public digit_column<typename Total::finite_sum, columns> {
   public:
    GRIDFOLD_INLINE column(sum_table& table, unsigned thread)
        : digit_column<typename Total::finite_sum, columns>(&table.cell[0][0][0] + 2 * tally_count * columns +
                                                            thread % columns) {}

    /// A thread may count up to 2^26 - 1 in all.
    GRIDFOLD_INLINE void count(tally which, int amount) { add_to_cell(this->cell(2 * (which - tally_count)), amount); }
  };
};

/// A statistic whose total is a `sum_total`. Its `lane` gathers a thread's terms, and a whole warp calls each of:
///   try_add(batch, column, settings)  takes a batch with no gaps the quick way, or tells the warp that it did not
///   add(batch, column, settings)      takes any batch
///   flush(column)                     moves what is in registers to the table
template <class Statistic>
concept summed = requires { typename Statistic::lane; };

}  // namespace gridfold::detail
