// A long sum that a whole block adds to at once, in shared memory.
#pragma once

#include "gridfold/core/ieee.hpp"
#include "gridfold/exact/long_sum.hpp"

namespace gridfold::detail {

inline constexpr int digit_bits = 16;

/// Atomically, to a cell in shared memory. Only 32-bit additions are native there.
GRIDFOLD_INLINE void add_to_cell(int32_t* cell, int32_t amount) {
#ifdef __CUDA_ARCH__
  atomicAdd(cell, amount);
#else
  *cell += amount;
#endif
}

/// Atomically leaves a cell its low digit, and returns the rest.
GRIDFOLD_INLINE int32_t take_carry(int32_t* cell) {
  constexpr int32_t digit_mask = (1 << digit_bits) - 1;
#ifdef __CUDA_ARCH__
  return atomicAnd(cell, digit_mask) >> digit_bits;
#else
  const int32_t carry = *cell >> digit_bits;
  *cell &= digit_mask;
  return carry;
#endif
}

/// One thread's view of a table with two rows of 16-bit digits for each limb of a `Sum`. The threads of a warp have
/// different columns, so that they do not meet in a bank, and the table's value is the sum over its columns.
template <class Sum, int Columns>
class digit_column {
 public:
  static constexpr int lowest = Sum::lowest;
  static constexpr int rows = 2 * Sum::limbs;

  /// A term adds at most 2^16 to a cell, and each thread on the column carries after `terms_between_carries` of its
  /// own. So no cell passes 32 · 768 · 2^16 = 0.75 · 2^31 plus a carry from each thread, and no barrier is needed.
  static constexpr int max_threads = 32;
  static constexpr int terms_between_carries = 768;

  GRIDFOLD_INLINE explicit digit_column(int32_t* top) : top_(top) {}

  /// Must come before each run of `terms` additions.
  GRIDFOLD_INLINE void reserve(int terms) {
    room_ -= terms;
    if (room_ >= 0) return;
    room_ = terms_between_carries - terms;
    GRIDFOLD_NO_UNROLL
    for (int row = 0; row < rows - 1; ++row) {
      const int32_t carry = take_carry(cell(row));
      if (carry != 0) add_to_cell(cell(row + 1), carry);
    }
  }

  /// Adds a term whose value has at most `Bits` bits and a sign, and whose exponent is at least Sum::lowest.
  template <int Bits>
  GRIDFOLD_INLINE void add(scaled_integer term) {
    constexpr int digits = divide_up(Bits + digit_bits - 1, digit_bits);
    const auto position = static_cast<unsigned>(term.exponent - Sum::lowest);
    const unsigned shift = position % digit_bits;
    int32_t* to = cell(static_cast<int>(position / digit_bits));
    using integer = std::conditional_t < Bits<32, int32_t, int64_t>;
    add_to_cell(to, static_cast<uint16_t>(static_cast<uint32_t>(term.value) << shift));
    integer rest = static_cast<integer>(term.value) >> (digit_bits - shift);
    GRIDFOLD_UNROLL
    for (int digit = 1; digit < digits; ++digit) {
      add_to_cell(to + digit * Columns, digit + 1 < digits ? static_cast<uint16_t>(rest) : static_cast<int32_t>(rest));
      rest >>= digit_bits;
    }
  }

  /// Adds a finite float whose bits all fall in its top `Digits` digits. It does the work of `add` on the float units,
  /// which are twice as wide as the integer ones.
  ///
  /// The top four bits of the exponent (seven for a double) choose the rows. Scaled to its top row the value is under
  /// 2^7; adding 1.5 · 2^(precision - 1) rounds it to an integer that shows in the low bits, and leaves an exact rest.
  template <int Digits, ieee::hardware_float F>
  GRIDFOLD_INLINE void add_float(F value) {
    constexpr float_format format = format_of<F>();
    static_assert(Sum::lowest == 1 - format.bias() - format.precision, "rows must line up with the exponent field");
    constexpr int top_row = divide_up(format.precision, digit_bits);
    constexpr int group_shift = 31 - format.exponent_bits + 4;
    constexpr int spare_bits = 8 * sizeof(F) - 32;
    const uint32_t group =
        static_cast<uint32_t>(to_bits(value) >> spare_bits) & (0x7fffffffU >> group_shift << group_shift);
    const F scale = detail::bit_cast<F>(to_bits(power_of_two<F>(-Sum::lowest - digit_bits * top_row)) -
                                        (bits_of<F>{group} << spare_bits));
    int32_t* to = cell(top_row) + group / ((1U << group_shift) / Columns);

    F rest = ieee::multiply(value, scale);
    GRIDFOLD_UNROLL
    for (int digit = 0; digit < Digits; ++digit) {
      const F rounder = F(1.5) * power_of_two<F>(format.precision - 1 - digit_bits * digit);
      const F rounded = ieee::add(rest, rounder);
      add_to_cell(to - digit * Columns, static_cast<int32_t>(to_bits(rounded) - to_bits(rounder)));
      rest = ieee::subtract(rest, ieee::subtract(rounded, rounder));
    }
  }

 protected:
  GRIDFOLD_INLINE int32_t* cell(int row) const { return top_ + row * Columns; }

 private:
  int32_t* top_;
  int room_ = terms_between_carries;
};

}  // namespace gridfold::detail
