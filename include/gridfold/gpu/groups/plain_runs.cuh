// The quick way to read a run: for values in memory, with no mask, and any second factors laid out as they are.
#pragma once

#include "gridfold/gpu/groups/source.cuh"

namespace gridfold::detail {

template <class Reader>
inline constexpr bool may_be_plain = is_in_memory<Reader> && alignable<const value_of<Reader>*>;

template <class T, bool Paired>
struct plain_runs {
  static constexpr int per_pack = pack_size<T>;
  static constexpr int packs = Paired ? 2 : 4;
  using batch_type = batch_of<T, packs, Paired>;

  const T* values;       ///< Null if the call must take the general way.
  int64_t second_bytes;  ///< From a value to its second factor.
  int64_t stride;
  bool can_pack;
  uintptr_t lowest;  ///< All addresses from this up to `highest` can be read.
  uintptr_t highest;

  template <class Reader, traversal Kind>
  static plain_runs of(const group_source<Reader, T, Kind>& source) {
    if constexpr (may_be_plain<Reader>) {
      const group_map& map = source.map;
      const auto address = [](const void* array) { return reinterpret_cast<uintptr_t>(array); };
      const auto agrees = [](const dimension& of) { return !Paired || of.stride[of_values] == of.stride[of_second]; };
      const auto* first = reinterpret_cast<const T*>(first_array(source.reader));
      int64_t second = 0;
      if constexpr (Paired) second = static_cast<int64_t>(address(source.reader.second) - address(first));
      if (source.mask == nullptr && source.table.rows == nullptr && agrees(map.run) && agrees(map.across) &&
          std::ranges::all_of(map.outer, agrees)) {
        const int64_t stride = map.run.stride[of_values];
        const bool is_list = source.table.outputs != nullptr;
        return {first,
                second,
                stride,
                stride == 1 && second % 16 == 0,
                address(first) + map.lowest * sizeof(T),
                is_list ? 0 : address(first) + (map.highest + 1) * sizeof(T)};
      }
    }
    return {};
  }

  /// The same, with the second factors so many values further on.
  __device__ __forceinline__ plain_runs shifted(int64_t shift) const {
    plain_runs result = *this;
    result.second_bytes += shift * int64_t{sizeof(T)};
    result.can_pack = stride == 1 && result.second_bytes % 16 == 0;
    return result;
  }

  /// Calls `use(batch, step)` as `group_source::read` does. The run is `done` positions into its share.
  template <class Use>
  __device__ __forceinline__ void read(const T* run, int length, int done, const share& mine, Use use) const {
    const int step = mine.in_packs ? 1 : 1 << mine.sharing;
    const int pack_stride = per_pack << mine.sharing;
    int at = mine.in_packs ? mine.rank * per_pack - skew_of(run, per_pack) : mine.rank;
    const T* from = run + at * stride;
    const int64_t apart = stride << mine.sharing;
    const bool is_inside =
        reinterpret_cast<uintptr_t>(run) >= lowest + 16 && reinterpret_cast<uintptr_t>(run + length) + 16 <= highest;
#pragma unroll 1
    for (; at < length; at += packs * pack_stride, from += batch_type::size * apart) {
      batch_type batch;
      batch.locate(done + at, pack_stride);
      const int left = length - at;
      if (mine.in_packs) {
        read_packs(batch, from, at, left, mine.sharing, is_inside);
      } else if (left > (batch.size - 1) * step) {
        read_values<true>(batch, from, apart, batch.size);
      } else {
        read_values<false>(batch, from, apart, (left + step - 1) >> mine.sharing);
      }
      use(batch, step);
    }
  }

  /// Makes all packs zero, and keeps the first `count` values.
  __device__ __forceinline__ static void start(batch_type& into, int count) {
    into.keep = batch_type::everything >> (batch_type::size - count);
#pragma unroll
    for (int p = 0; p < packs; ++p) {
      into.packs[p] = {};
      if constexpr (Paired) into.second.packs[p] = {};
    }
  }

