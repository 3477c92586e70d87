// Whether the sums of floats by unsorted keys fit a table in shared memory, and how it is laid out.
#pragma once

#include <optional>

#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

/// A row for each tally and then for each digit in a window, with `copies` adjacent cells for each key.
struct key_table_plan {
  static constexpr int digit_bits = 24;

  int keys;
  int copies;  ///< A power of two. With 32, no two lanes meet in a bank.
  int first_digit;
  int digits;

  GRIDFOLD_INLINE int row_cells() const { return keys * copies; }
  GRIDFOLD_INLINE int cells() const { return (tally_count + digits) * row_cells(); }
};

/// Digits outside the window go to global memory, which is slow. So it must span 2^-100 to 2^60 or so, or all.
template <class Sum>
std::optional<key_table_plan> plan_key_table(int64_t keys, int64_t rows, int shared_bytes) {
  constexpr int all_digits = (Sum::highest - Sum::lowest) / key_table_plan::digit_bits + 2;
  constexpr int least_digits = 8;
  constexpr int64_t most_rows = int64_t{1} << 30;  // A limb takes 2^31 additions.
  const int64_t room = shared_bytes / static_cast<int64_t>(sizeof(int32_t)) / keys;
  if (room < tally_count + least_digits || rows > most_rows) return std::nullopt;
  int copies = 1;
  while (copies < 32 && room / (2 * copies) >= tally_count + least(all_digits, 24) && keys * copies * 64 < rows)
    copies *= 2;
  const auto digits = static_cast<int>(least<int64_t>(room / copies - tally_count, all_digits));
  const int centred = -Sum::lowest / key_table_plan::digit_bits - digits / 2;
  return key_table_plan{static_cast<int>(keys), copies, least(greatest(centred, 0), all_digits - digits), digits};
}

}  // namespace gridfold::detail
