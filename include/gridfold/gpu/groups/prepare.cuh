// From bounds, keys and runs to offsets, on the stream.
#pragma once

#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "gridfold/gpu/groups/steps.cuh"

namespace gridfold::detail {

struct measure_bounds {
  integers begins;
  integers ends;
  int64_t rows;
  int64_t* lengths;  ///< And a zero after them.
  fault_sink sink;

  __device__ __forceinline__ void run() const {
    for_each_index(begins.size + 1, [&](int64_t i) {
      const int64_t begin = i < begins.size ? begins[i] : 0;
      const int64_t end = i < begins.size ? ends[i] : 0;
      const bool is_good = 0 <= begin && begin <= end && end <= rows;
      if (!is_good) sink.report(fault::bad_bounds);
      lengths[i] = is_good ? end - begin : 0;
    });
  }
};

/// Stops just beyond the most values that a call takes.
struct add_lengths {
  GRIDFOLD_HD int64_t operator()(int64_t a, int64_t b) const { return least(a + b, max_size + 1); }
};

template <class Offset>
struct find_key_offsets {
  integers keys;
  int64_t count;
  Offset* offsets;
  fault if_unsorted;
  fault_sink sink;

  __device__ __forceinline__ void run() const {
    const int64_t first = keys.size > 0 ? keys[0] : count;
    const int64_t last = keys.size > 0 ? keys[keys.size - 1] : count;
    if (keys.size > 0 && (least(first, last) < 0 || greatest(first, last) >= count))
      return sink.report(fault::bad_keys);
    for_each_index(first + 1, [&](int64_t key) { offsets[key] = 0; });
    for_each_index(count - last, [&](int64_t i) { offsets[last + 1 + i] = static_cast<Offset>(keys.size); });
    for_each_neighbours(keys, keys.size - 1, [&](const auto& some) {
      const auto& [row, key] = some;
      bool is_good = int64_t{key[0]} >= 0 && key[some.pairs] < count;
#pragma unroll
      for (int k = 0; k < some.pairs; ++k) is_good &= key[k] <= key[k + 1];
      if (!is_good) report(some);
      const bool are_close = is_good && key[some.pairs] - key[0] <= 32;
#pragma unroll
      for (int k = 0; k < some.pairs && are_close; ++k) {
#pragma unroll 1
        for (auto next = key[k]; next < key[k + 1]; ++next) offsets[next + 1] = static_cast<Offset>(row + k + 1);
      }
      if (!warp_any(is_good && !are_close)) return;
#pragma unroll
      for (int k = 0; k < some.pairs; ++k) {
        fill_range(offsets + 1, is_good ? key[k] : key[k + 1], key[k + 1], static_cast<Offset>(row + k + 1), sink);
      }
    });
  }

  __device__ __forceinline__ void report(const auto& some) const {
    bool is_in_range = true;
#pragma unroll
    for (const int64_t key : some.value) is_in_range &= key >= 0 && key < count;
    sink.report(is_in_range ? if_unsorted : fault::bad_keys);
  }
};

/// What the sort needs and the caller has not given. Either array may be null.
struct number_rows {
  integers keys;
  int64_t count;
  uint32_t* narrow_keys;
  uint32_t* rows;
  fault_sink sink;

  __device__ __forceinline__ void run() const {
    for_each_index(keys.size, [&](int64_t row) {
      if (rows != nullptr) rows[row] = static_cast<uint32_t>(row);
      if (narrow_keys == nullptr) return;
      const int64_t key = keys[row];
      if (key < 0 || key >= count) sink.report(fault::bad_keys);
      narrow_keys[row] = static_cast<uint32_t>(key);
    });
  }
};

struct starts_run {
  integers keys;
  GRIDFOLD_HD bool operator()(int64_t row) const { return row == 0 || keys[row] != keys[row - 1]; }
};

struct report_runs {
  integers keys;
  int64_t room;
  void* run_keys;
  int64_t* run_count;
  const int64_t* found;
  int64_t* offsets;
  fault_sink sink;

  __device__ __forceinline__ void run() const {
    const int64_t runs = *found;
    if (blockIdx.x == 0 && threadIdx.x == 0) {
      *run_count = runs;
      offsets[runs] = keys.size;
      sink.state->unused = greatest<int64_t>(room - runs, 0);
      if (runs > room) sink.report(fault::too_many_runs);
    }
    for_each_index(least(runs, room), [&](int64_t run) {
      const int64_t key = keys[offsets[run]];
      if (keys.is_wide()) {
        static_cast<int64_t*>(run_keys)[run] = key;
      } else {
        static_cast<uint32_t*>(run_keys)[run] = static_cast<uint32_t>(key);
      }
    });
  }
};

inline bool has_narrow_offsets(const integers& keys) { return keys.size <= UINT32_MAX; }

/// Room for the offsets that `from_sorted_keys` finds.
inline void* take_key_offsets(arena& from, const grouping& by) {
  if (has_narrow_offsets(by.first)) return from.take<uint32_t>(by.count + 1);
  return from.take<int64_t>(by.count + 1);
}

/// A template only so that a program compiles the members that it uses, and the library each of them once.
template <class Unused>
struct preparing {
  struct sorted_rows {
    integers offsets;
    const uint32_t* payload;
  };

