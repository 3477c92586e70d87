// A batch in portions, so that a short group pays for few of the places that it does not fill.
#pragma once

#include "gridfold/gpu/groups/source.cuh"

namespace gridfold::detail {

/// A pack of which only the first `Count` values can be kept.
template <class One, int Count>
struct leading_values : One {
  static constexpr int size = Count;
  static constexpr int words = divide_up(Count * One::words, One::size);
};

/// The kept values that are NaN. Few are, so it first asks whether there are any, which costs half an instruction each.
template <int Count, class T, int Packs>
__device__ __forceinline__ uint32_t nans_in(const batch<T, Packs>& values) {
  if constexpr (float_element<T>) {
    bool any = false;
#pragma unroll
    for (int i = 0; i < Count; ++i) any |= is_nan(ieee::widen(values[i]));
    if (__builtin_expect(any, 0)) return values.which([](word_of<T> w) { return packed<T>::nan(w); });
  }
  return 0;
}

/// Calls `use(portion, place)` for each `Packs` of a batch, up to the last that has a value. If there is a `Count`, the
/// batch has at most that many values, in the first portion.
template <int Packs, bool Unrolls, int Count = 0, class Batch, class Use>
__device__ __forceinline__ void for_each_portion(Batch& values, int step, Use use) {
  constexpr bool is_paired = requires { values.second; };
  using whole = batch_of<decltype(values[0]), Packs, is_paired>;
  using portion = std::conditional_t<(Count > 0 && Count < whole::size), leading_values<whole, Count>, whole>;
  constexpr int unrolled = Unrolls ? 4 : 1;
  auto keep = values.keep;
#pragma unroll unrolled
  for (int turn = 0; turn < (Count > 0 ? 1 : Batch::size / whole::size);
       ++turn, keep >>= whole::size % (8 * sizeof keep)) {
    if (turn > 0 && keep == 0) break;
    // A loop cannot index registers, so unless it is unrolled the packs take turns in the first places.
    const auto take = [&](auto& to, auto& from) {
#pragma unroll
      for (int p = 0; p < Packs; ++p) {
        to.packs[p] = from.packs[Unrolls ? turn * Packs + p : 0];
        if (!Unrolls) from.shift_in(from.packs[0]);
      }
      to.locate(values.first + turn * Packs * values.pack_stride, values.pack_stride);
      to.keep &= static_cast<uint32_t>(keep);
      return nans_in<portion::size>(to);
    };
    portion next;
    uint32_t nans = take(next, values);
    if constexpr (is_paired) nans |= take(next.second, values.second);
    use(next, pack_place{step, nans});
  }
}

}  // namespace gridfold::detail
