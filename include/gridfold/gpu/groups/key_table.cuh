// Sums of floats by a few thousand unsorted keys, with no sort. Each block adds digits to a table in shared memory, and
// then that to a long sum for each key. An addition that wraps a cell says so, and its carry goes straight to the sum.
#pragma once

#include "gridfold/gpu/groups/steps.cuh"
#include "gridfold/gpu/load.cuh"
#include "gridfold/ops/summary.hpp"
#include "gridfold/plan/key_table.hpp"

namespace gridfold::detail {

template <class Job>
inline constexpr bool suits_key_table =
    float_element<typename Job::value> &&
    std::same_as<typename Job::statistics, type_list<sum_statistic<typename Job::encoding>>>;

template <class Reader, class Job>
struct key_table_pass {
  using T = typename Job::encoding;
  using total = typename sum_statistic<T>::total;
  static constexpr int threads = 1024;

  Reader reader;
  const uint8_t* mask;
  dimension rows;
  integers keys;
  Job job;
  key_table_plan plan;
  total* totals;  ///< Until `finish`, the last tally counts the terms that are -0.
  fault_sink sink;

  __device__ __forceinline__ void add_all() const {
    for (int i = static_cast<int>(threadIdx.x); i < plan.cells(); i += threads) table()[i] = 0;
    __syncthreads();
    wait_for_previous_kernel();
    if (!keys.is_wide()) {
      add_rows(static_cast<const uint32_t*>(keys.data));
    } else {
      add_rows(static_cast<const uint64_t*>(keys.data));
    }
    __syncthreads();
    for (int i = static_cast<int>(threadIdx.x); i < plan.cells() / plan.copies; i += threads) {
      int64_t sum = 0;
      for (int copy = 0; copy < plan.copies; ++copy) sum += table()[i * plan.copies + ((copy + i) & (plan.copies - 1))];
      if (sum != 0) add_to_total(i % plan.keys, i / plan.keys, sum);
    }
  }

  __device__ __forceinline__ void finish(int key) const {
    typename Job::totals all{totals[key]};
    total& mine = all.first;
    mine.tallies[zero_is_positive] =
        mine.tallies[terms] - mine.tallies[zero_is_positive] - mine.tallies[nan_terms] - mine.infinities();
    mine.finite.settle();
    const bool is_empty = sink.is_faulted() || mine.count(job.settings.skip_nan) == 0;
    job.for_each_task([&](const auto& task) {
      if (task.to.address == nullptr) return;
      const result_writer out = writer_at(task, key, job.faults);
      is_empty ? out.put_bits(task.when_empty) : task.op.template finish<T>(all, job.settings, out);
    });
  }

 private:
  using wide = ieee::wide_float<T>;
  static constexpr int digit_bits = key_table_plan::digit_bits;
  static constexpr int digits_of_term = divide_up(format_of<wide>().precision + digit_bits - 1, +digit_bits);
  static constexpr int lowest = total::finite_sum::lowest;

  __device__ __forceinline__ static int32_t* table() { return dynamic_shared<int32_t>(); }

  template <class Key>
  __device__ __forceinline__ void add_rows(const Key* key_of) const {
    constexpr int in_flight = 8;
    const int count = static_cast<int>(keys.size);
#pragma unroll 1
    for (int first = blockIdx.x * threads * in_flight + threadIdx.x; first < count;
         first += gridDim.x * threads * in_flight) {
      Key key[in_flight];
      T value[in_flight];
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        const int row = least(first + i * threads, count - 1);
        key[i] = key_of[row];
        value[i] = detail::bit_cast<T>(read_value(reader, row * rows.stride[of_values], row * rows.stride[of_second]));
      }
      uint32_t keep = first + (in_flight - 1) * threads < count ? ~0U : (1U << divide_up(count - first, +threads)) - 1;
#pragma unroll 1
      for (int i = 0; mask != nullptr && i < in_flight; ++i) {
        if ((keep >> i & 1) != 0 && mask[(first + i * threads) * rows.stride[of_mask]] == 0) keep ^= 1U << i;
      }
      bool are_good = true;
#pragma unroll
      for (const Key one : key) are_good &= one < static_cast<Key>(plan.keys);
      if (!are_good) return sink.report(fault::bad_keys);
#pragma unroll
      for (int i = 0; i < in_flight; ++i) {
        if ((keep >> i & 1) != 0) add(static_cast<int>(key[i]), ieee::widen(value[i]));
      }
    }
  }

