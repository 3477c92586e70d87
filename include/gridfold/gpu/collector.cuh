// How a statistic gets from every thread of a grid to one total. Sums go by atomics, and the rest by merging in order.
//
// Each thread has a collector for each statistic. All threads of a block take these steps, with a barrier between them:
//   clear; try_add or add, any number of times, and flush; then
//   in a grid of one block:  keep; settle
//   in a larger grid:        publish; and in one block, once all have done so, fetch and gather; settle
#pragma once

#include "gridfold/group/lanes.cuh"
#include "gridfold/statistics/fold.hpp"
#include "gridfold/statistics/sum_total.hpp"

namespace gridfold::detail {

struct nothing {};

struct limb_sum {
  __device__ __forceinline__ static int64_t merge(int64_t a, int64_t b) { return a + b; }
};

/// For a statistic that has an identity and a merge. Blocks meet in an array of partial totals.
template <class Statistic, class Job, int Threads>
class collector {
  using total = typename Statistic::total;
  static constexpr int warps = Threads / warp_size;

 public:
  struct in_shared {
    total of_warp[warps];
  };
  using in_sums = nothing;
  using in_partials = total;
  static constexpr bool must_settle = true;

  __device__ collector(const Job& job, in_shared& shared) : job_(job), shared_(shared), mine_(statistic().identity()) {}

  __device__ __forceinline__ void clear(total& /*result*/) {}

  /// For a batch with no gaps. If it is false, as it then is for the whole warp, the batch must go to `add`.
  template <class Batch>
  __device__ __forceinline__ bool try_add(const Batch& values) {
    if constexpr (requires { Statistic::try_add(mine_, values, job_.settings); }) {
      return Statistic::try_add(mine_, values, job_.settings);
    } else {
      add(values);
      return true;
    }
  }

  template <class Batch>
  __device__ __forceinline__ void add(const Batch& values) {
    if constexpr (ordered<Statistic>) {
      // The warp's batches follow one another, so they meet now. Lane 0 carries the result.
      total part = statistic().identity();
      statistic().template add<typename Job::value>(part, values, job_.settings);
      mine_ = statistic().merge(mine_, across<warp_size>(part));
    } else if constexpr (folded<Statistic>) {
      statistic().template add<typename Job::value>(mine_, values, job_.settings);
    } else {
      statistic().add(mine_, values, job_.settings);
    }
  }

  __device__ __forceinline__ void flush() { leave_for_block(ordered<Statistic> ? mine_ : across<warp_size>(mine_)); }

  __device__ __forceinline__ void keep(total& /*result*/) {}

  template <class Partials>
  __device__ __forceinline__ void publish(in_sums& /*sums*/, Partials* partials) {
    if (warp_index() == warps - 1) settle(get<Statistic>(partials[blockIdx.x]));
  }

  /// Starts the loads that `gather` needs, so that those of all statistics are in flight together.
  template <class Partials>
  __device__ __forceinline__ void fetch(in_sums& /*sums*/, const Partials* partials, unsigned blocks) {
    const unsigned share = divide_up<unsigned>(blocks, Threads);
    const unsigned begin = threadIdx.x * share;
    mine_ = begin < blocks ? get<Statistic>(partials[begin]) : statistic().identity();
#pragma unroll 1
    for (unsigned block = begin + 1; block < least(begin + share, blocks); ++block) {
      mine_ = statistic().merge(mine_, get<Statistic>(partials[block]));
    }
  }

  __device__ __forceinline__ void gather(total& /*result*/) { leave_for_block(across<warp_size>(mine_)); }

  /// By one whole warp.
  __device__ __forceinline__ void settle(total& result) {
    constexpr int width = merges_warps<Statistic> ? warp_size : warps;
    const total merged = across<width>(lane_index() < warps ? shared_.of_warp[lane_index()] : statistic().identity());
    if (lane_index() == 0) result = merged;
  }

 private:
  __device__ __forceinline__ decltype(auto) statistic() const { return job_.template statistic<Statistic>(); }

  template <int Width>
  __device__ __forceinline__ total across(const total& value) const {
    return merge_lanes<to::first>(aligned_lanes<Width>{whole_warp}, value, statistic());
  }

  __device__ __forceinline__ void leave_for_block(const total& of_warp) {
    if (lane_index() == 0) shared_.of_warp[threadIdx.x / warp_size] = of_warp;
  }

