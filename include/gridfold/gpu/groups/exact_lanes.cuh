// A lane's exact total of one statistic, for a redo. `add` takes a batch, `flush` must follow at most 2^30 values, and
// the total is settled once `gather` has been called. Statistics that are not sums do nothing.
#pragma once

#include "gridfold/gpu/collector.cuh"

namespace gridfold::detail {

/// Stands in for a table's column. It clears and changes only the limbs that terms reach, which for a few values is
/// far less work than any pass over a table.
template <class Total>
class sparse_column {
  using sum = typename Total::finite_sum;

 public:
  static constexpr int lowest = sum::lowest;

  __device__ __forceinline__ explicit sparse_column(Total& total) : total_(total) {
    for (int64_t& count : total.tallies) count = 0;
  }

  __device__ __forceinline__ static void reserve(int /*terms*/) {}
  __device__ __forceinline__ void count(tally which, int amount) { total_.tallies[which] += amount; }

  template <int Bits>
  __device__ __forceinline__ void add(scaled_integer term) {
    if (term.value == 0) return;
    const int limb = greatest(term.exponent - lowest, 0) / limb_bits;
    if (first_ > last_) first_ = last_ = limb;
#pragma unroll 1
    while (first_ > limb) total_.finite.limb[--first_] = 0;
#pragma unroll 1
    while (last_ < least(limb + 4, +sum::limbs)) total_.finite.limb[last_++] = 0;  // The fourth is for a carry.
    total_.finite.add(term);
  }

  template <int Digits, class F>
  __device__ __forceinline__ void add_float(F value) {
    add<0>(as_scaled_integer(value));
  }

  __device__ __forceinline__ void settle() { total_.finite.settle(first_, last_); }

 private:
  Total& total_;
  int first_ = sum::limbs;
  int last_ = 0;
};

/// Each warp's has a column for each lane, and is zero between groups.
template <class Statistic>
struct redo_table {
  using type = nothing;
};

template <summed Statistic>
struct redo_table<Statistic> {
  using type = sum_table<typename Statistic::total, warp_size>;
};

template <class Statistic, bool InTable>
struct exact_lane {
  __device__ exact_lane(nothing& /*table*/, typename Statistic::total& /*total*/) {}
  __device__ static void add(const auto& /*values*/, const settings& /*settings*/) {}
  __device__ static void flush() {}
  __device__ static void gather(bool /*is_alone*/) {}
};

template <summed Statistic, bool InTable>
class exact_lane<Statistic, InTable> {
  using total = typename Statistic::total;
  using table = typename redo_table<Statistic>::type;
  using column = std::conditional_t<InTable, typename table::column, sparse_column<total>>;

 public:
  __device__ __forceinline__ exact_lane(table& cells, total& into)
      : table_(cells), total_(into), column_(first_column()) {}

  __device__ __forceinline__ void add(const auto& values, const settings& settings) {
    if constexpr (requires { lane_.add_alone(values, column_); }) {
      lane_.add_alone(values, column_);
    } else {
      lane_.add(values, column_, settings);
    }
  }

  __device__ __forceinline__ void flush() { lane_.flush(column_); }

  /// Of this lane's values; or, from a table, of the whole warp's.
  __device__ __forceinline__ void gather([[maybe_unused]] bool is_alone) {
    if constexpr (InTable) {
      int first = total::finite_sum::limbs;
      int last = 0;
#pragma unroll 2
      for (int i = 0; i < total::words; ++i) {
        int32_t& low = table_.cell[i][0][lane_index()];
        int32_t& high = table_.cell[i][1][lane_index()];
        int64_t word = low + (int64_t{high} << digit_bits);
        low = high = 0;
        if (!is_alone && warp_any(word != 0)) word = merge_crosswise(whole_warp, warp_size, word, limb_sum{});
        total_.word(i) = word;
        if (word == 0 || i < tally_count) continue;
        first = least(first, i - tally_count);
        last = i - tally_count + 1;
      }
      total_.finite.settle(first, last);
    } else {
      column_.settle();
    }
  }

 private:
  __device__ __forceinline__ column first_column() {
    if constexpr (InTable) {
      return column(table_, lane_index());
    } else {
      return column(total_);
    }
  }

  table& table_;
  total& total_;
  column column_;
  typename Statistic::lane lane_;
};

}  // namespace gridfold::detail
