// From a reader to batches: wide loads where the address allows, and never a byte from outside the input.
#pragma once

#include "gridfold/core/input.hpp"
#include "gridfold/statistics/batch.hpp"

namespace gridfold::detail {

/// A plain function arrives as its address on the host, which a kernel cannot call.
template <class Reader>
inline constexpr bool has_function_pointer = false;
template <class Reader, class Function>
inline constexpr bool has_function_pointer<mapped<Reader, Function>> =
    std::is_pointer_v<Function> || has_function_pointer<Reader>;
template <class First, class Second>
inline constexpr bool has_function_pointer<zipped<First, Second>> =
    has_function_pointer<First> || has_function_pointer<Second>;

/// How many bytes a reader loads for each of its values.
template <class Reader>
inline constexpr size_t bytes_read = sizeof(value_of<Reader>);
template <class Reader, class Function>
inline constexpr size_t bytes_read<mapped<Reader, Function>> = bytes_read<Reader>;
template <class First, class Second>
inline constexpr size_t bytes_read<zipped<First, Second>> = bytes_read<First> + bytes_read<Second>;

/// Whether starting a few values early always puts a reader's packs on 16-byte boundaries.
template <class Reader>
inline constexpr bool alignable = std::is_pointer_v<Reader> && 16 % sizeof(value_of<Reader>) == 0 &&
                                  alignof(value_of<Reader>) == sizeof(value_of<Reader>);

/// How many values early to start, for packs of `per_pack`.
template <class Reader>
GRIDFOLD_INLINE int skew_of(const Reader& reader, int per_pack) {
  if constexpr (alignable<Reader>) {
    return static_cast<int>(reinterpret_cast<uintptr_t>(reader) / sizeof(*reader) % per_pack);
  } else if constexpr (is_zipped<Reader>) {
    return skew_of(reader.first, per_pack);
  } else {
    return 0;
  }
}

/// The second array of a zip has an index of its own.
template <class Reader>
__device__ __forceinline__ value_of<Reader> read_value(const Reader& reader, int64_t index, int64_t second) {
  if constexpr (!is_mapped<Reader>) {
    return reader[index];
  } else if constexpr (is_zipped<decltype(reader.from)>) {
    return reader.function(read_value(reader.from.first, index, index), read_value(reader.from.second, second, second));
  } else {
    return reader.function(read_value(reader.from, index, second));
  }
}

template <class Reader>
__device__ __forceinline__ value_of<Reader> read_value(const Reader& reader, int64_t index) {
  return read_value(reader, index, index);
}

template <size_t Bytes>
using vector_of = std::conditional_t<Bytes % 16 == 0, uint4,
                                     unsigned_of_size<Bytes % 8 == 0   ? 8
                                                      : Bytes % 4 == 0 ? 4
                                                                       : 2 - Bytes % 2>>;

/// Fills `Packs` packs, the first from index `first` and each next from `stride` further on. With `Aligned` the reader
/// is a pointer, and the packs are known to lie on 16-byte boundaries.
template <bool Aligned = false, class Reader, class T, int Count, int Packs>
__device__ __forceinline__ void read_packs(const Reader& reader, int64_t first, int stride,
                                           pack<T, Count> (&packs)[Packs]) {
  const auto fill = [&](auto value_at) {
#pragma unroll
    for (int p = 0; p < Packs; ++p) {
      packs[p] = {};
#pragma unroll
      for (int i = 0; i < Count; ++i) packs[p].put(i, detail::bit_cast<T>(value_at(p, i)));
    }
  };

  if constexpr (std::is_pointer_v<Reader>) {
    using vector = vector_of<Count * sizeof(T)>;
    if (Aligned || reinterpret_cast<uintptr_t>(reader + first) % sizeof(vector) == 0) {
#pragma unroll
      for (int p = 0; p < Packs; ++p) {
        vector loaded[Count * sizeof(T) / sizeof(vector)];
        const auto* from = reinterpret_cast<const vector*>(reader + first + p * stride);
        for (vector& part : loaded) part = *from++;
        packs[p] = {};
        memcpy(packs[p].word, loaded, sizeof loaded);
      }
      return;
    }
  }
  if constexpr (is_mapped<Reader> && Count * bytes_read<Reader> <= 64) {
    if constexpr (is_zipped<decltype(reader.from)>) {
      pack<value_of<decltype(reader.from.first)>, Count> x[Packs];
      pack<value_of<decltype(reader.from.second)>, Count> y[Packs];
      read_packs(reader.from.first, first, stride, x);
      read_packs(reader.from.second, first, stride, y);
      fill([&](int p, int i) { return reader.function(x[p][i], y[p][i]); });
    } else {
      pack<value_of<decltype(reader.from)>, Count> x[Packs];
      read_packs(reader.from, first, stride, x);
      fill([&](int p, int i) { return reader.function(x[p][i]); });
    }
  } else if constexpr (!Aligned) {
    fill([&](int p, int i) { return read_value(reader, first + p * stride + i); });
  }
}

/// The same for packs that may hang over either end of `size` values. What is outside reads as zero.
template <bool Aligned = false, class Reader, class T, int Count, int Packs>
__device__ __forceinline__ void read_edge_packs(const Reader& reader, int64_t size, int64_t first, int stride,
                                                pack<T, Count> (&packs)[Packs]) {
#pragma unroll
  for (int p = 0; p < Packs; ++p) {
    const int64_t start = first + p * stride;
    pack<T, Count> one[1] = {};
    if (start >= 0 && start + Count <= size) {
      read_packs<Aligned>(reader, start, 0, one);
    } else if (Count > 1 && start < size) {
      pack<T, Count> ragged = {};
#pragma unroll 1
      for (int i = start < 0 ? static_cast<int>(-start) : 0; i < Count && start + i < size; ++i) {
        ragged.put(i, detail::bit_cast<T>(read_value(reader, start + i)));
      }
      one[0] = ragged;
    }
    packs[p] = one[0];
  }
}

/// A thread has 64 bytes in flight, which with 1,024 threads on an SM covers the H100's memory latency.
template <class Reader, class T>
inline constexpr int packs_in_flight =
    least<int>(greatest<int>(64 / (pack_size<T> * greatest(bytes_read<Reader>, sizeof(T))), 1), 4);

/// Loads an input's batches, as values of encoding T.
template <class Reader, class T, int Packs = packs_in_flight<Reader, T>>
struct batch_loader {
  static_assert(!has_function_pointer<Reader>,
                "gridfold: on the GPU a map must be a functor or lambda, not a function");