  /// From 1 to `Count` values that lie `apart`.
  template <bool Whole, int Count = batch_type::size>
  __device__ __forceinline__ void read_values(batch_type& into, const T* from, int64_t apart, int count) const {
    start(into, count);
#pragma unroll
    for (int i = 0; i < Count; ++i, from += apart) {
      if (!Whole && i % per_pack == 0 && i > 0 && i >= count) break;
      if (!Whole && i % per_pack != 0 && i >= count) continue;
      into.packs[i / per_pack].put(i % per_pack, *from);
      if constexpr (Paired) into.second.packs[i / per_pack].put(i % per_pack, *beside(from));
    }
  }

  /// Of an aligned pack.
  __device__ __forceinline__ void read_pack(batch_type& into, int p, const T* from) const {
    fill(into, p, from, [](const T* pack) { return *reinterpret_cast<const uint4*>(pack); });
  }

  /// Asks L2 for a value, if it exists.
  __device__ __forceinline__ void prefetch(const T* value) const {
    if (reinterpret_cast<uintptr_t>(value) >= highest) return;
    asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(value)));
    if (Paired) asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(beside(value))));
  }

 private:
  template <class Reader>
  static const void* first_array(const Reader& reader) {
    if constexpr (is_zipped<Reader>) {
      return reader.first;
    } else {
      return reader;
    }
  }

  __device__ __forceinline__ const T* beside(const T* value) const {
    return reinterpret_cast<const T*>(reinterpret_cast<const char*>(value) + second_bytes);
  }

  template <class Load>
  __device__ __forceinline__ void fill(batch_type& into, int p, const T* from, Load load) const {
    into.packs[p] = detail::bit_cast<pack<T, per_pack>>(load(from));
    if constexpr (Paired) into.second.packs[p] = detail::bit_cast<pack<T, per_pack>>(load(beside(from)));
  }

  /// A pack may reach into the rows beside its own, but not out of the array.
  __device__ __forceinline__ void read_packs(batch_type& into, const T* from, int at, int left, int sharing,
                                             bool is_inside) const {
    const int pack_stride = per_pack << sharing;
    if (at >= 0 && left >= (packs - 1) * pack_stride + per_pack) {
#pragma unroll
      for (int p = 0; p < packs; ++p) read_pack(into, p, from + p * pack_stride);
      return;
    }
    const int beyond = left & (pack_stride - 1);
    const int count = least(((left - beyond) >> sharing) + least(beyond, +per_pack), +batch_type::size);
    const int skipped = greatest(-at, 0);
    start(into, count);
    into.keep = into.keep >> skipped << skipped;
    if (__builtin_expect(is_inside, 1)) {
#pragma unroll
      for (int p = 0; p < packs; ++p) {
        if (p == 0 || count > p * per_pack) read_pack(into, p, from + p * pack_stride);
      }
      return;
    }
#pragma unroll 1
    for (int p = 0; p < packs; ++p, from += pack_stride) {
      const auto keep = static_cast<uint32_t>(into.keep >> (p * per_pack) & low_bits(per_pack));
      into.shift_in(into.packs[0]);
      if constexpr (Paired) into.second.shift_in(into.second.packs[0]);
      fill(into, packs - 1, from, [=](const T* pack) { return read_kept(pack, keep); });
    }
  }

  __device__ __forceinline__ static uint4 read_kept(const T* from, uint32_t keep) {
    if (keep == low_bits(per_pack)) return *reinterpret_cast<const uint4*>(from);
    uint128 bytes = 0;
#pragma unroll 1
    for (; keep != 0; keep &= keep - 1) {
      const int i = trailing_zeros(keep);
      bytes |= uint128{reinterpret_cast<const bits_of<T>*>(from)[i]} << (8 * sizeof(T) * i);
    }
    return detail::bit_cast<uint4>(bytes);
  }
};

}  // namespace gridfold::detail
