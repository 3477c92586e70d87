// How a thread sums integers, or their products, without overflow.
#pragma once

#include "gridfold/statistics/batch.hpp"
#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

/// A sum of up to 2^30 terms of `Bytes` bytes: one 64-bit counter for each 32 bits of a term.
template <size_t Bytes>
struct integer_sum {
  static constexpr int parts = divide_up<size_t>(Bytes, 4);
  int64_t part[parts] = {};

  template <class Integer>
  GRIDFOLD_INLINE void add(Integer term) {
    GRIDFOLD_UNROLL
    for (int i = 0; i < parts - 1; ++i) part[i] += static_cast<uint32_t>(term >> (limb_bits * i));
    part[parts - 1] += static_cast<int64_t>(term >> (limb_bits * (parts - 1)));
  }

  GRIDFOLD_INLINE scaled_integer piece(int i) const { return {part[i], limb_bits * i}; }
};

/// Exact: the result is twice as wide.
template <std::integral I>
GRIDFOLD_INLINE auto wide_product(I a, I b) {
  constexpr bool is_signed = std::is_signed_v<I>;
  using wide = std::conditional_t<sizeof(I) == 8, std::conditional_t<is_signed, int128, uint128>,
                                  std::conditional_t<sizeof(I) == 4, std::conditional_t<is_signed, int64_t, uint64_t>,
                                                     std::conditional_t<is_signed, int32_t, uint32_t>>>;
  return static_cast<wide>(a) * static_cast<wide>(b);
}

/// The second factors of a batch: for squares, the batch itself.
template <class T, int Packs>
GRIDFOLD_INLINE const batch<T, Packs>& second_of(const batch<T, Packs>& values) {
  return values;  // NOLINT(bugprone-return-const-ref-from-parameter): never given a temporary
}

template <class T, int Packs>
GRIDFOLD_INLINE const batch<T, Packs>& second_of(const paired_batch<T, Packs>& values) {
  return values.second;
}

template <class I, int Factors, class Sum, class Batch>
GRIDFOLD_INLINE void add_integers_as(Sum& sum, const Batch& values) {
#ifdef __CUDA_ARCH__
  // One instruction takes a whole word, and a batch's worth fits 32 bits.
  if constexpr (sizeof(I) * Factors <= 2) {
    using integer = std::conditional_t<std::is_signed_v<I>, int, unsigned>;
    integer subtotal = 0;
    GRIDFOLD_UNROLL
    for (int i = 0; i < Batch::words; ++i) {
      const auto x = static_cast<integer>(values.word(i));
      const auto y = static_cast<integer>(Factors == 2 ? second_of(values).word(i) : 0x01010101U);
      subtotal = sizeof(I) == 1 ? __dp4a(x, y, subtotal) : __dp2a_lo(x, y, subtotal);
    }
    sum.add(subtotal);
  } else
#endif
  {
    GRIDFOLD_UNROLL
    for (int i = 0; i < Batch::size; ++i) {
      if constexpr (Factors == 1) {
        sum.add(static_cast<I>(values[i]));
      } else {
        sum.add(wide_product(static_cast<I>(values[i]), static_cast<I>(second_of(values)[i])));
      }
    }
  }
}

/// Adds the values (one factor) or products (two) of a batch with no gaps.
template <int Factors, class Sum, class Batch>
GRIDFOLD_INLINE void add_integer_terms(Sum& sum, const Batch& values, dtype type) {
  using U = decltype(values[0]);
  if (is_signed_integer(type)) {
    add_integers_as<std::make_signed_t<U>, Factors>(sum, values);
  } else {
    add_integers_as<U, Factors>(sum, values);
  }
}

/// Sums values (one factor) or products (two) of U's width.
template <std::unsigned_integral U, int Factors>
class integer_lane {
 public:
  template <class Batch, class Column>
  GRIDFOLD_INLINE void add(Batch values, Column& column, const settings& settings) {
    values.fill_gaps(0);
    try_add(values, column, settings);
  }

  template <class Batch, class Column>
  GRIDFOLD_INLINE bool try_add(const Batch& values, Column& /*column*/, const settings& settings) {
    terms_ += count_ones(values.keep);
    add_integer_terms<Factors>(sum_, values, settings.type);
    return true;
  }

  template <class Column>
  GRIDFOLD_INLINE void flush(Column& column) {
    column.reserve(sum_.parts);
    GRIDFOLD_UNROLL
    for (int i = 0; i < sum_.parts; ++i) column.template add<63>(sum_.piece(i));
    column.count(terms, terms_);
    column.count(zero_is_positive, 1);
    *this = {};
  }

 private:
  integer_sum<sizeof(U) * Factors> sum_;
  int terms_ = 0;
};

}  // namespace gridfold::detail