  static constexpr int packs = Packs;
  using batch_type = std::conditional_t<is_zipped<Reader>, paired_batch<T, packs>, batch<T, packs>>;
  static constexpr int per_pack = batch_type::per_pack;

  /// `inside` promises that the whole batch lies within the input. Without `Masked`, the input has no mask.
  template <bool Masked>
  __device__ __forceinline__ static batch_type load(const input<Reader>& from, dtype type, int64_t first, int stride,
                                                    bool inside) {
    batch_type values;
    values.locate(first, stride);
    if (!inside) values.keep = within(from.size, first, stride);

    const auto read = [&](auto aligned, const auto& reader, auto& to) {
      if (inside) {
        read_packs<decltype(aligned)::value>(reader, first, stride, to);
      } else {
        read_edge_packs<decltype(aligned)::value>(reader, from.size, first, stride, to);
      }
    };
    if constexpr (is_zipped<Reader>) {
      read(std::bool_constant<alignable<decltype(from.reader.first)>>{}, from.reader.first, values.packs);
      read(std::false_type{}, from.reader.second, values.second.packs);
    } else {
      read(std::bool_constant<alignable<Reader>>{}, from.reader, values.packs);
    }

    if (Masked && from.select.mask_is_scalar) {
      if (*from.select.mask == 0) values.keep = 0;
    } else if (Masked && from.select.mask != nullptr) {
      pack<uint8_t, per_pack> flags[packs];
      read(std::false_type{}, from.select.mask, flags);
      values.keep &= to_mask(flags);
    }

    clean_bools(values, type);
    return values;
  }

  /// Files and other libraries may store true as any byte but zero.
  template <class Batch>
  __device__ __forceinline__ static void clean_bools(Batch& values, [[maybe_unused]] dtype type) {
    if constexpr (std::same_as<T, uint8_t>) {
      if (type != dtype::boolean) return;
#pragma unroll
      for (int i = 0; i < Batch::words; ++i) {
        values.word(i) = bytes::as_ones(bytes::nonzero(values.word(i)));
        if constexpr (is_zipped<Reader>) values.second.word(i) = bytes::as_ones(bytes::nonzero(values.second.word(i)));
      }
    }
  }

 private:
  using mask = typename batch_type::mask;
  using bytes = packed<uint8_t>;

  __device__ __forceinline__ static mask within(int64_t size, int64_t first, int stride) {
    const auto clamped = [](int64_t count) {
      return static_cast<int>(least<int64_t>(greatest<int64_t>(count, 0), per_pack));
    };
    mask keep = 0;
#pragma unroll
    for (int p = 0; p < packs; ++p) keep |= mask{(1U << clamped(size - first - p * stride)) - 1} << (p * per_pack);
    return keep >> clamped(-first) << clamped(-first);
  }

  __device__ __forceinline__ static mask to_mask(const pack<uint8_t, per_pack> (&flags)[packs]) {
    mask keep = 0;
#pragma unroll
    for (int p = 0; p < packs; ++p) {
#pragma unroll
      for (int w = 0; w < flags[p].words; ++w) {
        keep |= mask{bytes::to_mask(bytes::nonzero(flags[p].word[w]))} << (p * per_pack + w * bytes::count);
      }
    }
    return keep;
  }
};

}  // namespace gridfold::detail