  __device__ __forceinline__ void add(int key, wide value) const {
    int32_t* const column = table() + key * plan.copies + (threadIdx.x & (plan.copies - 1));
    atomicAdd(column + terms * plan.row_cells(), 1);
    const unpacked parts = unpack(value);
    const auto position = static_cast<unsigned>(parts.exponent - lowest);
    const unsigned digit = position / digit_bits - plan.first_digit;
    if (__builtin_expect(!is_finite(value) || parts.mantissa == 0 || digit > plan.digits - digits_of_term, 0)) {
      return add_rare(key, column, value);
    }
    const auto mantissa = static_cast<bits_of<wide>>(parts.mantissa);
    const unsigned shift = position % digit_bits;
#pragma unroll
    for (int i = 0; i < digits_of_term; ++i) {
      const auto bits = i == 0 ? mantissa << shift : mantissa >> (digit_bits * i - shift - 1) >> 1;
      const auto magnitude =
          static_cast<int32_t>(digit_bits * i - shift > 64 && i > 0 ? 0 : bits & low_bits(digit_bits));
      const int32_t amount = parts.negative ? -magnitude : magnitude;
      const int row = tally_count + static_cast<int>(digit) + i;
      const int32_t before = atomicAdd(column + row * plan.row_cells(), amount);
      const auto after = static_cast<int32_t>(static_cast<uint32_t>(before) + static_cast<uint32_t>(amount));
      if (__builtin_expect(((before ^ after) & (amount ^ after)) < 0, 0)) {
        add_to_total(key, row, int64_t{before} + amount - after);
      }
    }
  }

  __device__ __forceinline__ void add_rare(int key, int32_t* column, wide value) const {
    const unpacked parts = unpack(value);
    if (is_finite(value) && parts.mantissa != 0) return add_term(totals + key, as_scaled_integer(value));
    if (to_bits(value) == 0) return;
    const tally which = is_finite(value) ? zero_is_positive
                        : is_nan(value)  ? nan_terms
                        : parts.negative ? negative_infinities
                                         : positive_infinities;
    atomicAdd(column + which * plan.row_cells(), 1);
  }

  __device__ __forceinline__ void add_to_total(int key, int row, int64_t amount) const {
    if (row < tally_count) return add_atomically(totals[key].tallies[row], amount);
    add_term(totals + key, {amount, lowest + digit_bits * (plan.first_digit + row - tally_count)});
  }

  __device__ __noinline__ static void add_term(total* to, scaled_integer term) {
    total::finite_sum::split(term, [=](int limb, int64_t amount) { add_atomically(to->finite.limb[limb], amount); });
  }

  __device__ __forceinline__ static void add_atomically(int64_t& word, int64_t amount) {
    if (amount != 0) atomicAdd(reinterpret_cast<unsigned long long*>(&word), static_cast<unsigned long long>(amount));
  }
};

template <class Pass>
__global__ void __launch_bounds__(Pass::threads, 1) key_table_kernel(const __grid_constant__ Pass pass) {
  pass.add_all();
}

template <class Pass>
__global__ void __launch_bounds__(warp_size) key_results_kernel(const __grid_constant__ Pass pass) {
  wait_for_previous_kernel();
  const auto key = static_cast<int>(blockIdx.x * warp_size + threadIdx.x);
  if (key < pass.plan.keys) pass.finish(key);
}

/// False, with nothing enqueued, if the call does not suit a table.
template <class Reader, class Job>
bool try_key_table(gpu_call& call, const input<Reader>& values, const group_map& map, const grouping& by,
                   const Job& job) {
  if constexpr (suits_key_table<Job>) {
    using pass = key_table_pass<Reader, Job>;
    const int shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    const auto plan = plan_key_table<typename pass::total::finite_sum>(by.count, map.length, shared_bytes);
    if (!plan || map.features.value != 1) return false;

    pass argument{values.reader, values.select.mask, map.run, by.first, job, *plan, nullptr, {nullptr, job.faults}};
    clear<dependent<Job, void>>(call, call.scratch().carve([&](arena& from) {
      argument.sink.state = from.take_zeroed<segment_state>(1);
      argument.totals = from.take_zeroed<typename pass::total>(by.count);
    }));
    const int processors = call.facts_of(key_table_kernel<pass>, pass::threads, shared_bytes).processors;
    const int64_t blocks = least<int64_t>(processors, map.length / greatest(8 * pass::threads, 4 * plan->keys) + 1);
    call.launch(key_table_kernel<pass>, blocks, pass::threads, plan->cells() * sizeof(int32_t), argument);
    call.launch(key_results_kernel<pass>, divide_up<int64_t>(by.count, warp_size), warp_size, 0, argument);
    return true;
  } else {
    return false;
  }
}

}  // namespace gridfold::detail