  static integers from_bounds(gpu_call& call, const grouping& by, int64_t rows, fault_sink sink);
  static integers from_sorted_keys(gpu_call& call, integers keys, int64_t count, void* room, fault if_unsorted,
                                   fault_sink sink);
  static integers from_runs(gpu_call& call, const grouping& by, fault_sink sink);

  /// Sorts a word for each row, stably: those of `payload`, or if that is null the rows' numbers.
  static sorted_rows from_keys(gpu_call& call, const grouping& by, const uint32_t* payload, fault_sink sink);

 private:
  /// `algorithm(scratch, bytes)` is one of CUB's.
  template <class Algorithm>
  static void run_cub(gpu_call& call, Algorithm algorithm) {
    size_t bytes = 0;
    check_cuda(algorithm(nullptr, bytes), "prepare the groups");
    check_cuda(algorithm(call.scratch().take<char>(static_cast<int64_t>(bytes) + 1), bytes), "prepare the groups");
  }
};

template <class Unused>
integers preparing<Unused>::from_bounds(gpu_call& call, const grouping& by, int64_t rows, fault_sink sink) {
  auto* const offsets = call.scratch().take<int64_t>(by.count + 1);
  launch_step(call, by.count, dependent<Unused, measure_bounds>{by.first, by.second, rows, offsets, sink});
  run_cub(call, [&](auto scratch, size_t& bytes) {
    return cub::DeviceScan::ExclusiveScan(scratch, bytes, offsets, offsets, add_lengths{}, int64_t{0}, by.count + 1,
                                          call.stream());
  });
  return {offsets, dtype::int64, by.count + 1};
}

template <class Unused>
integers preparing<Unused>::from_sorted_keys(gpu_call& call, integers keys, int64_t count, void* room,
                                             fault if_unsorted, fault_sink sink) {
  const auto with = [&]<class Offset>(Offset* offsets) {
    launch_step(call, keys.size + count, find_key_offsets<Offset>{keys, count, offsets, if_unsorted, sink});
    return integers{offsets, dtype_of<Offset>, count + 1};
  };
  return has_narrow_offsets(keys) ? with(static_cast<dependent<Unused, uint32_t>*>(room))
                                  : with(static_cast<dependent<Unused, int64_t>*>(room));
}

template <class Unused>
integers preparing<Unused>::from_runs(gpu_call& call, const grouping& by, fault_sink sink) {
  const int64_t rows = by.first.size;
  auto* const found = call.scratch().take<int64_t>(rows + 2);
  int64_t* const offsets = found + 1;
  run_cub(call, [&](auto scratch, size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, thrust::counting_iterator<int64_t>(0), offsets, found, rows,
                                 starts_run{by.first}, call.stream());
  });
  launch_step(call, least(rows, by.count),
              dependent<Unused, report_runs>{by.first, by.count, by.run_keys, by.run_count, found, offsets, sink});
  return {offsets, dtype::int64, by.count + 1};
}

template <class Unused>
auto preparing<Unused>::from_keys(gpu_call& call, const grouping& by, const uint32_t* payload, fault_sink sink)
    -> sorted_rows {
  const int64_t rows = by.first.size;
  const bool is_narrow = !by.first.is_wide();
  dependent<Unused, number_rows> missing{by.first, by.count, nullptr, nullptr, sink};
  uint32_t* sorted_keys = nullptr;
  uint32_t* sorted_payload = nullptr;
  void* offsets = nullptr;
  call.scratch().carve([&](arena& from) {
    offsets = take_key_offsets(from, by);
    sorted_keys = from.take<uint32_t>(rows);
    sorted_payload = from.take<uint32_t>(rows);
    if (!is_narrow) missing.narrow_keys = from.take<uint32_t>(rows);
    if (payload == nullptr) missing.rows = from.take<uint32_t>(rows);
  });
  if (!is_narrow || payload == nullptr) launch_step(call, rows, missing);

  // A key out of range is not lost by sorting on too few bits: the next step sees all of them.
  const uint32_t* keys = is_narrow ? static_cast<const uint32_t*>(by.first.data) : missing.narrow_keys;
  const int bits = 64 - leading_zeros(static_cast<uint64_t>(greatest<int64_t>(by.count - 1, 1)));
  run_cub(call, [&](auto scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted_keys,
                                           payload != nullptr ? payload : missing.rows, sorted_payload,
                                           static_cast<uint32_t>(rows), 0, bits, call.stream());
  });
  const integers sorted{sorted_keys, is_narrow ? by.first.type : dtype::uint32, rows};
  return {from_sorted_keys(call, sorted, by.count, offsets, fault::bad_keys, sink), sorted_payload};
}

}  // namespace gridfold::detail