  const Job& job_;
  in_shared& shared_;
  total mine_;
};

/// For an exact sum. Blocks meet in one long sum in scratch, which the last of them returns to zero.
template <summed Statistic, class Job, int Threads>
class collector<Statistic, Job, Threads> {
  using total = typename Statistic::total;
  using table = sum_table<total>;
  static_assert(Threads >= total::words && Threads / table::columns <= table::column::max_threads);

 public:
  using in_shared = table;
  using in_partials = nothing;
  static constexpr bool must_settle = Job::needs_digits;
  struct in_sums {
    unsigned long long word[total::words];
  };

  __device__ collector(const Job& job, in_shared& shared) : job_(job), table_(shared), column_(shared, threadIdx.x) {}

  __device__ __forceinline__ void clear(total& result) {
    if (threadIdx.x == 0) {
      result.finite.first = total::finite_sum::limbs;
      result.finite.last = 0;
    }
    auto* cells = reinterpret_cast<int4*>(&table_);
#pragma unroll 1
    for (unsigned i = threadIdx.x; i < sizeof(table) / sizeof(int4); i += Threads) cells[i] = {};
  }

  template <class Batch>
  __device__ __forceinline__ bool try_add(const Batch& values) {
    return lane_.try_add(values, column_, job_.settings);
  }

  template <class Batch>
  __device__ __forceinline__ void add(const Batch& values) {
    lane_.add(values, column_, job_.settings);
  }

  __device__ __forceinline__ void flush() { lane_.flush(column_); }

  __device__ __forceinline__ void keep(total& result) {
    for_each_word([&](int i, int64_t value) { deliver(result, i, value); });
  }

  template <class Partials>
  __device__ __forceinline__ void publish(in_sums& sums, Partials* /*partials*/) {
    for_each_word([&](int i, int64_t value) {
      if (value != 0) atomicAdd(&sums.word[i], static_cast<unsigned long long>(value));
    });
  }

  template <class Partials>
  __device__ __forceinline__ void fetch(in_sums& sums, const Partials* /*partials*/, unsigned /*blocks*/) {
    if (threadIdx.x < total::words) fetched_ = static_cast<int64_t>(atomicExch(&sums.word[threadIdx.x], 0));
  }

  __device__ __forceinline__ void gather(total& result) {
    if (threadIdx.x < total::words) deliver(result, static_cast<int>(threadIdx.x), fetched_);
  }

  __device__ __forceinline__ void settle(total& result) {
    if (must_settle && lane_index() == 0) result.finite.settle(result.finite.first, result.finite.last);
  }

 private:
  /// It also marks the few limbs in use, so that the thread that finishes need visit only those.
  __device__ __forceinline__ static void deliver(total& result, int word, int64_t value) {
    result.word(word) = value;
    if (word < tally_count || value == 0) return;
    atomicMin(&result.finite.first, word - tally_count);
    atomicMax(&result.finite.last, word - tally_count + 1);
  }

  /// Sums the table's columns, four to a thread, and calls `use(word, value)` in one thread for each word.
  template <class Use>
  __device__ __forceinline__ void for_each_word(Use use) const {
    constexpr int team = table::columns / 4;
    const auto four_cells = [](const int32_t* row) {
      const int4 cells = reinterpret_cast<const int4*>(row)[threadIdx.x % team];
      return int64_t{cells.x} + cells.y + cells.z + cells.w;
    };
    constexpr int rounds = divide_up(total::words, Threads / team);
    const auto word_in = [](int round) { return round * (Threads / team) + static_cast<int>(threadIdx.x / team); };
    int64_t values[rounds] = {};
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      const int i = word_in(round);
      if (i < total::words)
        values[round] = four_cells(table_.cell[i][0]) + (four_cells(table_.cell[i][1]) << digit_bits);
    }
#pragma unroll
    for (int64_t& value : values) value = merge_lanes<to::first>(aligned_lanes<team>{whole_warp}, value, limb_sum{});
#pragma unroll
    for (int round = 0; round < rounds; ++round) {
      if (word_in(round) < total::words && threadIdx.x % team == 0) use(word_in(round), values[round]);
    }
  }

  const Job& job_;
  table& table_;
  typename table::column column_;
  typename Statistic::lane lane_;
  int64_t fetched_ = 0;
};

}  // namespace gridfold::detail
